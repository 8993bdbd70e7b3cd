"""Checking a graph's wires: what each names, whether its kind fits, and the order that they give."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..documents import Document, Keys
from ..errors import Problem, suggest
from ..node import FrameNode, Node, Port
from ..registry import registered
from ..signals import Audio, Signal, Spectra, Spectral
from .format import MAX_NODES
from .merging import section
from .nesting import located, scope_of
from .pipeline import INPUT, INPUTS, PREVIOUS, Step, Wire
from .switch import DECIDER


class Wiring:
    def __init__(self, document: Document, unsuited: frozenset[tuple[str, str]]) -> None:
        self.document, self.unsuited = document, unsuited
        self.undecided: set[tuple[str, str]] = set()  # ports that have another default to try
        self.problems: list[Problem] = []
        nodes = section(document.data, "nodes")
        self.specs: dict[str, Any] = nodes if len(nodes) <= MAX_NODES else {}
        self.classes: dict[str, type[Node]] = {}
        self.written: dict[str, dict[str, str]] = {}  # the ports of each choice
        self.previous: dict[str, dict[str, Wire]] = defaultdict(dict)
        self.cut_off: set[str] = set()  # nodes that cannot be planned, since what feeds them has no class
        self._outputs: dict[str, Mapping[str, type[Signal]]] = {
            INPUT.node: {wire.output: Audio for wire in INPUTS}
        }

    def fault(self, keys: Keys, message: str, fix: str = "") -> None:
        node = str(keys[1]) if keys[:1] == ("nodes",) else None
        self.problems.append(Problem(self.document.place(*keys), message, fix, node))

    def outputs(self, id: str) -> Mapping[str, type[Signal]]:
        """A node that passes a value on gives the kind of what it takes, and a choice what all its alternatives are."""
        if id in self._outputs:
            return self._outputs[id]
        node = self.classes[id]
        outputs = self._outputs[id] = dict(node.outputs())
        first, written = next(iter(outputs)), section(self.specs[id], "in")
        passed = [written[node.passes_on]] if node.passes_on in written else []
        kinds = []
        for source in [s for port, s in self.written.get(id, {}).items() if port != DECIDER] or passed:
            maker, name = located(str(source), scope_of(id), self.document.data)
            given = self.outputs(maker) if maker == INPUT.node or maker in self.classes else {}
            kinds += [
                k for n, k in given.items() if name in ("", n, k.kind()) and issubclass(k, outputs[first])
            ][:1]
        if kinds:
            outputs[first] = next(
                base for base in kinds[0].__mro__ if all(issubclass(k, base) for k in kinds)
            )
        if id in self.written and len(kinds) > 1 and outputs[first] in (Signal, Spectral):
            given_kinds = " and ".join(dict.fromkeys(kind.kind() for kind in kinds))
            self.fault(("nodes", id, "among"), f"{id} chooses among {given_kinds}.", "Give it one kind.")
            outputs[first] = kinds[0]
        return outputs

    def offer(self, kind: type[Signal], but: str = "") -> str:
        scope = f"{scope_of(but)}.".lstrip(".")
        ids = ["input", *(id for id in self.classes if id != but and id.startswith(scope))]
        fitting = [id for id in ids if any(issubclass(given, kind) for given in self.outputs(id).values())]
        names = [id.removeprefix(scope) for id in fitting]
        return f"Wire it to {' or '.join(names)}." if names else f"Add a node that gives {kind.kind()}."

    def default(self, id: str, name: str, port: Port) -> str | None:
        """Of a default such as `subspace or excerpt`, the first that the node's own graph has and that suits."""
        choices, scope = port.default.split(" or ") if port.default else [], f"{scope_of(id)}.".lstrip(".")
        there = [
            each
            for each in choices
            if each.partition(".")[0] == INPUT.node or scope + each.partition(".")[0] in self.specs
        ]
        if (id, name) in self.unsuited:
            return there[-1]
        if len(there) > 1:
            self.undecided.add((id, name))
        return next(iter(there if there or port.optional else choices), None)

    def withheld(self, source: str, kind: type[Signal], scope: str) -> bool:
        """Whether it asks a node for a by-product that only other types of its stage give, as after a swap."""
        id, name = located(source, scope, self.document.data)
        if id not in self.classes or name != kind.kind() or name in self.outputs(id):
            return False
        stage = self.classes[id].type.partition(".")[0]
        return any(name in node.outputs() for node in registered(f"{stage}.").values())

    def wiring(self, id: str) -> dict[str, Wire]:
        ports, written = self.classes[id].inputs(), self.written.get(id) or self.specs[id].get("in", {})
        if not isinstance(written, dict):
            fix = f"Write it like `in: {{{next(iter(ports), 'port')}: node}}`."
            self.fault(("nodes", id, "in"), f"{id}.in should map ports to nodes.", fix)
            return {}
        renamed = getattr(self.classes[id], "former_ports", {})  # as stored graphs call them
        written = written | {renamed[name]: written[name] for name in renamed if name in written}
        for name in [name for name in written if name not in ports and name not in renamed]:
            self.fault(("nodes", id, "in", name), f"{id} has no port {name}.", suggest(name, ports))
        wires, scope = {}, scope_of(id)
        self.outputs(id)  # finds a choice among several kinds
        for name, port in ports.items():
            keys = ("nodes", id, "among" if id in self.written and name != DECIDER else "in", name)
            source = written[name] if name in written else self.default(id, name, port)
            if port.optional and self.withheld(str(source), port.kind, scope):
                continue
            if source is None and not port.optional:
                self.fault(keys, f"{id}.{name} is not wired.", self.offer(port.kind, id))
            elif str(source).startswith(PREVIOUS):
                wire = self.wire(str(source).removeprefix(PREVIOUS).strip(), port.kind, keys, scope)
                if wire and (
                    not port.optional or wire in INPUTS or issubclass(self.classes[wire.node], FrameNode)
                ):
                    message = f"{id}.{name} cannot take a previous output: there is none in the first pass, nor of a frame node."
                    self.fault(keys, message, "Wire a learning node to a port whose default is None.")
                elif wire:
                    self.previous[id][name] = wire
            elif source is not None and (wire := self.wire(str(source), port.kind, keys, scope)):
                wires[name] = wire
        return wires

    def wire(self, source: str, kind: type[Signal], keys: Keys, scope: str) -> Wire | None:
        """The output that `node` or `node.output` means for a port of this kind, inside a nested graph."""
        user = str(keys[1]) if keys[0] == "nodes" else ""
        port = f"{user}.{keys[-1]}" if user else ".".join(map(str, keys))
        id, name = located(source, scope, self.document.data)
        if id != INPUT.node and id not in self.specs:
            near = suggest(id, ["input", *(each.removeprefix(f"{scope}.") for each in self.specs)])
            fix = near if near.startswith("Did") else self.offer(kind, user)
            self.fault(keys, f"{port} is wired to {id}, but there is no such node.", fix)
        elif id == INPUT.node or id in self.classes:
            outputs = self.outputs(id)
            if name == kind.kind() and name not in outputs:  # tracks, for instance, are demixing too
                name = next((each for each in outputs if issubclass(outputs[each], kind)), name)
            if name and name not in outputs:
                self.fault(
                    keys, f"{port} is wired to {source}, but {id} has no {name}.", suggest(name, outputs)
                )
                return None
            for each in [name] if name else outputs:
                if issubclass(outputs[each], kind):
                    return Wire(id, each)
            given = outputs[name or next(iter(outputs))].kind()
            self.fault(
                keys, f"{port} needs {kind.kind()}, but {source} gives {given}.", self.offer(kind, user)
            )
        else:
            self.cut_off.add(user)
        return None

    def placed(self, step: Step, earlier: Mapping[str, Step]) -> Step | None:
        """The step, marked if it runs within a pass. None if it needs a stream and is given an excerpt."""
        learned = {
            port: earlier[w.node]
            for port, w in step.needs.items()
            if w.node in earlier and earlier[w.node].learns
        }
        if step.id in self.written:
            return replace(step, in_pass=bool(learned.keys() - {DECIDER}))
        for port, source in learned.items():
            kind = step.node.inputs()[port].kind
            if issubclass(kind, Audio) or (issubclass(kind, Spectra) and source.in_pass):
                return replace(step, in_pass=not step.node.finishing)
            if issubclass(kind, Spectra) and not step.learns:
                message = f"{step.id}.{port} needs the whole stream, but {source.id} is a learning node."
                self.fault(
                    ("nodes", step.id, "in", port), message, "Wire it to a frame node, such as stft or apply."
                )
                return None
        return step

    def order(self, wiring: dict[str, dict[str, Wire]]) -> list[str]:
        """Each node after its inputs, and otherwise as the file lists them."""
        done: dict[str, None] = {}
        for first in wiring:
            path = {} if first in done else {first: iter(wiring[first].items())}
            while path:
                id = next(reversed(path))
                port, wire = next(path[id], (None, INPUT))
                if port is None:
                    done[path.popitem()[0]] = None
                elif wire.node in path:
                    cycle = " -> ".join((wire.node, *reversed([*path][[*path].index(wire.node) :])))
                    fix = (
                        "Rewire one of them: a graph flows one way, unless a port takes a `previous` output."
                    )
                    self.fault(("nodes", id, "in", port), f"the nodes form a cycle: {cycle}.", fix)
                elif wire not in INPUTS and wire.node not in done:
                    path[wire.node] = iter(wiring[wire.node].items())
        return list(done)
