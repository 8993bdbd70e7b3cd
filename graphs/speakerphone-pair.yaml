version: 1
extends: speakerphone
description: The speakerphone for two microphones on a Cortex-M4F, with a shorter filter and half the frames.
input: {microphones: 2}
profile: cortex-m4f
nodes:
  echo:      {tail: 160}
  stft:      {overlap: 0.5}
  echo_stft: {overlap: 0.5}
