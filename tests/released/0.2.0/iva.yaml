# iva.yaml
version: 1
input: {sample_rate: 8000, seconds: 10, sources: 2}
nodes:
  stft:       {type: stft, size: 128ms, overlap: 0.75, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  subspace:   {type: subspace, limit: 2, in: {spectra: excerpt, covariance: covariance}}
  ica:        {type: ica.gauss, in: {spectra: subspace}}
  scaler:     {type: scaler.projection, reference: first, in: {demixing: ica}}
  apply:      {type: apply, in: {spectra: stft, separator: scaler}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
