"""Edits of a graph file's data, and which of them fit. An edit fits if the check finds no new fault."""

import os
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ..confinement import confined
from ..documents import Document
from ..errors import DocumentError, FlowbssError, Problem, suggest
from ..graph.check import WRITTEN, check, sized
from ..graph.format import RESERVED, is_choice, is_group
from ..graph.merging import dotted, section
from ..graph.nesting import located, scope_of
from ..graph.pipeline import INPUT, INPUTS, PREVIOUS, Pipeline, Wire
from ..graph.read import Trail, resolve
from ..graph.switch import DECIDER
from ..node import Node, Port, node_types
from ..signals import Audio, Choice, Signal
from .splicing import ABSENT, Keys, differences

NAME = "variant.yaml"
OUTPUT = "output"  # as an id, the graph's own results: its ports are `audio` and the named outputs
MAX_WIRINGS = 8  # tried for one type, the likeliest first

Changes = Mapping[Keys, Any]


class Socket(NamedTuple):
    """Where a wire ends: its keys in the file, the nested graph whose names it uses, and what it takes."""

    keys: Keys
    scope: str
    port: Port


@dataclass(frozen=True, eq=False)
class Variant:
    """The data of a graph file that lies in `folder`, and reads nothing outside it."""

    document: Document
    folder: Path

    @cached_property
    def _checked(self) -> tuple[Pipeline | None, tuple[Problem, ...], tuple[Path, ...]]:
        pipeline, trail = None, Trail(self.folder)
        try:
            with confined(self.folder):
                pipeline = check(resolve(deepcopy(self.document), trail))
                if not pipeline.problems:
                    sized(pipeline, 0)  # raises the faults of its settings for short recordings
            problems = pipeline.problems
        except DocumentError as error:
            problems = error.problems
        except FlowbssError as error:
            problems = (Problem("", error.message, error.fix),)
        except Exception as error:  # whatever a node's own code makes of an input that it was not written for
            problems = (Problem("", f"the check failed: {type(error).__name__}: {error}", "Undo the edit."),)
        return pipeline, problems, tuple(trail.read)

    @property
    def drawable(self) -> Pipeline | None:
        return self._checked[0]

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._checked[1]

    def reads(self, path: Path) -> bool:
        """Whether it extends or nests this file, or would if that were there."""
        data = self.document.data
        named = [
            data.get("extends"),
            *(section(spec).get("graph") for spec in section(data, "nodes").values()),
        ]
        own = [self.folder / name for name in named if isinstance(name, str) and Path(name).name == path.name]
        return any(os.path.realpath(each) == os.path.realpath(path) for each in (*self._checked[2], *own))

    @property
    def pipeline(self) -> Pipeline:
        if not self.drawable:
            raise FlowbssError("the graph cannot be read.", "Mend its YAML first.")
        return self.drawable

    @property
    def specs(self) -> dict[str, Any]:
        return section(self.pipeline.document.data, "nodes")

    def spec(self, id: str) -> dict[str, Any]:
        if id not in self.specs:
            raise FlowbssError(f"the graph has no node {id}.", suggest(id, self.specs))
        return section(self.specs, id)

    def node_class(self, id: str) -> type[Node] | None:
        return node_types().get(str(section(self.specs, id).get("type")))

    def but(self, changes: Changes) -> "Variant":
        """With these values written, or deleted if they are `ABSENT`."""
        data = deepcopy(self.document.data)
        for keys, value in changes.items():
            if keys[0] == "nodes":
                _unset(data, keys[1])
            _put(data, keys, value)
        return Variant(Document(NAME, data), self.folder)

    def accepts(self, other: "Variant", id: str = "") -> bool:
        """Whether the other has no fault that this one lacks, and none at the node `id`."""
        known = {(each.node, each.message) for each in self.problems if each.node != id}
        return bool(other.drawable) and all((each.node, each.message) in known for each in other.problems)

    def trimmed(self, earlier: "Variant") -> "Variant":
        """Without whatever makes no difference, in the entries that were edited since `earlier`."""
        edited = [keys for keys, _ in differences(earlier.document.data, self.document.data)]
        result = self
        for keys in _leaves(self.document.data) if self.drawable else ():
            if any(keys[: len(each)] == each or keys == (*each[:2], "type") for each in edited):
                shorter = result.but({keys: ABSENT})
                result = shorter if shorter.drawable and shorter.meaning == self.meaning else result
        return result

    @cached_property
    def meaning(self) -> tuple[Any, ...]:
        """Equal for graphs that differ only in what they leave to defaults."""
        pipeline, faulty = self.pipeline, {each.node for each in self.problems}
        built = {
            id: (step.node.type, step.node.model_dump(), step.wires, step.previous)
            for id, step in pipeline.steps.items()
            if id not in faulty
        }
        data = pipeline.document.data
        rest = [data.get(key) or None for key in ("profile", "output", "outputs")]
        return self.specs | built, section(data, "input") if None in faulty else pipeline.input, rest

    def sockets(self, id: str) -> dict[str, Socket]:
        """By port."""
        if id == OUTPUT:
            return _results(self.pipeline.document.data, (), "")
        spec, scope = section(self.specs, id), scope_of(id)
        if is_choice(spec):
            among = {name: Socket(("nodes", id, "among", name), scope, Port()) for name in _among(spec)}
            return {DECIDER: Socket(("nodes", id, "choose"), scope, Port(kind=Choice))} | among
        node = self.node_class(id)
        ports = {"audio": Port(kind=Audio)} if is_group(spec) else node.inputs() if node else {}
        return {name: Socket(("nodes", id, "in", name), scope, port) for name, port in ports.items()}

    def socket(self, id: str, port: str) -> Socket:
        if port not in (sockets := self.sockets(id)):
            raise FlowbssError(f"{id} has no port {port}.", suggest(port, sockets))
        return sockets[port]

    def source(self, socket: Socket) -> str | None:
        """What it is wired to, as it is written or as its default would be."""
        *holder, key = socket.keys
        data = self.pipeline.document.data
        written = _among(section(data, *holder[:2])) if holder[2:] == ["among"] else section(data, *holder)
        if key in written:
            return str(written[key])
        step = self.pipeline.steps.get(holder[1]) if holder[2:] else None
        return self.name(step.wires[key], socket.scope) if step and key in step.wires else None

    def wire(self, socket: Socket) -> Wire | None:
        """The output that it takes, if that is built."""
        source = (self.source(socket) or "").removeprefix(PREVIOUS)
        id, name = located(source, socket.scope, self.pipeline.document.data)
        given = [wire for wire in self.giving(socket.port.kind) if wire.node == id]
        return next((wire for wire in given if wire.output == name), next(iter(given), None))

    def name(self, wire: Wire, scope: str) -> str:
        built = wire in INPUTS or wire.node in self.pipeline.steps
        return self.pipeline.written(wire, scope) if built else wire.node.removeprefix(f"{scope}.")

    @cached_property
    def kinds(self) -> dict[Wire, type[Signal]]:
        """Of every output that is built, in running order."""
        kinds: dict[Wire, type[Signal]] = dict.fromkeys(INPUTS, Audio)
        for step in self.pipeline.steps.values():
            fed = all(wire in kinds for wire in step.wires.values())
            kinds |= {
                w: self.pipeline.kind(w) if fed else step.node.outputs()[w.output] for w in step.outputs
            }
        return kinds

    def giving(self, kind: type[Signal]) -> list[Wire]:
        return [wire for wire, given in self.kinds.items() if issubclass(given, kind)]

    def offered(self, kind: type[Signal], id: str, scope: str) -> list[Wire]:
        """The outputs of this kind in a nested graph that do not depend on the node `id`."""
        after = {id}
        for step in self.pipeline.steps.values():
            if step.id.startswith(f"{id}.") or any(wire.node in after for wire in step.wires.values()):
                after.add(step.id)
        nest = self.pipeline.nests.get(scope)
        heard = (nest.source, nest.playback) if nest else INPUTS
        inside = f"{scope}.".lstrip(".")
        return [
            w for w in self.giving(kind) if w.node not in after and (w in heard or w.node.startswith(inside))
        ]

    def wired(self, socket: Socket, source: str | None) -> dict[Keys, Any]:
        """The changes that rewire it. A list of alternatives has to become a mapping for that."""
        if socket.keys[2:3] == ("among",) and isinstance(self.specs[socket.keys[1]]["among"], list):
            among = _among(self.specs[socket.keys[1]])
            return {(*socket.keys[:3], name): each for name, each in among.items()} | {socket.keys: source}
        return {socket.keys: source}

    def readers(self, id: str) -> Iterator[Socket]:
        """The sockets that name this node itself, or one within it, and not a nested graph that passes it on."""
        sockets = [each for user in (*self.specs, OUTPUT) for each in self.sockets(user).values()]
        for group in self.pipeline.nests:
            sockets += _results(self.specs[group], ("nodes", group), group).values()
        for socket in sockets:
            source = (self.source(socket) or "").removeprefix(PREVIOUS)
            inner = f"{socket.scope}.{source.partition('.')[0]}" in self.specs
            named = f"{socket.scope}.{source}." if inner else f"{source}."
            own = socket.keys[0] == "nodes" and f"{socket.keys[1]}.".startswith(f"{id}.")
            if named.startswith(f"{id}.") and not own:
                yield socket


