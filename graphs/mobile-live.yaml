version: 1
extends: mobile
description: The mobile method for a live stream, within a microcontroller's internal memory.
nodes:
  ica: {type: ica.auxiliary, iterations: 10}
stream:
  block: 0.5
  window: 3.75
  forgetting: 0.9
  preferred: true
  memory: counter.places  # It waits for a second talker, and gives the microphone to whoever speaks alone.
  set: {selector.bins: 44, scaler.reference: first}
