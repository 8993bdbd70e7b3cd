version: 1
description: A baseline for any array. Independent vector analysis ties all bins together, so none is swapped.
input: {sample_rate: 8000, seconds: 10, sources: 2}
profile: c55x
nodes:
  stft:       {type: stft, size: 128ms, overlap: 0.75, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 30, in: {spectra: stft}}
  covariance: {type: covariance, in: {spectra: excerpt}}
  # The order never falls below the number of talkers, so this limit keeps one dimension for each.
  subspace:   {type: subspace, limit: 2, in: {spectra: excerpt, covariance: covariance}}
  ica:        {type: ica.auxiliary, iterations: 20, coupled: true, start: microphones, in: {spectra: subspace}}
  permuter:   {type: permuter.none, in: {demixing: ica}}
  scaler:     {type: scaler.projection, reference: first, in: {demixing: permuter}}
  apply:      {type: apply, in: {spectra: stft, separator: scaler}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
