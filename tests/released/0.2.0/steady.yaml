# steady.yaml
version: 1
extends: mobile-live
nodes:
  steady: {type: steady, in: {directions: permuter}}
  filler: {in: {directions: steady}}
