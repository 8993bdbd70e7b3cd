version: 1
description: A baseline for any array and any number of talkers. Each bin's points are clustered by direction, and the 
  posteriors are the masks.
input: {microphones: 2, sample_rate: 8000, seconds: 10.0, sources: 2}
profile: c55x
nodes:
  stft:
    type: stft
    size: 256ms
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
    order: 16
    limit: 25
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  cacgmm:
    type: cacgmm
    iterations: 20
    seed: 0
    in: {spectra: subspace}
  permuter:
    type: permuter.shares
    starts: 6
    iterations: 6
    local: true
    in: {shares: cacgmm}
  guided:
    type: cacgmm.guided
    sweeps: 1
    iterations: 2
    in: {shares: permuter, spectra: subspace}
  masks:
    type: cacgmm.masks
    iterations: 2
    in: {shares: guided, spectra: subspace}
  apply:
    type: apply
    in: {spectra: stft, separator: masks}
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
