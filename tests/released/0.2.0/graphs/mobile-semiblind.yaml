version: 1
extends: mobile
description: The predecessor. ICA starts from a known direction, and null beamformers fill the rest.
nodes:
  ica: {direction: -45}
  filler: {type: filler.null_beamformer}
