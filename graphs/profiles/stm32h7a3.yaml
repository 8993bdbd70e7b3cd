version: 1
description: The STM32H7A3, a slower Cortex-M7 with 1 MiB in one piece. Its rates come from modelled cycles, not from a device.
clock: 280 MHz
per_cycle: {mul: 0.628, add: 0.628, other: 0.168, div: 0.0498}
speed: {fused: 1.59, array: 0.401, fft: 1.21, matrix: 1.25, solver: 0.442}
adds_alongside: false
bytes_per_value: 4
internal_memory: 1 MiB
emulate: cortex-m7
sources:
  clock: Zephyr's boards/st/nucleo_h7a3zi_q/nucleo_h7a3zi_q.dts
  per_cycle: as cortex-m7, which has the same core
  speed: as cortex-m7
  adds_alongside: as cortex-m7
  bytes_per_value: assumed, single precision
  internal_memory: >-
    three AXI banks of 256, 384 and 384 KiB with no gap between them, from 0x24000000, in Zephyr's
    dts/arm/st/h7/stm32h7a3.dtsi. Zephyr lists them apart, so join them in an overlay
