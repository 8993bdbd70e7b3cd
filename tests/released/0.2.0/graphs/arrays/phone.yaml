version: 1
description: Two microphones 3.6 cm apart, as in chapter 3 of the dissertation.
positions:
  - [-0.018, 0, 0]
  - [0.018, 0, 0]
