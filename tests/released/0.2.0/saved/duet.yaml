version: 1
description: A baseline without ICA. Each bin of each frame goes to the talker whose direction it is nearest.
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
  duet:
    type: duet
    in: {spectra: excerpt}
  apply:
    type: apply
    in: {spectra: stft, separator: duet}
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
