"""What is known about a value before any audio exists: its sizes, as formulas, and a few facts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .arrays import Array
from .errors import FlowbssError
from .formula import Formula, Size, symbol

SYMBOLS = {
    "rate": ("F_s", "sample rate"),
    "samples": ("N_T", "samples"),
    "microphones": ("N_M", "microphones"),
    "channels": ("N_Q", "channels"),
    "sources": ("N_S", "talkers"),
    "fft": ("N_F", "FFT size"),
    "hop": ("N_H", "hop"),
    "band": ("N_A", "bins in the band"),
    "frames": ("N_L", "frames"),
    "bins": ("N_B", "bins"),
    "outputs": ("N_K", "components in a bin"),
    "kept": ("N_G", "frames worth learning from"),
    "probes": ("N_P", "bins listened to"),
    "iterations": ("N_I", "iterations"),
}
FACTS = {
    "aligned": "output i is the same talker in every bin",
    "scaled": "each output sounds as its talker does at its reference microphone",
    "complete": "it covers every bin of the band",
    "whitened": "the channels are those of a subspace, not the microphones",
    "uncounted": "the talkers are counted at run time, so `sources` is a planning value",
    "midstream": "it is a block of a stream, with sound before and after it",
    "hopwise": "that block comes one hop at a time",
}


class MissingSizeError(FlowbssError, AttributeError):
    """A shape was asked for a size that it lacks."""

    size: str
    shape: Shape


@dataclass(frozen=True)
class Shape:
    """Sizes read as attributes (`spectra.bins`). A node derives its output from an input with `but`, so
    sizes such as `rate` and `microphones` travel the whole graph."""

    sizes: Mapping[str, Formula]
    facts: frozenset[str] = frozenset()
    array: Array | None = None
    extras: Mapping[str, Any] = field(
        default_factory=dict
    )  # what a kind needs besides, such as a rule's cost

    def __getattr__(self, name: str) -> Formula:
        if name == "sizes" or name.startswith("_"):
            raise AttributeError(name)
        if name not in self.sizes:
            error = MissingSizeError(
                f"a shape has no size called {name}.", f"It has {', '.join(self.sizes)}."
            )
            error.size, error.shape = name, self
            raise error
        return self.sizes[name]

    def but(self, **sizes: Size) -> Shape:
        """The same with other sizes, each under its usual symbol unless it is a symbol already."""
        named = dict(self.sizes)
        for key, size in sizes.items():
            name, meaning = SYMBOLS.get(key, (f"N_{key}", key))
            named[key] = size if isinstance(size, Formula) and size.is_symbol else symbol(name, meaning, size)
        return replace(self, sizes=named)

    def given(self, *facts: str, **extras: Any) -> Shape:
        return replace(self, facts=self.facts.union(facts), extras={**self.extras, **extras})

    def without(self, *facts: str) -> Shape:
        return replace(self, facts=self.facts.difference(facts))
