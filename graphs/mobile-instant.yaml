version: 1
extends: mobile-plus
description: Learns as mobile-plus does, but filters in time, with little delay.
profile: stm32h7a3
nodes:
  stft:       {size: 96ms, overlap: 0.5}
  selector:   {bins: 64}
  scaler:     {reference: first}
  leakage:    null
  apply:      null
  postfilter: null
  istft:      null
  design:     {type: convolver.design, ahead: 4, length: 48, in: {demixing: scaler, covariance: covariance, earlier: previous design}}
  convolver:  {type: convolver, ahead: 4, length: 48, block: 4, in: {audio: input, responses: design}}
  metrics:    {in: {audio: convolver}}
output: convolver
stream:
  block: 0.5
  window: 2.4
  forgetting: 1
  set: {design.smoothing: 0.5}
  # So short a store soon loses a silent talker to wrong labels, and one bad pass could swap the outputs for good.
  # So a frame's label needs a wide margin, and the usual order outvotes a single pass.
  nodes: {tracker: {margin: 6, steady: true}}
