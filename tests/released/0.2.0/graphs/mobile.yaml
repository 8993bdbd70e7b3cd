version: 1
description: The dissertation's method for a close pair of microphones. ICA in the best bins, a Wiener mask in the rest.
input: {array: phone, sample_rate: 8000, seconds: 3, sources: 2}
profile: c55x
nodes:
  stft:       {type: stft, size: 128ms, overlap: 0.75, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 3, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  selector:   {type: selector.determinant, bins: 64, in: {covariance: covariance}}
  ica:        {type: ica.natural_gradient, iterations: 200, in: {spectra: excerpt, selection: selector}}
  permuter:   {type: permuter.direction, in: {demixing: ica}}
  scaler:     {type: scaler.projection, in: {demixing: permuter.demixing}}
  filler:     {type: filler.wiener, in: {demixing: scaler, directions: permuter.directions}}
  apply:      {type: apply, in: {spectra: stft, separator: filler}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
