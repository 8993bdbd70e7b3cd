"""A graph once its nodes are built and wired."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .. import documents
from ..arrays import Array
from ..cost.profile import Profile
from ..documents import Document
from ..errors import Problem
from ..node import FrameNode, Node, StateNode
from ..signals import Audio, Signal
from .format import Input, Streaming


class Wire(NamedTuple):
    """One output of one node."""

    node: str
    output: str


INPUT = Wire("input", "audio")
PREVIOUS = "previous "


@dataclass(frozen=True)
class Step:
    """A node in its place."""

    id: str
    node: Node
    wires: dict[str, Wire]
    previous: dict[str, Wire] = field(default_factory=dict)  # ports that take what the pass before gave

    @cached_property
    def learns(self) -> bool:
        return not isinstance(self.node, FrameNode)

    @cached_property
    def folds(self) -> frozenset[str]:
        """The ports that it takes in chunk by chunk."""
        return self.node.folded() if isinstance(self.node, StateNode) else frozenset()

    @cached_property
    def outputs(self) -> list[Wire]:
        return [Wire(self.id, name) for name in self.node.outputs()]

    @property
    def names(self) -> dict[str, Wire]:
        """What users call its outputs: `id.output`, and `id` alone for the first."""
        return {self.id: self.outputs[0]} | {".".join(wire): wire for wire in self.outputs}

    def gather(self, known: dict[Wire, Any]) -> dict[str, Any]:
        """Its inputs by port, from values or shapes by wire. A port with nothing there gets None."""
        return {
            port: known.get(self.wires[port]) if port in self.wires else None for port in self.node.inputs()
        }

    def scatter(self, result: Any) -> dict[Wire, Any]:
        """What `run` or `plan` returned, by wire."""
        return dict(zip(self.outputs, result if isinstance(result, tuple) else (result,), strict=True))


@dataclass(frozen=True)
class Pipeline:
    """Steps in running order. With `problems`, it holds the steps that could be built, for drawing."""

    document: Document
    input: Input
    array: Array | None
    profile: Profile
    steps: dict[str, Step]
    output: Wire
    stream: Streaming
    problems: tuple[Problem, ...] = ()

    @property
    def name(self) -> str:
        return self.document.name.removesuffix(".yaml")

    @property
    def description(self) -> str:
        return str(self.document.data.get("description", ""))

    @property
    def profile_entry(self) -> str | dict[str, Any]:
        """What stands under `profile`: a bundled name, a file's whole path, or the figures themselves."""
        entry: str | dict[str, Any] = self.document.data.get("profile", "arm-1ghz")
        return entry

    @property
    def profile_name(self) -> str:
        """A profile that is written in place has no name, so its clock stands for it."""
        if isinstance(self.profile_entry, str):
            return Path(self.profile_entry).name
        return f"the {self.profile.model_dump()['clock']} processor"

    def kind(self, wire: Wire) -> type[Signal]:
        if wire == INPUT:
            return Audio
        step = self.steps[wire.node]
        passed = step.wires.get(step.node.passes_on) if wire == step.outputs[0] else None
        return self.kind(passed) if passed else step.node.outputs()[wire.output]

    @property
    def microphones(self) -> int:
        """Of the nominal input."""
        usual = len(self.array.positions) if self.array else max(2, self.input.sources or 2)
        return self.input.microphones or usual

    @property
    def oracles(self) -> list[str]:
        """The nodes that need each talker alone, and on which others build."""
        read = {wire.node for step in self.steps.values() for wire in step.wires.values()}
        return [
            id
            for id, step in self.steps.items()
            if step.node.needs_images and id in {*read, self.output.node}
        ]

    def as_dict(self) -> dict[str, Any]:
        """A graph file that stands alone, with every default spelled out."""

        def name(wire: Wire) -> str:
            several = wire != INPUT and len(self.steps[wire.node].outputs) > 1
            return ".".join(wire) if several else wire.node

        source = self.input.model_dump(exclude_none=True)
        if self.array and str(source["array"]) not in documents.bundled("arrays"):
            source["array"] = self.array.model_dump(mode="json")
        bundled = str(self.profile_entry) in documents.bundled("profiles")
        return {
            "version": 1,
            "description": self.description,
            "input": source,
            "profile": self.profile_name if bundled else self.profile.model_dump(exclude_none=True),
            "nodes": {
                step.id: {
                    "type": step.node.type,
                    **step.node.model_dump(mode="json", exclude_none=True),
                    "in": {port: name(wire) for port, wire in step.wires.items()}
                    | {port: PREVIOUS + name(wire) for port, wire in step.previous.items()},
                }
                for step in self.steps.values()
            },
            "output": name(self.output),
            "stream": self.stream.model_dump(exclude_none=True),
        }
