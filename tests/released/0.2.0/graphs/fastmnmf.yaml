version: 1
description: A baseline for any array and any number of talkers. FastMNMF2 models each as a few spectra and a spatial covariance, and every point gets its own filter.
input: {microphones: 2, sample_rate: 8000, seconds: 10, sources: 2}
profile: c6678
nodes:
  stft:       {type: stft, size: 256ms, overlap: 0.75, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  # The cost grows with the cube of the channels, so a large array is cut to its strongest dimensions.
  subspace:   {type: subspace, limit: 6, in: {spectra: excerpt, covariance: covariance}}
  fastmnmf:   {type: fastmnmf, iterations: 50, bases: 8, in: {spectra: subspace}}
  apply:      {type: apply, in: {spectra: stft, separator: fastmnmf}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
