version: 1
extends: speakerphone
description: The speakerphone for a pair of microphones on a Cortex-M4F, with a shorter filter and a longer hop.
input: {microphones: 2}
profile: cortex-m4f
nodes:
  echo:      {tail: 160, block: 12}
  stft:      {size: 24ms, overlap: 0.5}
  echo_stft: {size: 24ms, overlap: 0.5}
