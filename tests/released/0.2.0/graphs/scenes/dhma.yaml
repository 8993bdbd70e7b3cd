version: 1
description: Twelve talkers around the dodecahedral array, as in Table 4.1 of the dissertation.
array: dhma
room: {size: [5.2, 4.3, 2.6], array_position: [2.45, 1.95, 1.3], rt60: 0.138}
sample_rate: 40000
seconds: 4
talkers:
  - {direction: 0, distance: 1}
  - {direction: 30, distance: 1}
  - {direction: 60, distance: 1}
  - {direction: 90, distance: 1}
  - {direction: 120, distance: 1}
  - {direction: 150, distance: 1}
  - {direction: 180, distance: 1}
  - {direction: 210, distance: 1}
  - {direction: 240, distance: 1}
  - {direction: 270, distance: 1}
  - {direction: 300, distance: 1}
  - {direction: 330, distance: 1}
noise: {snr: 55, kind: white}
gain_mismatch: 1
seed: 0
