version: 1
description: The mobile method for a live stream, within a microcontroller's internal memory.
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
  covariance:
    type: covariance
    in: {spectra: excerpt}
  selector:
    type: selector.determinant
    bins: 64
    in: {covariance: covariance}
  ica:
    type: ica.auxiliary
    iterations: 10
    coupled: false
    start: channels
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
output: istft
stream:
  block: 0.5
  window: 4.0
  forgetting: 0.9
  set: {selector.bins: 44, second.type: counter.second, second.in.demixing: ica, second.in.selection: selector, 
      permuter.in.demixing: second}
  memory: store
  nodes: {}
