version: 1
description: The standard methods and the dissertation's, for two talkers at a phone. Those named -128 learn in that many bins.
graphs:
  - mobile
  - mobile-plus
  - duet
  - auxiva
  - ilrma
  - fastmnmf
  - cacgmm
  - graph: cacgmm
    name: mvdr
    set:
      guided: null
      masks: null
      talkers: {type: covariance.masked, in: {shares: permuter, spectra: excerpt}}
      mvdr: {type: mvdr, in: {talkers: talkers}}
      apply.in.separator: mvdr
  - graph: auxiva
    name: auxiva-128
    set:
      selector: {type: selector.determinant, bins: 128, in: {covariance: covariance}}
      ica.in.selection: selector
      filler: {type: filler.envelope, in: {demixing: permuter, spectra: subspace}}
      scaler.in.demixing: filler
  - graph: ilrma
    name: ilrma-128
    set:
      selector: {type: selector.determinant, bins: 128, in: {covariance: covariance}}
      ica.in.selection: selector
      filler: {type: filler.envelope, in: {demixing: permuter, spectra: subspace}}
      scaler.in.demixing: filler
  - graph: fastmnmf
    name: fastmnmf-128
    set:
      selector: {type: selector.between, bins: 128, in: {spectra: excerpt}}
      fastmnmf.in.selection: selector
      guided: {type: cacgmm.guided, in: {shares: fastmnmf, spectra: subspace}}
      masks: {type: cacgmm.masks, in: {shares: guided, spectra: subspace}}
      apply.in.separator: masks
  - graph: cacgmm
    name: cacgmm-128
    set:
      selector: {type: selector.between, bins: 128, in: {spectra: excerpt}}
      cacgmm.in.selection: selector
      guided.sweeps: 3
  - graph: cacgmm
    name: mvdr-128
    set:
      selector: {type: selector.between, bins: 128, in: {spectra: excerpt}}
      cacgmm.in.selection: selector
      guided: null
      masks: null
      talkers: {type: covariance.masked, in: {shares: permuter, spectra: excerpt}}
      mvdr: {type: mvdr, in: {talkers: talkers}}
      filler: {type: filler.envelope, in: {demixing: mvdr, spectra: subspace}}
      apply.in.separator: filler
# Every graph is costed for, and learns from, the scenes' whole length.
set: {input.seconds: 10, excerpt.seconds: 10}
scenes:
  - {scene: mobile, name: dry, seeds: [0, 1, 2]}
  - {scene: mobile-reverberant, name: reverberant, seeds: [3, 4, 5]}
  - {scene: talk, seeds: [6, 7]}
  - {scene: talk-alone, name: alone, seeds: [8, 9]}
metrics: [sdr]
profile: c55x
baseline: auxiva
