version: 1
description: Three talkers around a circle of six microphones.
array: circle
room: {size: [5.2, 4.3, 2.6], array_position: [2.45, 1.95, 1.3], rt60: 0.2}
sample_rate: 16000
seconds: 10
talkers:
  - {direction: 10, distance: 1}
  - {direction: 130, distance: 1}
  - {direction: 250, distance: 1}
noise: {snr: 55, kind: white}
gain_mismatch: 1
seed: 0
