version: 1
description: Four people take turns and interrupt each other, around a phone on the table.
array: phone
room: {size: [5.2, 4.3, 2.6], array_position: [2.45, 1.95, 0.8], rt60: 0.3}
sample_rate: 16000
seconds: 40
talkers:
  - {direction: -65, distance: 1.0, elevation: 20, sway: 0.03, voice: low_1}
  - {direction: -160, distance: 1.1, elevation: 20, sway: 0.03, voice: high_3, level: -2}
  - {direction: 20, distance: 0.9, elevation: 20, sway: 0.03, voice: low_5, level: 1}
  - {direction: 115, distance: 1.2, elevation: 20, sway: 0.03, voice: high_4, level: -1}
conversation: {turn: 3, pause: 0.5, overlap: 0.4}
noise: {snr: 30, kind: diffuse}
gain_mismatch: 1
seed: 0
