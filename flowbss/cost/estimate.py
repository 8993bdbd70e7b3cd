"""A graph's cost on a device, and the verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from ..formula import Formula, Symbol
from .operations import KINDS, Ops
from .profile import Profile
from .verdict import Limit, Verdict

CostModel: TypeAlias = Literal["counted", "published"]


@dataclass(frozen=True)
class NodeCost:
    """One node, from internal memory."""

    id: str
    type: str
    learns: bool
    on_device: bool
    model: CostModel  # `counted` in a published estimate where the dissertation gives no formula
    block: Ops  # for the costed block, with one learning pass
    steady: Ops  # for one relearning period
    stages: dict[str, Formula]  # the block's operations under the dissertation's stage names
    values: Formula  # real values in its output and workspace
    delay: Formula  # seconds by which it holds the sound back
    hop: Ops | None  # in the worst hop, if the sound has to wait for this node


@dataclass(frozen=True)
class Budget:
    """How much of the device the graph may use."""

    load: float = 1
    internal: bool = False
    latency: float | None = None  # seconds


@dataclass(frozen=True)
class Estimate:
    """All figures of `flowbss cost`."""

    graph: str
    model: CostModel
    profile_name: str
    profile: Profile
    budget: Budget
    nodes: tuple[NodeCost, ...]
    seconds: float  # the costed block
    period: Formula  # seconds between learning passes
    peak_values: Formula
    delay: Formula  # seconds, on a processor that takes no time
    live: "Estimate | None" = None  # beside an estimate for clips, the same graph on a live stream
    # Of a graph that chooses: the cost of each way through it, and the name of the worst, which this is.
    branches: "dict[str, Estimate] | None" = None
    branch: str = ""

    @property
    def ways(self) -> "list[Estimate]":
        """Each alternative's, or this one alone if the graph makes no choice."""
        return list(self.branches.values()) if self.branches else [self]

    @property
    def device(self) -> list[NodeCost]:
        return [node for node in self.nodes if node.on_device]

    @cached_property
    def formula(self) -> Formula:
        return sum((node.block.total for node in self.device), Formula.of(0))

    @property
    def operations(self) -> float:
        return self.formula.value

    @property
    def peak_bytes(self) -> float:
        return self.peak_values.value * self.profile.bytes_per_value

    @property
    def spills(self) -> bool:
        return self.peak_bytes > self.profile.internal_memory

    @property
    def memory_budget(self) -> float:
        return self.profile.internal_memory if self.budget.internal else self.profile.memory

    def cycles(self, ops: Ops) -> float:
        return self.profile.cycles(ops).value * (self.profile.slowdown if self.spills else 1)

    @cached_property
    def loads(self) -> dict[str, float]:
        """Each node's processor seconds for a second of audio."""
        return {n.id: self.cycles(n.steady) / self.profile.clock / self.period.value for n in self.device}

    @property
    def load(self) -> float:
        return sum(self.loads.values())

    @cached_property
    def waits(self) -> dict[str, float]:
        """The seconds that each node computes for in the worst hop."""
        return {n.id: self.cycles(n.hop) / self.profile.clock for n in self.device if n.hop is not None}

    @property
    def latency(self) -> Formula:
        """Seconds from input to output: the delay, and the time that the worst hop takes."""
        return self.delay + sum(self.waits.values())

    @cached_property
    def verdict(self) -> Verdict:
        limits = [
            Limit("load", self.load, self.budget.load),
            Limit("memory", round(self.peak_bytes), round(self.memory_budget)),
        ]
        if self.budget.latency:
            limits.append(Limit("latency", self.latency.value, self.budget.latency))
        stream = self.live.verdict if self.live else None
        return Verdict(self.profile_name, tuple(limits), self.profile.fixed_point, stream)

    @property
    def usage(self) -> dict[str, float]:
        """The fraction of each budget that is used."""
        return {"compute" if each.name == "load" else each.name: each.share for each in self.verdict.limits}

    @property
    def fits(self) -> bool:
        return self.verdict.fits

    @property
    def binds(self) -> str:
        return max(self.usage, key=self.usage.__getitem__)

    @property
    def hotspot(self) -> str:
        return max(self.loads, key=self.loads.__getitem__, default="")

    @property
    def attack(self) -> str:
        """The node that uses most of what binds."""
        if self.binds == "compute" or not self.device:
            return self.hotspot
        if self.binds == "latency":
            return max(self.device, key=lambda node: node.delay.value + self.waits.get(node.id, 0)).id
        return max(self.device, key=lambda node: node.values.value).id

    def symbols(self) -> dict[Symbol, str]:
        """A name for each symbol of the total. Different sizes of one name get their first node's id."""
        names: dict[Symbol, str] = {}
        taken: dict[str, float] = {}
        for node in self.device:
            for symbol in node.block.total.symbols():
                name, primes = symbol.name, ""
                while symbol not in names and taken.setdefault(name, symbol.value) != symbol.value:
                    name, primes = f"{symbol.name}{primes}[{node.id}]", primes + "'"
                names.setdefault(symbol, name)
        return names

    def figures(self, node: NodeCost) -> dict[str, Any]:
        """Those of one node."""
        total, cycles = node.block.total, self.cycles(node.block)
        return {
            "id": node.id,
            "type": node.type,
            "model": node.model,
            "on_device": node.on_device,
            "phase": "learning" if node.learns else "frame",
            "operations": round(total.value),
            **{kind: round(node.block.count(kind).value) for kind in KINDS},
            "other": round((node.block.count("other") + node.block.count("div")).value),  # with `div`
            "operations_per_second": node.steady.total.value / self.period.value,
            "cycles": round(cycles),
            "seconds": cycles / self.profile.clock,
            "share": total.value / (self.operations or 1) if node.on_device else None,
            "load": self.loads.get(node.id),
            "bytes": round(node.values.value * self.profile.bytes_per_value),
        }

    def totals(self) -> dict[str, Any]:
        """The figures of the whole graph."""
        cycles = sum(self.cycles(node.block) for node in self.device)
        return {
            "operations": sum(round(node.block.total.value) for node in self.device),
            "operations_per_second": sum(node.steady.total.value for node in self.device) / self.period.value,
            "cycles": round(cycles),
            "seconds": cycles / self.profile.clock,
            "peak_bytes": round(self.peak_bytes),
            "spills": self.spills,
            "load": self.load,
            "latency_seconds": self.latency.value,
            "delay_seconds": self.delay.value,
            "latency_budget": self.budget.latency,
            "load_budget": self.budget.load,
            "memory_budget": round(self.memory_budget),
            "fits": self.fits,
            **({"fits_stream": self.live.fits} if self.live else {}),
            "presumes_fixed_point": self.profile.fixed_point,
            "binds": self.binds,
            "hotspot": self.hotspot,
            "attack": self.attack,
        }

    def as_dict(self) -> dict[str, Any]:
        """What `flowbss cost --json` prints."""
        names, each = self.symbols(), {name: way.as_dict() for name, way in (self.branches or {}).items()}
        return {
            "version": 1,
            "graph": self.graph,
            "model": self.model,
            "profile": self.profile_name,
            "block_seconds": self.seconds,
            "period_seconds": self.period.value,
            "nodes": [self.figures(node) | _written(node.block.total) for node in self.nodes],
            "total": {
                **self.totals(),
                "formula": " + ".join(f"({node.block.total.text(names=names)})" for node in self.device),
                "symbols": {name: symbol.value for symbol, name in names.items()},
            },
            **({"worst": self.branch, "alternatives": each} if each else {}),
        }


def _written(formula: Formula) -> dict[str, Any]:
    names = formula.names()
    return {
        "formula": formula.text(names=names),
        "symbols": {name: symbol.value for symbol, name in names.items()},
    }


@dataclass(frozen=True)
class StreamEstimate(Estimate):
    """Figures are for one block with its learning pass, which is the worst block. In a pause nothing is learned."""

    stores: str = ""
    store_values: float = 0
    sample_values: float = 0  # what the same window would take as samples

    def totals(self) -> dict[str, Any]:
        totals, size = super().totals(), self.profile.bytes_per_value
        stream = {
            "block_seconds": self.seconds,
            "worst_block_seconds": totals["seconds"],
            "idle_load": sum(self.loads[node.id] for node in self.device if not node.learns),
            "stores": self.stores,
            "store_bytes": round(self.store_values * size),
            "samples_bytes": round(self.sample_values * size),
        }
        return totals | {"stream": stream}
