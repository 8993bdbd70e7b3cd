version: 1
extends: array-short
description: Microphones in any layout. ICA in a comb of bins finds the talkers, and templates fill the rest. Given enough sound, long frames refine them.
nodes:
  stft:       {size: 256ms}
  shorten:    {type: shorten, milliseconds: 64, in: {spectra: stft}}
  excerpt:    {in: {spectra: shorten}}
  lengthen:   {type: lengthen, in: {demixing: scaler}}
  long:       {type: excerpt, seconds: 30, run_length: 8, in: {spectra: stft}}
  refiner:    {type: refiner, in: {demixing: lengthen, spectra: long}}
  sorter:     {in: {demixing: refiner}}
  assessor:   {in: {spectra: long}}
  postfilter: {exponent: 0.12}
stream:
  # Long frames would delay the sound, so a stream keeps to the short ones.
  set:
    stft.size: 64ms
    excerpt.in.spectra: stft
    sorter.in.demixing: scaler
    postfilter.exponent: 0.25
  nodes: {shorten: null, lengthen: null, refiner: null}
