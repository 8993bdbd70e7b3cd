version: 1
description: More talkers than microphones, all at once. Clusters of directions give each talker's covariance, and every point gets its own filter.
input: {microphones: 2, sample_rate: 16000, seconds: 10}
profile: c6678
nodes:
  stft:       {type: stft, size: 176ms, overlap: 0.75, window: sqrt_hann, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 20, run_length: 16, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  subspace:   {type: subspace, order: 16, in: {spectra: excerpt, covariance: covariance}}
  selector:   {type: selector.between, bins: 96, in: {spectra: excerpt}}
  cacgmm:     {type: cacgmm, in: {spectra: subspace, selection: selector}}
  permuter:   {type: permuter.shares, in: {shares: cacgmm}}
  guided:     {type: cacgmm.guided, in: {shares: permuter, spectra: subspace}}
  talkers:    {type: covariance.masked, sharpness: 3, in: {shares: guided, spectra: excerpt}}
  wiener:     {type: wiener, in: {talkers: talkers}}
  apply:      {type: apply, in: {spectra: stft, separator: wiener}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
stream: {block: 2, window: 8}
