version: 1
description: ICA in evenly spaced bins, the comparison for the coherence bands.
input: {array: dhma, sample_rate: 40000, seconds: 4.0, sources: 12}
profile: c6678
nodes:
  stft:
    type: stft
    size: 25.6ms
    overlap: 0.75
    window: hann
    band: 8000.0
    in: {audio: input}
  excerpt:
    type: excerpt
    seconds: 4.0
    run_length: 1
    in: {spectra: stft}
  selector:
    type: selector.uniform
    bins: 64
    in: {spectra: excerpt}
  covariance:
    type: covariance
    in: {spectra: excerpt, selection: selector}
  subspace:
    type: subspace
    limit: 25
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  ica:
    type: ica.natural_gradient
    iterations: 200
    step: 0.2
    level: 1.0
    nonlinearity: sign
    tolerance: 0.0001
    in: {spectra: subspace}
  dominant:
    type: dominant
    components: 15
    in: {demixing: ica}
  permuter:
    type: permuter.hierarchical
    in: {demixing: dominant, spectra: excerpt}
  scaler:
    type: scaler.projection
    reference: loudest
    in: {demixing: permuter.demixing}
  filler:
    type: filler.interpolating
    reach: 200.0
    in: {demixing: scaler}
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
  block: 4.0
  window: 4.0
  forgetting: 0.9
  set: {}
  memory: store
  nodes: {}
