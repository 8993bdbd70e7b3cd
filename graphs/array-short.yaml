version: 1
description: Microphones in any layout, in short frames. ICA in a comb of bins finds the talkers, and templates fill the rest.
input: {microphones: 6, sample_rate: 16000, seconds: 10}
profile: c6678
nodes:
  stft:       {type: stft, size: 64ms, overlap: 0.75, window: sqrt_hann, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, run_length: 32, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  subspace:   {type: subspace, order: 20, exact: false, in: {spectra: excerpt, covariance: covariance}}
  selector:   {type: selector.spaced, in: {spectra: excerpt}}
  ica:        {type: ica.quasi_newton, iterations: 40, in: {spectra: subspace, selection: selector}}
  permuter:   {type: permuter.tracking, tracks: 18, in: {demixing: ica}}
  counter:    {type: counter.echoes, in: {demixing: permuter, spectra: subspace}}
  filler:     {type: filler.template, in: {demixing: counter, spectra: subspace}}
  scaler:     {type: scaler.remainder, reference: nearest, in: {demixing: filler, spectra: subspace}}
  sorter:     {type: sorter, in: {demixing: scaler}}
  assessor:   {type: assessor, in: {separator: sorter, spectra: excerpt}}
  apply:      {type: apply, in: {spectra: stft, separator: sorter}}
  postfilter: {type: postfilter.share, exponent: 0.25, by_microphone: true, in: {spectra: apply}}
  istft:      {type: istft, in: {spectra: postfilter}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
stream: {block: 2, window: 8}
