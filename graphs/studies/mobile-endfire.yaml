version: 1
description: Tables 3.4 and 3.5, for talkers at -90 and 0 degrees. The semi-blind method knows the second.
graphs:
  - {graph: mobile, name: proposed, vary: {selector.bins: [511, 384, 256, 192, 128, 64, 32]}}
  - graph: mobile-semiblind
    name: previous
    set: {ica.direction: 0}
    vary: {selector.bins: [511, 384, 256, 192, 128, 64, 32]}
  - {graph: mobile-fdica, name: fdica}
  - duet
scenes:
  - scene: mobile-anechoic
    name: anechoic-endfire
    seeds: [8, 9, 10, 11]
    set: {seconds: 3, talkers.0.direction: -90, talkers.1.direction: 0}
  - scene: mobile-reverberant
    name: reverberant-endfire
    seeds: [8, 9, 10, 11]
    set: {seconds: 3, talkers.0.direction: -90, talkers.1.direction: 0}
  # Not in the tables: they keep a variant that harms other scenes from being recommended.
  - {scene: talk, set: {seconds: 6}}
  - {scene: talk-alone, name: alone, set: {seconds: 3}}
metrics: [segmental_snr, cepstral_distortion, sdr]
baseline: fdica
