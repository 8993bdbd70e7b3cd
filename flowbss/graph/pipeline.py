"""A graph once its nodes are built and wired."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .. import documents
from ..arrays import Array
from ..cost.profile import Profile
from ..documents import Document
from ..errors import Problem
from ..node import FrameNode, Node, StateNode
from ..signals import Audio, Choice, Signal, Spectra
from .format import Input, Short, Streaming
from .nesting import scope_of
from .switch import DECIDER, Switch


class Wire(NamedTuple):
    """One output of one node."""

    node: str
    output: str


INPUT, PLAYBACK = INPUTS = Wire("input", "audio"), Wire("input", "playback")
PREVIOUS = "previous "


@dataclass(frozen=True)
class Step:
    """A node in its place."""

    id: str
    node: Node
    wires: dict[str, Wire]
    previous: dict[str, Wire] = field(default_factory=dict)  # ports that take what the pass before gave
    # It hears a clip that a learning node made, such as a sample. Whatever its class, it runs whole, in that pass.
    in_pass: bool = False

    @cached_property
    def learns(self) -> bool:
        return self.in_pass or not isinstance(self.node, FrameNode | Switch)

    @cached_property
    def folds(self) -> frozenset[str]:
        """The ports that it takes in chunk by chunk."""
        return self.node.folded() if isinstance(self.node, StateNode) and not self.in_pass else frozenset()

    @cached_property
    def needs(self) -> dict[str, Wire]:
        """The wires whose values must be there before it runs."""
        return {port: wire for port, wire in self.wires.items() if self.node.inputs()[port].takes == "value"}

    @cached_property
    def indirect(self) -> list[str]:
        """The ports that take a function or a context in place of the value."""
        return [port for port in self.wires if port not in self.needs]

    @cached_property
    def kinds(self) -> list[type[Signal]]:
        """Of its outputs."""
        return list(self.node.outputs().values())

    @cached_property
    def _ports(self) -> list[tuple[str, Any]]:
        return list((dict.fromkeys(self.node.inputs()) | self.wires).items())

    @property
    def hears_input(self) -> bool:
        return any(wire in INPUTS for wire in self.needs.values())

    @cached_property
    def outputs(self) -> list[Wire]:
        return [Wire(self.id, name) for name in self.node.outputs()]

    @property
    def names(self) -> dict[str, Wire]:
        """What users call its outputs: `id.output`, and `id` alone for the first."""
        return {self.id: self.outputs[0]} | {".".join(wire): wire for wire in self.outputs}

    def gather(self, known: dict[Wire, Any]) -> dict[str, Any]:
        """Its inputs by port, from values or shapes by wire. A port with nothing there gets None."""
        return {port: known.get(wire) for port, wire in self._ports}

    def scatter(self, result: Any) -> dict[Wire, Any]:
        """What `run` or `plan` returned, by wire."""
        return dict(zip(self.outputs, result if isinstance(result, tuple) else (result,), strict=True))


class Nest(NamedTuple):
    """A nested graph: the one that it was read from, what it hears, and its outputs, the main one under ""."""

    name: str
    source: Wire
    outputs: dict[str, Wire]
    playback: Wire = PLAYBACK


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Steps in running order. With `problems`, it holds the steps that could be built, for drawing.

    If it has `choices` it holds all their alternatives, and only its branches can run.
    """

    document: Document
    input: Input
    array: Array | None
    profile: Profile
    steps: dict[str, Step]
    output: Wire
    stream: Streaming
    problems: tuple[Problem, ...] = ()
    outputs: dict[str, Wire] = field(default_factory=dict)  # by name, besides `output`
    nests: dict[str, Nest] = field(default_factory=dict)
    short: tuple[Short, ...] = ()

    @cached_property
    def choices(self) -> dict[str, Step]:
        return {id: step for id, step in self.steps.items() if isinstance(step.node, Switch)}

    @cached_property
    def hears_playback(self) -> bool:
        return any(PLAYBACK in step.wires.values() for step in self.steps.values())

    @cached_property
    def head(self) -> "Pipeline":
        """What separates: all but the finishing nodes, such as muting, whatever follows them, and what serves only them."""

        def without(ids: set[str]) -> dict[str, Step]:
            left: dict[str, Step] = {}
            for id, step in self.steps.items():
                if id not in ids and all(w in INPUTS or w.node in left for w in step.wires.values()):
                    left[id] = step
            return left

        steps = without({id for id, step in self.steps.items() if step.node.finishing})
        if len(steps) == len(self.steps) or self.problems:
            return self
        output = self.output
        while output not in INPUTS and output.node not in steps:
            sounds = [
                w for w in self.steps[output.node].wires.values() if issubclass(self.kind(w), Audio | Spectra)
            ]
            output = next(iter(sounds), INPUT)
        later = {step.id for step in self.ancestry(self.steps.keys() - steps.keys())}
        return self.part(without(later - {step.id for step in self.ancestry([output.node])}), output)

    def on_device(self, step: Step) -> bool:
        """Whether it counts in a device's total. What serves only finishing nodes does not, unless a choice needs it."""
        return step.node.on_device and step.id not in self._serving

    @cached_property
    def _serving(self) -> set[str]:
        steps = self.steps.values()
        deciding = [step.id for step in steps if Choice in step.node.outputs().values()]
        finishing = [step.id for step in steps if step.node.finishing]
        served, asked = ({step.id for step in self.ancestry(ids)} for ids in (finishing, deciding))
        return served - asked - self.head.steps.keys()

    def part(
        self, steps: dict[str, Step], output: Wire, through: Callable[[Wire], Wire] = Wire._make
    ) -> "Pipeline":
        """A graph of these steps alone, with a document to match. `through` gives what became of each wire."""

        def remaining(wires: Mapping[str, Wire]) -> dict[str, Wire]:
            return {k: w for k, old in wires.items() if (w := through(old)) in INPUTS or w.node in steps}

        def held(settings: Mapping[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in settings.items() if not f"{key}.".startswith(gone)}

        nests = {
            id: Nest(
                n.name, through(n.source), remaining(n.outputs), remaining({"": n.playback}).get("", PLAYBACK)
            )
            for id, n in self.nests.items()
        }
        nests = {id: n for id, n in nests.items() if "" in n.outputs and remaining({"": n.source})}
        gone = tuple(f"{id}." for id in (*self.steps, *self.nests) if id not in steps and id not in nests)
        stream = self.stream.model_copy(
            update={"set": held(self.stream.set), "nodes": held(self.stream.nodes)}
        )
        short = tuple(Short(below=each.below, set=held(each.set)) for each in self.short)
        part = replace(
            self,
            steps=steps,
            output=output,
            outputs=remaining(self.outputs),
            nests=nests,
            stream=stream,
            short=short,
        )
        given = {"input": self.document.data.get("input", {}), "profile": self.profile_entry}
        return replace(part, document=replace(self.document, data=part.as_dict() | given))

    def ancestry(
        self, ids: Iterable[str], reads: Callable[[Step], Iterable[Wire]] | None = None
    ) -> list[Step]:
        """These nodes and all that they depend on, in running order. By default a node `reads` all its wires."""
        found, waiting = set[str](), list(ids)
        while waiting:
            if (id := waiting.pop()) in self.steps and id not in found:
                found.add(id)
                step = self.steps[id]
                waiting += [
                    wire.node for wire in (reads(step) if reads else (step.wires | step.previous).values())
                ]
        return [step for id, step in self.steps.items() if id in found]

    def whole_nests(self, steps: list[Step]) -> list[Step]:
        """These steps, and all that the nested graphs which they belong to need for their outputs."""
        scopes = {scope_of(step.id) for step in steps}
        ends = [wire.node for id in scopes & self.nests.keys() for wire in self.nests[id].outputs.values()]
        return self.ancestry([*ends, *(step.id for step in steps)])

    @property
    def names(self) -> dict[str, Wire]:
        """Every value, under each name that users may call it by."""
        names = {INPUT.node: INPUT, **{".".join(wire): wire for wire in INPUTS}}
        for id, nest in self.nests.items():
            names |= {f"{id}.{name}".rstrip("."): wire for name, wire in nest.outputs.items()}
        return (
            names | self.outputs | {k: wire for step in self.steps.values() for k, wire in step.names.items()}
        )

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
        if wire in INPUTS:
            return Audio
        step = self.steps[wire.node]
        passed = step.wires.get(step.node.passes_on) if wire == step.outputs[0] else None
        if passed and isinstance(step.node, Switch):  # any alternative will do, and a faulty one is not built
            offered = (w for port, w in step.wires.items() if port != DECIDER)
            passed = next((w for w in offered if w in INPUTS or w.node in self.steps), None)
        return self.kind(passed) if passed else step.node.outputs()[wire.output]

    @property
    def microphones(self) -> int:
        """Of the nominal input."""
        usual = len(self.array.positions) if self.array else max(2, self.input.sources or 2)
        return self.input.microphones or usual

    @property
    def oracles(self) -> list[str]:
        """The nodes that need each talker alone, and on which others build."""
        blind = (step for step in self.steps.values() if not step.node.needs_images)
        read = {wire.node for step in blind for wire in step.wires.values()}
        return [
            id
            for id, step in self.steps.items()
            if step.node.needs_images and id in {*read, self.output.node}
        ]

    def as_dict(self) -> dict[str, Any]:
        """A graph file that stands alone, with every default spelled out."""
        source = self.input.model_dump(exclude_none=True)
        if self.array and str(source["array"]) not in documents.bundled("arrays"):
            source["array"] = self.array.model_dump(mode="json")
        bundled = str(self.profile_entry) in documents.bundled("profiles")
        nests = {
            id: {"name": nest.name, "in": self._heard(nest, scope_of(id))} | self._outputs(nest.outputs, id)
            for id, nest in self.nests.items()
        }
        return {
            "version": 1,
            "description": self.description,
            "input": source,
            "profile": self.profile_name if bundled else self.profile.model_dump(exclude_none=True),
            "nodes": nests | {id: self._spec(step) for id, step in self.steps.items()},
            **self._outputs({"": self.output} | self.outputs, ""),
            **({"short": [each.model_dump() for each in self.short]} if self.short else {}),
            "stream": self.stream.model_dump(exclude_none=True),
        }

    def _heard(self, nest: Nest, scope: str) -> dict[str, str]:
        heard = {"audio": self.written(nest.source, scope), "playback": self.written(nest.playback, scope)}
        return {
            port: wire for port, wire in heard.items() if (port, wire) != ("playback", ".".join(PLAYBACK))
        }

    def _spec(self, step: Step) -> dict[str, Any]:
        scope, parameters = scope_of(step.id), step.node.model_dump(mode="json", exclude_none=True)
        wiring = {port: self.written(wire, scope) for port, wire in step.wires.items()}
        wiring |= {port: PREVIOUS + self.written(wire, scope) for port, wire in step.previous.items()}
        if isinstance(step.node, Switch):
            return {"choose": wiring.pop(DECIDER), "among": wiring, **parameters}
        return {"type": step.node.type, **parameters, "in": wiring}

    def _outputs(self, wires: Mapping[str, Wire], scope: str) -> dict[str, Any]:
        named = {name: self.written(wire, scope) for name, wire in wires.items()}
        return {"output": named.pop("")} | ({"outputs": named} if named else {})

    def written(self, wire: Wire, scope: str) -> str:
        """A wire as the nodes of this nested graph call it."""
        if scope in self.nests and wire == self.nests[scope].source:
            return INPUT.node
        if wire == (self.nests[scope].playback if scope in self.nests else PLAYBACK):
            return ".".join(PLAYBACK)
        several = wire not in INPUTS and len(self.steps[wire.node].outputs) > 1
        name = ".".join(wire) if several else wire.node
        return name.removeprefix(f"{scope}.") if scope in self.nests else name
