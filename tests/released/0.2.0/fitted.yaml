version: 1
extends: mobile
description: mobile, fitted to cortex-m4f at a load of 1, for clips.
profile: cortex-m4f
nodes:
  excerpt: {seconds: 0.5}
  ica: {iterations: 200}
  selector: {bins: 32}
  stft: {size: 64ms, overlap: 0.75}
