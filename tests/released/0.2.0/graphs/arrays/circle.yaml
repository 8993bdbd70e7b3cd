version: 1
description: Six microphones on a circle of radius 46.3 mm, anticlockwise from +x.
positions:
  - [0.0463, 0, 0]
  - [0.02315, 0.040097, 0]
  - [-0.02315, 0.040097, 0]
  - [-0.0463, 0, 0]
  - [-0.02315, -0.040097, 0]
  - [0.02315, -0.040097, 0]
