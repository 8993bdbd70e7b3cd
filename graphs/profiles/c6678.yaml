version: 1
description: The TMS320C6678, a 160 GFLOPS DSP with eight cores. No figure was measured on the device.
clock: 1.25 GHz
cores: 8
per_cycle: {mul: 8, add: 8, other: 2, div: 0.25}
adds_alongside: true
bytes_per_value: 4
internal_memory: 4096 kB
external_memory: 1 GB
slowdown: 3
sources:
  clock: Kondo's dissertation, section 2.3.1
  cores: section 2.3.1
  per_cycle: >-
    multiplications from section 2.3.1; additions assumed equal; others assumed at one on each of its two .S units.
    A division or root is an 8-bit estimate and two Newton-Raphson steps (RCPSP and RSQRSP in TI's SPRU733, for
    the C67x that it extends). That is up to 8 multiplications, assumed to be pipelined two a cycle
  adds_alongside: assumed
  bytes_per_value: the dissertation's memory figures, section 5.2.1
  internal_memory: >-
    its shared memory, http://meseec.ce.rit.edu/722-projects/spring2015/1-3.pdf. The 512 kB of each core in Table 2.9
    add up to as much, but lie apart
  external_memory: assumed
  slowdown: section 2.3.3
