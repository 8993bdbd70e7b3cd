version: 1
description: Microphones in any layout. ICA in a comb of bins finds the talkers, and templates fill the rest. Given 
  enough sound, long frames refine them.
input: {microphones: 6, sample_rate: 16000, seconds: 10.0}
profile: c6678
nodes:
  stft:
    type: stft
    size: 256ms
    overlap: 0.75
    window: sqrt_hann
    in: {audio: input}
  shorten:
    type: shorten
    milliseconds: 64.0
    doubling: true
    in: {spectra: stft}
  excerpt:
    type: excerpt
    seconds: 30.0
    run_length: 32
    in: {spectra: shorten}
  covariance:
    type: covariance
    in: {spectra: excerpt}
  subspace:
    type: subspace
    order: 20
    limit: 25
    threshold: 0.00015
    exact: false
    in: {spectra: excerpt, covariance: covariance}
  selector:
    type: selector.spaced
    spacing: 80.0
    top: 7600.0
    in: {spectra: excerpt}
  ica:
    type: ica.quasi_newton
    iterations: 40
    step: 1.3
    in: {spectra: subspace, selection: selector}
  permuter:
    type: permuter.tracking
    tracks: 18
    in: {demixing: ica, spectra: excerpt}
  counter:
    type: counter.echoes
    odds: 1.0
    in: {demixing: permuter, spectra: subspace}
  filler:
    type: filler.template
    iterations: 3
    low_iterations: 20
    in: {demixing: counter, spectra: subspace}
  scaler:
    type: scaler.remainder
    decay: 0.6
    reference: nearest
    in: {demixing: filler, spectra: subspace}
  lengthen:
    type: lengthen
    in: {demixing: scaler}
  long:
    type: excerpt
    seconds: 30.0
    run_length: 8
    in: {spectra: stft}
  refiner:
    type: refiner
    rounds: 8
    order: 8
    band: 4000.0
    neighbours: 4
    decay: 0.2
    frames_needed: 10.0
    in: {demixing: lengthen, spectra: long}
  sorter:
    type: sorter
    in: {demixing: refiner}
  assessor:
    type: assessor
    in: {separator: sorter, spectra: long}
  apply:
    type: apply
    in: {spectra: stft, separator: sorter}
  postfilter:
    type: postfilter.share
    exponent: 0.12
    by_microphone: true
    in: {spectra: apply}
  istft:
    type: istft
    in: {spectra: postfilter}
  metrics:
    type: metrics
    in: {audio: istft, mixture: input}
output: istft
stream:
  block: 2.0
  window: 8.0
  forgetting: 0.9
  set: {stft.size: 64ms, excerpt.in.spectra: stft, sorter.in.demixing: scaler, postfilter.exponent: 0.25}
  memory: store
  nodes: {shorten: null, lengthen: null, refiner: null}
