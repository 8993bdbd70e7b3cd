version: 1
description: A conversation of any number of people. It finds their seats, says who speaks when, and separates only where they overlap.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  channels:     {type: channels, in: {audio: input}}
  voices:       {type: voices.level, in: {audio: channels}}
  listen:       {type: stft, size: 128ms, overlap: 0.75, band: 4000, in: {audio: channels}}
  excerpt:      {type: excerpt.varied, sparse: true, in: {spectra: listen, voices: voices}}
  points:       {type: points, in: {spectra: excerpt}}
  fingerprints: {type: fingerprints, in: {points: points}}
  seats:        {type: seats, in: {points: points, solos: fingerprints}}
  people:       {type: people, in: {seats: seats, points: points, spectra: excerpt}}
  activity:     {type: activity, in: {spectra: listen, seats: seats, people: people, voices: voices}}
  stft:         {type: stft, size: 320ms, overlap: 0.75, in: {audio: channels}}
  cast:         {type: cast, in: {spectra: stft, activity: activity}}
  covariance:   {type: covariance.solo, in: {spectra: stft, cast: cast}}
  turnwise:     {type: turnwise, in: {room: covariance, cast: cast}}
  apply:        {type: apply, in: {spectra: stft, separator: turnwise}}
  istft:        {type: istft, in: {spectra: apply}}
  metrics:      {type: metrics, in: {audio: istft}}
output: istft
