"""Hardware profiles: how operations become time, and how much memory there is."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from .. import documents
from ..formula import Formula, maximum
from .operations import WORKS, Ops, Work


@dataclass(frozen=True)
class _Quantity:
    """A figure with a unit. A bare number below `least_bare` has most likely lost its unit."""

    units: dict[str, float]
    usual: tuple[str, str]  # the likely unit of such a number, and of one below 10
    least_bare: float
    least: str
    most: str

    def read(self, value: Any) -> float:
        """Turns `200 MHz` into 2e8."""
        found = re.fullmatch(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)", str(value).lower())
        scales = {"": 1.0} | {unit.lower(): size for unit, size in self.units.items()}
        if not found or found[2] not in scales:
            raise ValueError(f"it should be a plain number with a unit from {', '.join(self.units)}")
        size = float(found[1]) * scales[found[2]]
        if not found[2] and 0 < size < self.least_bare:
            unit = self.usual[size < 10]
            raise ValueError(f"it needs a unit, as in `{found[1]} {unit}`")
        if not self._size(self.least) <= size <= self._size(self.most):
            raise ValueError(f"it should be between {self.least} and {self.most}")
        return size

    def _size(self, text: str) -> float:
        number, unit = text.split()
        return float(number) * self.units[unit]

    def write(self, size: float) -> str:
        """In the largest unit that holds it whole."""
        whole = [unit for unit, scale in self.units.items() if size % scale == 0]
        unit = max(whole, key=self.units.__getitem__, default=next(iter(self.units)))
        return f"{size / self.units[unit]:.15g} {unit}"


_HERTZ = _Quantity({"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9}, ("MHz", "GHz"), 1e6, "1 kHz", "100 GHz")
_SIZES = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_BYTES = _Quantity(_SIZES, ("kB", "MB"), 1e4, "1 kB", "100000 GB")
_TYPED = WithJsonSchema({"type": ["number", "string"]})
Hertz = Annotated[float, BeforeValidator(_HERTZ.read), PlainSerializer(_HERTZ.write), _TYPED]
Bytes = Annotated[float, BeforeValidator(_BYTES.read), PlainSerializer(_BYTES.write), _TYPED]
Rate = Annotated[float, Field(ge=0.0001, le=100_000)]


class PerCycle(documents.Model):
    """How many operations of each kind one core does in a cycle."""

    mul: Rate
    add: Rate
    other: Rate = Field(description="Comparisons, signs and the like.")
    div: Rate | None = Field(
        None, description="Divisions, roots and elementary functions. By default, `other`."
    )


class Profile(documents.Model):
    """A processor."""

    version: Literal[1]
    description: str = ""
    clock: Hertz = Field(description="Like `200 MHz`.")
    cores: int = Field(1, ge=1, le=4096, description="The work is taken to spread evenly over them.")
    per_cycle: PerCycle
    adds_alongside: bool = Field(True, description="An addition runs in the same cycle as a multiplication.")
    fixed_point: bool = Field(False, description="It has no floating point, so its figures presume a port.")
    bytes_per_value: int = Field(4, ge=1, le=16, description="Of one real value.")
    internal_memory: Bytes = Field(description="The most that one object can have, like `256 kB`.")
    external_memory: Bytes | None = Field(None, description="Leave it out if there is none.")
    slowdown: float = Field(1, ge=1, le=1000, description="Once the peak exceeds the internal memory.")
    speed: dict[Work, Rate] = Field({}, description="Factors on `per_cycle` for each kind of work.")
    node_cycles: float = Field(0, ge=0, le=1e12, description="Fixed cycles for each node in a block.")
    emulate: Literal["cortex-m4f", "cortex-m7"] | None = Field(
        None, description="The core that `flowbss measure` emulates for it."
    )
    sources: dict[str, str] = Field({}, description="Where each figure comes from, or `assumed`.")

    @property
    def memory(self) -> float:
        """The most that a graph can have. Its state is one object, which cannot span both memories."""
        return max(self.internal_memory, self.external_memory or 0)

    def to_yaml(self) -> str:
        """The text of a profile file."""
        return documents.dump(self.model_dump(exclude_none=True))

    def cycles(self, ops: Ops) -> Formula:
        """Cycles of the whole processor, from internal memory."""
        cycles, speed = Formula.of(0), {"fused": self.speed.get("loop", 1), **self.speed}
        for work in (each for each in WORKS if any(each == done for done, _ in ops.counts)):
            mul = ops.counts.get((work, "mul"), 0) / self.per_cycle.mul
            add = ops.counts.get((work, "add"), 0) / self.per_cycle.add
            other = ops.counts.get((work, "other"), 0) / self.per_cycle.other
            div = ops.counts.get((work, "div"), 0) / (self.per_cycle.div or self.per_cycle.other)
            arithmetic = maximum(mul, add) if self.adds_alongside else mul + add
            cycles += (arithmetic + other + div) / speed.get(work, 1)
        return cycles / self.cores + self.node_cycles


def load_profile(name: str | Path, beside: Path = Path()) -> Profile:
    """A bundled profile, or a file relative to the folder `beside`."""
    return documents.read(documents.locate(name, "profiles", beside)).validate(Profile)
