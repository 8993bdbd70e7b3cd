version: 1
description: A baseline for any array and any number of talkers. Each bin's points are clustered by direction, and the posteriors are the masks.
input: {microphones: 2, sample_rate: 8000, seconds: 10, sources: 2}
profile: c55x
nodes:
  stft:       {type: stft, size: 256ms, overlap: 0.75, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  subspace:   {type: subspace, order: 16, in: {spectra: excerpt, covariance: covariance}}
  cacgmm:     {type: cacgmm, iterations: 20, in: {spectra: subspace}}
  permuter:   {type: permuter.shares, local: true, in: {shares: cacgmm}}
  # One sweep with mixture weights that vary in time. Without it, each bin is clustered alone.
  guided:     {type: cacgmm.guided, sweeps: 1, in: {shares: permuter, spectra: subspace}}
  masks:      {type: cacgmm.masks, in: {shares: guided, spectra: subspace}}
  apply:      {type: apply, in: {spectra: stft, separator: masks}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
