version: 1
description: One thread of a Linux x86_64 computer, as measured.
clock: 1 GHz
cores: 1
per_cycle: {mul: 1.0, add: 1.0, other: 1.0}
adds_alongside: false
fixed_point: false
bytes_per_value: 4
internal_memory: 25274 MB
slowdown: 1.0
speed: {loop: 46.1, array: 8.24, fft: 21.1, matrix: 83.1, solver: 8.51}
node_cycles: 92000.0
sources: {clock: nominal, per_cycle: nominal, internal_memory: the operating system, speed: measured, node_cycles: 
    measured}
