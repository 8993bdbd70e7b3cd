version: 1
description: The STM32F469, a Cortex-M4F, with no external memory. Its rates come from modelled cycles, not from a device.
clock: 168 MHz
per_cycle: {mul: 0.365, add: 0.365, other: 0.136, div: 0.0445}
speed: {fused: 1.7, array: 0.432, fft: 1.09, matrix: 1.1, solver: 0.481}
adds_alongside: false
bytes_per_value: 4
internal_memory: 320 KiB
emulate: cortex-m4f
sources:
  clock: below its limit of 180 MHz, https://docs.zephyrproject.org/1.14.0/boards/arm/stm32f469i_disco/doc/index.html
  per_cycle: fitted to generic C loops on the emulated core, by tests/benchmarks/fit_cortex.py
  speed: from the same fit
  adds_alongside: gcc/config/arm/cortex-m4-fpu.md, where a multiply-accumulate holds the unit for 3 cycles
  bytes_per_value: assumed, single precision
  internal_memory: its SRAM, without the 64 KiB of CCM that lie apart, in Zephyr's dts/arm/st/f4/stm32f469Xi.dtsi
