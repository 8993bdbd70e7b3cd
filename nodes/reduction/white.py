"""For nodes that work on whitened spectra: given the microphones' own, they whiten them first."""

from typing import Annotated, TypeAlias

import flowbss as fb

from ..statistics.covariance import SpatialCovariance, covariance_cost
from .subspace import SubspaceReduction

ORDER = 25  # the dimensions kept of a larger array: as many as a subspace node finds at most by default

Whitenable: TypeAlias = Annotated[fb.Spectra, fb.Port(default="subspace or excerpt")]


def white(spectra: fb.Spectra) -> fb.Subspace:
    if isinstance(spectra, fb.Subspace):
        return spectra
    reduction = SubspaceReduction(order=max(ORDER, spectra.grid.context.sources or 1))
    return reduction.run(spectra, SpatialCovariance().run(spectra))


def white_shape(spectra: fb.Shape) -> fb.Shape:
    if "whitened" in spectra.facts:
        return spectra
    order = fb.minimum(spectra.channels, fb.maximum(ORDER, spectra.sources))
    return spectra.but(channels=order).given("whitened")


def white_cost(spectra: fb.Shape, bins: fb.Size) -> fb.Ops:
    if "whitened" in spectra.facts:
        return fb.Ops()
    reduction = SubspaceReduction(order=ORDER).cost(white_shape(spectra).but(bins=bins))
    return bins * covariance_cost(spectra.channels, spectra.frames) + reduction


def white_workspace(spectra: fb.Shape, bins: fb.Size) -> fb.Size:
    return 0 if "whitened" in spectra.facts else fb.Subspace.values(white_shape(spectra).but(bins=bins))


def require_every_bin(spectra: fb.Shape, outputs: fb.Formula) -> None:
    """And, once they are white, a dimension for each of the `outputs`."""
    if spectra.bins.value != spectra.band.value:
        fix = "Wire it to the excerpt, or to a subspace whose covariance has no selection."
        raise fb.ParameterError("in.spectra", "needs every bin.", fix)
    if outputs.value > white_shape(spectra).channels.value:
        fix = "Raise the order of the subspace."
        raise fb.ParameterError("in.spectra", "has fewer dimensions than there are outputs.", fix)
