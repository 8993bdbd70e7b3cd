version: 1
description: An application processor at 1 GHz. No figure was measured on such a device.
clock: 1 GHz
per_cycle: {mul: 1, add: 1, other: 1}
adds_alongside: true
bytes_per_value: 4
internal_memory: 512 kB
external_memory: 512 MB
slowdown: 3
sources:
  clock: Kondo's dissertation, section 3.4
  per_cycle: assumed
  adds_alongside: assumed
  bytes_per_value: the dissertation's memory figures, section 5.2.1
  internal_memory: assumed
  external_memory: assumed
  slowdown: section 2.3.3
