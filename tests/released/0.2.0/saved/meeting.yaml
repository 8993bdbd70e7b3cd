version: 1
description: A conversation of any number of people. It finds their seats, says who speaks when, and separates only 
  where they overlap.
input: {microphones: 2, sample_rate: 16000, seconds: 60.0}
profile: cortex-a53
nodes:
  channels:
    type: channels
    most: 8
    in: {audio: input}
  listen:
    type: stft
    size: 128ms
    overlap: 0.75
    window: hann
    band: 4000.0
    in: {audio: channels}
  excerpt:
    type: excerpt.varied
    seconds: 90.0
    in: {spectra: listen}
  points:
    type: points
    in: {spectra: excerpt}
  fingerprints:
    type: fingerprints
    most: 32
    in: {points: points}
  seats:
    type: seats
    rounds: 2
    in: {points: points, solos: fingerprints}
  people:
    type: people
    in: {seats: seats, points: points, spectra: excerpt}
  activity:
    type: activity
    in: {spectra: listen, seats: seats, people: people}
  stft:
    type: stft
    size: 320ms
    overlap: 0.75
    window: hann
    in: {audio: channels}
  cast:
    type: cast
    in: {spectra: stft, activity: activity.activity}
  covariance:
    type: covariance.solo
    in: {spectra: stft, cast: cast}
  turnwise:
    type: turnwise
    updates: 6
    inertia: 8.0
    in: {room: covariance, cast: cast}
  apply:
    type: apply
    in: {spectra: stft, separator: turnwise}
  istft:
    type: istft
    in: {spectra: apply}
  metrics:
    type: metrics
    in: {audio: istft, mixture: input}
output: istft
stream:
  block: 0.5
  window: 3.0
  forgetting: 0.9
  set: {}
  memory: store
  nodes: {}