def rewired(variant: Variant, id: str, port: str, source: str | None) -> Variant:
    return variant.but(variant.wired(variant.socket(id, port), source))


def sources(variant: Variant, id: str, port: str) -> list[str]:
    socket = variant.socket(id, port)
    now, kind = variant.wire(socket), socket.port.kind
    if socket.keys[2:3] == ("among",) and now:  # all alternatives are of one kind
        kind = variant.kinds[now]
    names = [
        variant.source(socket) or "" if wire == now else variant.name(wire, socket.scope)
        for wire in dict.fromkeys([*variant.offered(kind, id, socket.scope), *([now] if now else [])])
    ]
    return [name for name in names if _cures(variant, rewired(variant, id, port, name), f"{id}.{port}")]


def _cures(variant: Variant, other: Variant, port: str) -> bool:
    """A port's source fits if it brings no fault, whatever is still wrong with the node's other ports."""
    return variant.accepts(other) and not any(each.message.startswith(f"{port} ") for each in other.problems)


def retypings(variant: Variant, id: str, node: type[Node]) -> Iterator[Variant]:
    """The node as another type, in the likeliest wirings. It keeps the wires that it can, and no parameter."""
    variant.spec(id)
    old, scope = variant.sockets(id), scope_of(id)
    kept = {
        name: source
        for name, port in node.inputs().items()
        if name in old and name in section(variant.specs, id, "in") and (source := variant.source(old[name]))
        if not (wire := variant.wire(old[name])) or issubclass(variant.kinds[wire], port.kind)
    }
    heard = [wire for socket in old.values() if (wire := variant.wire(socket))]
    changes: dict[Keys, Any] = _forgotten(variant, id)
    for socket in variant.readers(id):  # one that names an output which is gone takes whichever suits
        wire = variant.wire(socket)
        named = wire and str(variant.source(socket)).endswith(f"{id.rpartition('.')[2]}.{wire.output}")
        if wire and named and wire.output not in node.outputs() and _gives(node, socket.port.kind):
            changes |= variant.wired(socket, str(variant.source(socket)).rpartition(".")[0])
    for wiring in _wirings(variant, node, kept, heard, id, scope):
        yield variant.but(changes | {("nodes", id): {"type": node.type} | ({"in": wiring} if wiring else {})})


