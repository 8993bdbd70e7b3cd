version: 1
description: Two talkers and a phone without reflections, as in Table 3.3 of the dissertation.
array: phone
room: {size: [6, 5, 2.8], array_position: [2.9, 2.1, 1], rt60: 0}
sample_rate: 8000
seconds: 10
talkers:
  - {direction: -45, distance: 1}
  - {direction: 45, distance: 1}
noise: {snr: 40, kind: white}
seed: 0
