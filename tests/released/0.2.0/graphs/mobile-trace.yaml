version: 1
extends: mobile
description: Selects the loudest bins instead of the most separable ones.
nodes:
  selector: {type: selector.trace, bins: 64}
