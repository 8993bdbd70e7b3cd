version: 1
description: The dissertation's method for a large array. ICA in bins chosen by coherence, interpolation in the rest.
input: {array: dhma, sample_rate: 40000, seconds: 4, sources: 12}
profile: c6678
nodes:
  stft:       {type: stft, size: 25.6ms, overlap: 0.75, band: 8000, in: {audio: input}}
  excerpt:    {type: excerpt, seconds: 4, in: {spectra: stft}}
  selector:   {type: selector.coherence, ratios: [1/5, 1/3, 1/2], edges: [1016, 5040], in: {spectra: excerpt}}
  covariance: {type: covariance, in: {spectra: excerpt, selection: selector}}
  subspace:   {type: subspace, in: {spectra: excerpt, covariance: covariance}}
  ica:        {type: ica.natural_gradient, iterations: 200, step: 0.2, level: 1, in: {spectra: subspace}}
  dominant:   {type: dominant, components: 15, in: {demixing: ica}}
  permuter:   {type: permuter.hierarchical, in: {demixing: dominant}}
  scaler:     {type: scaler.projection, reference: loudest, in: {demixing: permuter}}
  filler:     {type: filler.interpolating, in: {demixing: scaler}}
  apply:      {type: apply, in: {spectra: stft, separator: filler}}
  istft:      {type: istft, in: {spectra: apply}}
  metrics:    {type: metrics, in: {audio: istft}}
output: istft
stream: {block: 4, window: 4}
