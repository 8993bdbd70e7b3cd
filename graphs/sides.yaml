version: 1
description: A call with one side on each channel. They share no room, so there is nothing to unmix, and each side is its channel, less any echo of the other.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  channels: {type: channels, most: 256, in: {audio: input}}
  lines:    {type: echo.sides, block: 32, reach: 500, rehearse: 20, in: {audio: channels}}
  metrics:  {type: metrics, in: {audio: lines}}
output: lines