def replacements(variant: Variant, id: str) -> list[type[Node]]:
    """By kinds alone: the types of a node's stage, and others that take its first input and give what is read of it."""
    stage = str(variant.spec(id).get("type")).partition(".")[0]
    heard = [variant.kinds[wire] for each in variant.sockets(id).values() if (wire := variant.wire(each))]
    needed = {socket.port.kind for socket in variant.readers(id) if not socket.port.optional}
    needed = needed or {kind for wire, kind in variant.kinds.items() if wire.node == id}

    def suits(node: type[Node]) -> bool:
        takes = not heard or any(issubclass(heard[0], port.kind) for port in node.inputs().values())
        return takes and all(_gives(node, kind) for kind in needed)

    return [node for type, node in node_types().items() if type.partition(".")[0] == stage or suits(node)]


def insertions(variant: Variant, node: type[Node], id: str, port: str) -> Iterator[tuple[str, Variant]]:
    """A new node in the wire to a port, or feeding a port that has none, with its id."""
    socket = variant.socket(id, port)
    source, wire, inside = variant.source(socket), variant.wire(socket), f"{socket.scope}.".lstrip(".")
    stage = node.type.partition(".")[0]
    names = (f"{stage}{number if number > 1 else ''}" for number in count(1))
    # Under a name that other ports take by default, it would feed those too.
    defaults = {
        name.partition(".")[0]
        for other in variant.specs
        for each in variant.sockets(other).values()
        if each != socket and each.scope == socket.scope
        for name in (each.port.default or "").split(" or ")
    }
    name = next(
        each for each in names if inside + each not in variant.specs and each not in (*RESERVED, *defaults)
    )
    taking = [
        key for key, each in node.inputs().items() if wire and issubclass(variant.kinds[wire], each.kind)
    ]
    if not _gives(node, socket.port.kind) or (wire and not taking):
        return
    heard = [each for other in variant.sockets(id).values() if (each := variant.wire(other))]
    through = {taking[0]: source} if taking else {}
    for wiring in _wirings(variant, node, through, heard, id, socket.scope):
        spec = {"type": node.type} | ({"in": wiring} if wiring else {})
        yield inside + name, variant.but({("nodes", inside + name): spec} | variant.wired(socket, name))


