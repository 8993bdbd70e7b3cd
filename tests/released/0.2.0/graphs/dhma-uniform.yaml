version: 1
extends: dhma
description: ICA in evenly spaced bins, the comparison for the coherence bands.
nodes:
  selector: {type: selector.uniform, bins: 64}
