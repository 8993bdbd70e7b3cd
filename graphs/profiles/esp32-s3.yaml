version: 1
description: One of the two cores of an ESP32-S3 with PSRAM, running plain C. No figure was measured on it here.
clock: 240 MHz
per_cycle: {mul: 0.39, add: 0.39, other: 0.39, div: 0.015}
adds_alongside: false
bytes_per_value: 4
internal_memory: 333 KiB
external_memory: 8 MiB
slowdown: 3
speed: {fft: 0.69}
sources:
  clock: https://docs.zephyrproject.org/4.0.0/boards/espressif/esp32s3_devkitc/doc/index.html
  per_cycle: >-
    multiplications and additions from Espressif's dot product of 256 floats in plain C on Xtensa, 1311 cycles with
    its loads, https://docs.espressif.com/projects/esp-dsp/en/latest/esp-dsp-benchmarks.html; others assumed equal.
    A division or root is a routine of many instructions, assumed at 67 cycles
  adds_alongside: the dot product's cycles are shared evenly between its multiplications and additions
  bytes_per_value: assumed, single precision
  internal_memory: >-
    the most static data that ESP-IDF links, of its 512 KiB: dram0_0_seg in components/esp_system/ld/esp32s3/memory.ld.in.
    ESP-IDF's own data, and its code in RAM, come out of that
  external_memory: https://docs.zephyrproject.org/3.6.0/boards/xtensa/esp32s3_luatos_core/doc/index.html
  slowdown: assumed
  speed: the same benchmarks' FFT of 64 complex points in plain C, 7093 cycles for 1920 operations
