"""The kinds of value that travel on edges. Arrays are ordered (bin, channel, frame)."""

from .assignment import assign
from .base import Complex, Context, Grid, Images, Indices, Real, Signal, Spectral
from .choice import Choice
from .learned import Covariance, Directions, Scores, Selection
from .masks import Masked, MaskRule, Masks
from .separators import Demixing, Filter, Matrices, Separator, demix
from .sound import Audio, Queue, Spectra
from .subspace import Subspace
from .turns import Speaking, Turn, Turns

__all__ = [
    "Audio",
    "Choice",
    "Complex",
    "Context",
    "Covariance",
    "Demixing",
    "Directions",
    "Filter",
    "Grid",
    "Images",
    "Indices",
    "MaskRule",
    "Masked",
    "Masks",
    "Matrices",
    "Queue",
    "Real",
    "Scores",
    "Selection",
    "Separator",
    "Signal",
    "Speaking",
    "Spectra",
    "Spectral",
    "Subspace",
    "Turn",
    "Turns",
    "assign",
    "demix",
]
