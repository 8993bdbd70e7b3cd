version: 1
extends: mobile-live
description: mobile-live, fitted to cortex-m7 at a load of 1, for a stream.
profile: cortex-m7
nodes:
  ica: {iterations: 20}
  selector: {bins: 88}
  stft: {size: 128ms, overlap: 0.667}
stream: {window: 8}
