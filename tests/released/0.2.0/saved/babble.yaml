version: 1
description: More talkers than microphones, all at once. Clusters of directions give each talker's covariance, and every
  point gets its own filter.
input: {microphones: 2, sample_rate: 16000, seconds: 10.0}
profile: c6678
nodes:
  stft:
    type: stft
    size: 176ms
    overlap: 0.75
    window: sqrt_hann
    in: {audio: input}
  excerpt:
    type: excerpt
    seconds: 20.0
    run_length: 16
    in: {spectra: stft}
  covariance:
    type: covariance
    in: {spectra: excerpt}
  subspace:
    type: subspace
    order: 16
    limit: 25
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  selector:
    type: selector.between
    bins: 96
    low: 500.0
    high: 2000.0
    in: {spectra: excerpt}
  cacgmm:
    type: cacgmm
    iterations: 20
    seed: 0
    in: {spectra: subspace, selection: selector}
  permuter:
    type: permuter.shares
    starts: 6
    iterations: 6
    local: false
    in: {shares: cacgmm}
  guided:
    type: cacgmm.guided
    sweeps: 3
    iterations: 2
    in: {shares: permuter, spectra: subspace}
  talkers:
    type: covariance.masked
    sharpness: 3
    in: {shares: guided, spectra: excerpt}
  wiener:
    type: wiener
    updates: 4
    in: {talkers: talkers}
  apply:
    type: apply
    in: {spectra: stft, separator: wiener}
  istft:
    type: istft
    in: {spectra: apply}
  metrics:
    type: metrics
    in: {audio: istft, mixture: input}
output: istft
stream:
  block: 2.0
  window: 8.0
  forgetting: 0.9
  set: {}
  memory: store
  nodes: {}
