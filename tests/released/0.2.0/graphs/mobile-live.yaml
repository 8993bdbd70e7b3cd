version: 1
extends: mobile
description: The mobile method for a live stream, within a microcontroller's internal memory.
nodes:
  ica: {type: ica.auxiliary, iterations: 10}
stream:
  block: 0.5
  window: 4
  forgetting: 0.9
  set:
    selector.bins: 44
    second: {type: counter.second, in: {demixing: ica, selection: selector}}
    permuter.in.demixing: second
