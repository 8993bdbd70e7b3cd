version: 1
description: A baseline for any array and any number of talkers. FastMNMF2 models each as a few spectra and a spatial 
  covariance, and every point gets its own filter.
input: {microphones: 2, sample_rate: 8000, seconds: 10.0, sources: 2}
profile: c6678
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
    limit: 6
    threshold: 0.00015
    exact: true
    in: {spectra: excerpt, covariance: covariance}
  fastmnmf:
    type: fastmnmf
    iterations: 50
    bases: 8
    updates: 20
    seed: 0
    in: {spectra: subspace}
  apply:
    type: apply
    in: {spectra: stft, separator: fastmnmf.filters}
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
