version: 1
extends: mobile
description: Conventional frequency-domain ICA, in every bin.
nodes:
  covariance: null
  selector: {type: selector.all, in: {spectra: excerpt, covariance: null}}
  filler: null
  apply: {in: {separator: scaler}}
