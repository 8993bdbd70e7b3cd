version: 1
description: A pair of microphones, with no geometry. ICA in some of the bins gives the talkers' activity, which solves the rest.
input: {microphones: 2, sample_rate: 8000, seconds: 10}
profile: c55x
nodes:
  stft:       {type: stft, size: 270ms, overlap: 0.75, window: sqrt_hann, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, run_length: 16, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  selector:   {type: selector.determinant, bins: 128, in: {covariance: covariance}}
  subspace:   {type: subspace, order: 2, in: {spectra: excerpt, covariance: covariance}}
  noise:      {type: noise, in: {spectra: subspace, selection: selector}}
  contrast:   {type: contrast, in: {spectra: subspace, noise: noise}}
  ica:        {type: ica.auxiliary, iterations: 8, in: {spectra: subspace, selection: selector}}
  permuter:   {type: permuter.envelope, in: {demixing: ica, spectra: excerpt, noise: noise, contrast: contrast}}
  filler:     {type: filler.envelope, in: {demixing: permuter, spectra: subspace, noise: noise, contrast: contrast}}
  counter:    {type: counter.pair, in: {demixing: filler, spectra: excerpt, selection: selector, noise: noise, contrast: contrast}}
  sorter:     {type: sorter, in: {demixing: counter}}
  scaler:     {type: scaler.projection, reference: nearest, in: {demixing: sorter}}
  leakage:    {type: leakage, in: {demixing: scaler, spectra: excerpt, subspace: subspace, noise: noise}}
  assessor:   {type: assessor, in: {separator: scaler, spectra: excerpt, noise: noise}}
  crowding:   {type: assessor.crowding, in: {subspace: subspace, spectra: excerpt, assessment: assessor}}
  apply:      {type: apply, in: {spectra: stft, separator: scaler}}
  postfilter: {type: postfilter.leakage, in: {spectra: apply, leakage: leakage}}
  istft:      {type: istft, in: {spectra: postfilter}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
stream:
  block: 0.5
  window: 6
  forgetting: 0.95
  memory: counter.places  # It waits for a second talker, and gives the microphone to whoever speaks alone.
  set: {stft.size: 192ms, counter.counts: false}
