version: 1
extends: dhma
description: The previous method for the array, with ICA in every bin of the band.
nodes:
  selector: {type: selector.all}
