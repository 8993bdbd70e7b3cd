version: 1
description: Two people on a call, at a speakerphone whose loudspeaker is 10 dB louder than they are.
array: square
room: {size: [5.2, 4.3, 2.6], array_position: [2.45, 1.95, 0.8], rt60: 0.3}
sample_rate: 16000
seconds: 30
talkers:
  - {direction: -60, distance: 1.0, elevation: 20, voice: low_1, turns: [[4.5, 7.5], [14, 17.5], [25.5, 29.5]]}
  - {direction: 70, distance: 1.2, elevation: 20, voice: high_3, turns: [[8, 10], [19.5, 22]]}
loudspeaker:
  direction: 160
  elevation: -25
  level: 10
  delay: 0.04
  distortion: 0.01
  voice: low_5
  turns: [[0.3, 4], [10.5, 15], [18, 26.5]]
noise: {snr: 25, kind: diffuse}
gain_mismatch: 1
seed: 0
