version: 1
description: Learns as mobile-plus does, but filters in time, with little delay.
input: {microphones: 2, sample_rate: 8000, seconds: 10.0}
profile: cortex-m7
nodes:
  stft:
    type: stft
    size: 96ms
    overlap: 0.5
    window: sqrt_hann
    in: {audio: input}
  excerpt:
    type: excerpt
    seconds: 30.0
    run_length: 16
    in: {spectra: stft}
  covariance:
    type: covariance
    in: {spectra: excerpt}
  selector:
    type: selector.determinant
    bins: 64
    in: {covariance: covariance}
  subspace:
    type: subspace
    order: 2
    limit: 25
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  noise:
    type: noise
    in: {spectra: subspace, selection: selector}
  contrast:
    type: contrast
    in: {spectra: subspace, noise: noise}
  ica:
    type: ica.auxiliary
    iterations: 8
    coupled: false
    start: channels
    in: {spectra: subspace, selection: selector}
  permuter:
    type: permuter.envelope
    in: {demixing: ica, spectra: excerpt, noise: noise, contrast: contrast}
  filler:
    type: filler.envelope
    refinements: 2
    in: {demixing: permuter.demixing, spectra: subspace, noise: noise, contrast: contrast}
  counter:
    type: counter.pair
    in: {demixing: filler, spectra: excerpt, selection: selector, noise: noise, contrast: contrast}
  sorter:
    type: sorter
    in: {demixing: counter}
  scaler:
    type: scaler.projection
    reference: first
    in: {demixing: sorter}
  assessor:
    type: assessor
    in: {separator: scaler, spectra: excerpt, noise: noise}
  crowding:
    type: assessor.crowding
    in: {subspace: subspace, spectra: excerpt, assessment: assessor}
  design:
    type: convolver.design
    ahead: 4.0
    length: 48.0
    iterations: 6
    smoothing: 0.0
    in: {demixing: scaler, covariance: covariance, earlier: previous design}
  convolver:
    type: convolver
    ahead: 4.0
    length: 48.0
    block: 4.0
    fade: 32.0
    in: {audio: input, responses: design}
  metrics:
    type: metrics
    in: {audio: convolver, mixture: input}
output: convolver
stream:
  block: 0.5
  window: 2.4
  forgetting: 1.0
  set: {design.smoothing: 0.5}
  memory: store
  nodes: {}
