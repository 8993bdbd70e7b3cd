version: 1
description: Table 4.4. Twelve talkers at the dodecahedral array, with fewer and fewer bins.
graphs:
  - {graph: dhma-full, name: full}
  - {graph: dhma, name: bands-134, set: {selector.ratios: [1/3, 1/2, 1]}}
  - {graph: dhma, name: bands-97, set: {selector.ratios: [1/3, 1/2, 1/2]}}
  - {graph: dhma, name: bands-77, set: {selector.ratios: [1/5, 1/3, 1/2]}}
  - {graph: dhma, name: bands-64, set: {selector.ratios: [1/5, 1/3, 1/3]}}
  - {graph: dhma-uniform, name: uniform}
scenes:
  - {scene: dhma, name: array, seeds: 4}
metrics: [sir, segmental_snr, cepstral_distortion, sdr]
baseline: full
