version: 1
description: The dissertation's method for a close pair of microphones. ICA in the best bins, a Wiener mask in the rest.
input: {array: phone, sample_rate: 8000, seconds: 3.0, sources: 2}
profile: c55x
nodes:
  stft:
    type: stft
    size: 128ms
    overlap: 0.75
    window: hann
    in: {audio: input}
  excerpt:
    type: excerpt
    seconds: 3.0
    run_length: 1
    in: {spectra: stft}
  selector:
    type: selector.peak
    bins: 64
    in: {spectra: excerpt}
  ica:
    type: ica.natural_gradient
    iterations: 200
    step: 0.01
    level: 30.0
    nonlinearity: sign
    tolerance: 0.0001
    in: {spectra: excerpt, selection: selector}
  permuter:
    type: permuter.direction
    iterations: 10
    in: {demixing: ica}
  scaler:
    type: scaler.projection
    reference: own
    in: {demixing: permuter.demixing}
  filler:
    type: filler.wiener
    in: {demixing: scaler, directions: permuter.directions}
  apply:
    type: apply
    in: {spectra: stft, separator: filler}
  istft:
    type: istft
    in: {spectra: apply}
  metrics:
    type: metrics
    in: {audio: istft, mixture: input}
  gain:
    type: gain
    factor: 0.5
    in: {audio: istft}
output: gain
stream:
  block: 0.5
  window: 3.0
  forgetting: 0.9
  set: {}
  memory: store
  nodes: {}