def removed(variant: Variant, id: str) -> Variant:
    """What read the node reads what fed it, if that is of the right kind. An optional port is else left open."""
    variant.spec(id)
    heard = [wire for socket in variant.sockets(id).values() if (wire := variant.wire(socket))]
    changes = _forgotten(variant, id) | {("nodes", id): None}
    for socket in variant.readers(id):
        wire = variant.wire(socket)
        fitting = [each for each in heard if issubclass(variant.kinds[each], socket.port.kind)]
        alike = [each for each in fitting if wire and variant.kinds[each] is variant.kinds[wire]]
        if fitting:
            changes |= variant.wired(socket, variant.name((alike or fitting)[0], socket.scope))
        elif socket.port.optional:
            changes |= variant.wired(socket, None)
    return variant.but(changes)


def _wirings(
    variant: Variant, node: type[Node], given: Mapping[str, Any], heard: list[Wire], id: str, scope: str
) -> Iterable[dict[str, Any]]:
    """Each open port tries its default, then what is `heard` at that place, then the latest output before it."""
    before = {step.id for step in variant.pipeline.ancestry(wire.node for wire in heard)} | {INPUT.node}
    options: dict[str, list[str | None]] = {}
    for name, port in node.inputs().items():
        if name not in given and not port.optional:
            wires = variant.offered(port.kind, id, scope)[::-1]
            wires.sort(key=lambda wire: (wire not in heard, wire.node not in before, wire == INPUTS[1]))
            names = [variant.name(wire, scope) for wire in wires]
            usual = (port.default or "").split(" or ")
            has_default = any(each.partition(".")[0] == n.partition(".")[0] for each in usual for n in names)
            options[name] = [None, *names] if has_default else [*names]
    for picks in islice(product(*options.values()), MAX_WIRINGS):
        yield {**given, **{name: pick for name, pick in zip(options, picks, strict=True) if pick}}


def _gives(node: type[Node], kind: type[Signal]) -> bool:
    outputs = node.outputs().values()
    return any(issubclass(each, kind) or (node.passes_on and issubclass(kind, each)) for each in outputs)


def _forgotten(variant: Variant, id: str) -> dict[Keys, Any]:
    """Deletes what the file says of the nodes within this one, and its settings for it on a stream."""
    return {
        (*holder, key): ABSENT
        for holder in (("nodes",), ("stream", "set"))
        for key in section(variant.document.data, *holder)
        if key.startswith(f"{id}.")
    }


def _results(holder: dict[str, Any], keys: Keys, scope: str) -> dict[str, Socket]:
    named = {
        name: Socket((*keys, "outputs", name), scope, Port(kind=WRITTEN.get(name, Signal), optional=True))
        for name in section(holder, "outputs")
    }
    return named | {"audio": Socket((*keys, "output"), scope, Port(kind=Audio))}


def _among(spec: dict[str, Any]) -> dict[str, Any]:
    among = spec.get("among")
    return {str(name): name for name in among} if isinstance(among, list) else section(among)


def _leaves(data: Mapping[str, Any]) -> Iterator[Keys]:
    """A node's type comes last, since its other keys hang on it."""
    for key in sorted(data, key=lambda key: key == "type"):
        yield from ((key, *keys) for keys in _leaves(data[key])) if section(data, key) else [(key,)]


def _put(data: dict[str, Any], keys: Keys, value: Any) -> None:
    """A mapping that this leaves empty goes too."""
    key, inner = keys[0], section(data, keys[0])
    if keys[1:]:
        _put(inner, keys[1:], value)
        value = inner or ABSENT
    if value is ABSENT:
        data.pop(key, None)
    else:
        data[key] = value


def _unset(data: dict[str, Any], id: str) -> None:
    """A nested graph's `set` has the last word, so what it says of this node moves to the node's own entry."""
    group = id
    while group := scope_of(group):
        settings, own = dict(dotted(section(data, "nodes", group, "set"))), id.removeprefix(f"{group}.")
        if moving := [key for key in settings if f"{key}.".startswith(f"{own}.")]:
            for key in moving:
                _put(data, ("nodes", id, *key.removeprefix(own).split(".")[1:]), settings.pop(key))
            _put(data, ("nodes", group, "set"), settings or ABSENT)
