version: 1
description: Tables 3.4 and 3.5, for the two pairs of directions with a talker at -45 degrees.
graphs:
  - {graph: mobile, name: proposed, vary: {selector.bins: [511, 384, 256, 192, 128, 64, 32]}}
  - {graph: mobile-semiblind, name: previous, vary: {selector.bins: [511, 384, 256, 192, 128, 64, 32]}}
  - {graph: mobile-fdica, name: fdica}
  - duet
scenes:  # Each pair of directions has its own seeds, and so its own speech.
  - {scene: mobile-anechoic, name: anechoic-wide, seeds: [0, 1, 2, 3], set: {seconds: 3}}
  - scene: mobile-anechoic
    name: anechoic-narrow
    seeds: [4, 5, 6, 7]
    set: {seconds: 3, talkers.1.direction: 0}
  - {scene: mobile-reverberant, name: reverberant-wide, seeds: [0, 1, 2, 3], set: {seconds: 3}}
  - scene: mobile-reverberant
    name: reverberant-narrow
    seeds: [4, 5, 6, 7]
    set: {seconds: 3, talkers.1.direction: 0}
  # Not in the tables: they keep a variant that harms other scenes from being recommended.
  - {scene: talk, set: {seconds: 6}}
  - {scene: talk-alone, name: alone, set: {seconds: 3}}
metrics: [segmental_snr, cepstral_distortion, sdr]
baseline: fdica
