version: 1
description: A baseline for any array. Independent vector analysis ties all bins together, so none is swapped.
input: {sample_rate: 8000, seconds: 10.0, sources: 2}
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
    seconds: 30.0
    run_length: 1
    in: {spectra: stft}
  covariance:
    type: covariance
    in: {spectra: excerpt}
  subspace:
    type: subspace
    limit: 2
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  ica:
    type: ica.auxiliary
    iterations: 20
    coupled: true
    start: microphones
    in: {spectra: subspace}
  permuter:
    type: permuter.none
    in: {demixing: ica}
  scaler:
    type: scaler.projection
    reference: first
    in: {demixing: permuter.demixing}
  apply:
    type: apply
    in: {spectra: stft, separator: scaler}
  istft:
    type: istft
    in: {spectra: apply}
  metrics:
    type: metrics
    in: {audio: istft, mixture: input}
output: istft
stream:
  block: 0.5
  window: 3.0
  forgetting: 0.9
  set: {}
  memory: store
  nodes: {}
