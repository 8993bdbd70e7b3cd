version: 1
description: A low-power, 16-bit fixed-point DSP of the TMS320C55x class. No figure was measured on the device.
clock: 200 MHz
per_cycle: {mul: 1, add: 1, other: 1, div: 0.05}
adds_alongside: true
fixed_point: true
bytes_per_value: 4
internal_memory: 256 kB
external_memory: 16 MB
slowdown: 3
sources:
  clock: Kondo's dissertation, section 2.3.1
  per_cycle: >-
    multiplications from Table 2.9 of the dissertation, which we take as a 32-bit value times a 16-bit one on its
    two 17-bit multipliers; additions and others assumed equal. It has no divider, so a division is assumed at
    20 cycles: a conditional subtraction (SUBC) for each of 16 bits, and 4 for sign and scale
  fixed_point: BDTI's overview of the family, http://www.bdti.com/procsum/tic55xx.htm
  adds_alongside: assumed
  bytes_per_value: the dissertation's memory figures, section 5.2.1
  internal_memory: Table 2.9
  external_memory: assumed
  slowdown: section 2.3.3
