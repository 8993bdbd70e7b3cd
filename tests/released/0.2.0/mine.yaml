# mine.yaml
version: 1
extends: mobile
nodes:
  covariance: null
  selector: {type: selector.peak, in: {spectra: excerpt}}
  gain: {type: gain, factor: 0.5, in: {audio: istft}}
output: gain
