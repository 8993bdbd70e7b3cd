version: 1
description: A call with one side on each channel. They share no room, so there is nothing to unmix, and each side is its channel.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  channels: {type: channels, most: 256, in: {audio: input}}
  metrics:  {type: metrics, in: {audio: channels}}
output: channels
