"""What the exported C took on an emulated core, beside what `cost --stream` predicts."""

from dataclasses import dataclass
from typing import Any

from ..cost.estimate import Estimate
from ..cost.verdict import Limit, Verdict
from ..graph.pipeline import Pipeline
from .cores import Core


@dataclass(frozen=True)
class NodeMeasurement:
    """For one block. Like the predicted cycles, the modelled ones include a slow-down from external memory."""

    id: str
    instructions: int
    cycles: int
    predicted_cycles: int


@dataclass(frozen=True)
class Measurement:
    """All figures of `flowbss measure`. Instructions and bytes are counted, and cycles are modelled."""

    pipeline: Pipeline  # as it streams
    estimate: Estimate
    core: Core
    nodes: tuple[NodeMeasurement, ...]
    instructions: int  # of the block, with those between the nodes
    cycles: int
    block_seconds: float
    hop_seconds: float
    worst_process_cycles: int
    flash_bytes: int
    state_bytes: int
    stack_bytes: int
    links: bool  # within a region of RAM as large as the budget

    @property
    def load(self) -> float:
        return self.cycles / self.estimate.profile.clock / self.block_seconds

    @property
    def worst_process_seconds(self) -> float:
        return self.worst_process_cycles / self.estimate.profile.clock

    @property
    def ram_bytes(self) -> int:
        return self.state_bytes + self.stack_bytes

    @property
    def spills(self) -> bool:
        return self.ram_bytes > self.estimate.profile.internal_memory

    @property
    def verdict(self) -> Verdict:
        """Besides keeping the budgets, each `process` must end before the next hop has come."""
        limits = (
            Limit("load", self.load, self.estimate.budget.load),
            Limit("memory", self.ram_bytes, round(self.estimate.memory_budget)),
            Limit("time for a hop", self.worst_process_seconds, self.hop_seconds),
        )
        return Verdict(self.estimate.profile_name, limits, links=self.links)

    @property
    def exceeded(self) -> list[str]:
        """The budgets that it does not keep."""
        over = [limit.name for limit in self.verdict.exceeded]
        return list(dict.fromkeys(over if self.links else [*over, "memory"]))

    @property
    def fits(self) -> bool:
        return self.verdict.fits

    def as_dict(self) -> dict[str, Any]:
        """What `flowbss measure --json` prints."""
        estimate = self.estimate
        return {
            "version": 1,
            "graph": estimate.graph,
            "profile": estimate.profile_name,
            "core": self.core.title,
            "cycles_are": "modelled",
            "block_seconds": self.block_seconds,
            "hop_seconds": self.hop_seconds,
            "nodes": [vars(node).copy() for node in self.nodes],
            "total": {
                "instructions": self.instructions,
                "cycles": self.cycles,
                "load": self.load,
                "predicted_load": estimate.load,
                "worst_process_cycles": self.worst_process_cycles,
                "worst_process_seconds": self.worst_process_seconds,
                "flash_bytes": self.flash_bytes,
                "state_bytes": self.state_bytes,
                "stack_bytes": self.stack_bytes,
                "ram_bytes": self.ram_bytes,
                "predicted_bytes": round(estimate.peak_bytes),
                "spills": self.spills,
                "load_budget": estimate.budget.load,
                "memory_budget": round(estimate.memory_budget),
                "links": self.links,
                "fits": self.fits,
            },
        }
