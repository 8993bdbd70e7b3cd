version: 1
description: One of the four Cortex-A53 cores of a Raspberry Pi 3. No figure was measured on such a device.
clock: 1.2 GHz
per_cycle: {mul: 4, add: 4, other: 1}
adds_alongside: true
bytes_per_value: 4
internal_memory: 512 KiB
external_memory: 1 GiB
slowdown: 3
sources:
  clock: https://www.techrepublic.com/pictures/raspberry-pi-3-photos-a-closer-look-at-the-new-board/2/
  per_cycle: assumed, one NEON instruction on four values a cycle, and others four times slower
  adds_alongside: assumed, by fused multiply-add
  bytes_per_value: assumed, single precision
  internal_memory: the shared L2 cache, https://jamesrandominfo.blogspot.com/2016/02/
  external_memory: https://jamesrandominfo.blogspot.com/2016/02/
  slowdown: assumed
