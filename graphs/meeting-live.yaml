version: 1
description: A conversation as it happens. It enrols people as they first speak, and keeps each in their own output.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  channels: {type: channels, in: {audio: input}}
  listen:   {type: stft, size: 128ms, overlap: 0.75, band: 4000, in: {audio: channels}}
  enrol:    {type: enrol, most: 8, in: {spectra: listen}}
  stft:     {type: stft, size: 320ms, overlap: 0.75, in: {audio: channels}}
  turnwise: {type: turnwise.live, in: {spectra: stft, activity: enrol.activity}}
  istft:    {type: istft, in: {spectra: turnwise}}
  turns:    {type: turns.gathered, in: {speaking: enrol.speaking}}
  used:     {type: outputs.used, in: {audio: istft, turns: turns}}
  metrics:  {type: metrics, in: {audio: istft}}
output: used
outputs: {speaking: enrol.speaking, turns: turns}
stream: {preferred: true, window: 20}
