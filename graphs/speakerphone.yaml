version: 1
description: One clean channel for a call. Everybody in the room, less the loudspeaker's echo and the noise.
input: {microphones: 4, sample_rate: 16000, sources: 1}
profile: cortex-m7
nodes:
  echo:       {type: echo, in: {audio: input, playback: input.playback}}
  stft:       {type: stft, size: 32ms, overlap: 0.75, window: sqrt_hann, in: {audio: echo.audio}}
  echo_stft:  {type: stft, size: 32ms, overlap: 0.75, window: sqrt_hann, in: {audio: echo.echo}}
  noise:      {type: noise.running, in: {spectra: stft}}
  residual:   {type: echo.residual, in: {spectra: stft, echo: echo_stft, noise: noise}}
  wiener:     {type: wiener.running, in: {spectra: stft, noise: noise, residual: residual}}
  suppressor: {type: suppressor, in: {spectra: wiener, echo: echo_stft, noise: noise, residual: residual}}
  speaking:   {type: speaking, in: {clean: suppressor, spectra: stft, noise: noise, residual: residual}}
  istft:      {type: istft, in: {spectra: suppressor}}
  metrics:    {type: metrics, together: true, settling: 10, in: {audio: istft}}
output: istft
outputs: {speaking: speaking}
