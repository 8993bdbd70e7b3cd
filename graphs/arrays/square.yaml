version: 1
description: Four microphones on a circle of radius 32 mm, anticlockwise from +x, as on a speakerphone.
positions:
  - [0.032, 0, 0]
  - [0, 0.032, 0]
  - [-0.032, 0, 0]
  - [0, -0.032, 0]
