version: 1
description: Two people take turns at a phone, and at times interrupt each other.
array: phone
room: {size: [6, 5, 2.8], array_position: [2.9, 2.1, 1], rt60: 0.3}
sample_rate: 8000
seconds: 10
talkers:
  - {direction: -45, distance: 1, sway: 0.025}
  - {direction: 45, distance: 1, sway: 0.025}
conversation: {turn: 1.5, pause: 0.3, overlap: 0.4}
noise: {snr: 30, kind: diffuse}
seed: 0
