version: 1
description: The STM32H743, a Cortex-M7, on a board with SDRAM. Its rates come from modelled cycles, not from a device.
clock: 480 MHz
per_cycle: {mul: 0.628, add: 0.628, other: 0.168, div: 0.0498}
speed: {fused: 1.59, array: 0.401, fft: 1.21, matrix: 1.25, solver: 0.442}
adds_alongside: false
bytes_per_value: 4
internal_memory: 512 KiB
external_memory: 32 MiB
slowdown: 3
emulate: cortex-m7
sources:
  clock: https://docs.zephyrproject.org/latest/boards/others/stm32h743_coreboard/doc/index.html
  per_cycle: fitted to generic C loops on the emulated core, by tests/benchmarks/fit_cortex.py
  speed: from the same fit
  adds_alongside: gcc/config/arm/cortex-m7.md, with one floating-point instruction a cycle; the C is built without fusing
  bytes_per_value: assumed, single precision
  internal_memory: its largest bank, the AXI SRAM, in Zephyr's dts/arm/st/h7/stm32h743.dtsi
  external_memory: the board's SDRAM, from the same Zephyr page as the clock
  slowdown: assumed
