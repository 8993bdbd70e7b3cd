"""A graph as the text that is being edited, and the history of its edits."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import documents
from ..api.graph import Graph
from ..confinement import confined
from ..errors import DocumentError, FlowbssError, Problem, suggest
from ..graph.merging import section
from ..node import Node, node_types
from . import edits
from .edits import NAME, OUTPUT, Variant
from .parameters import Parameter, keys_of, parameters
from .splicing import flow, rewritten

__all__ = ["OUTPUT", "Draft", "Fault", "History", "Parameter"]

MAX_UNDO = 200  # edits
PLACE = re.compile(rf"{re.escape(NAME)}:(\d+):(\d+)")


@dataclass(frozen=True)
class Fault:
    """Lines and columns count from 1. `place` is where it really lies, if that is in another file."""

    line: int
    column: int
    message: str
    fix: str = ""
    node: str | None = None
    place: str = ""


@dataclass(frozen=True)
class Draft:
    """The text of a graph file in `folder`. An edit gives a new draft, and writes only what makes a difference.

    The queries offer what fits. An edit that they do not offer is still made if it can be, and shows as faults.
    """

    text: str
    folder: Path

    @classmethod
    def start(cls, graph: str | Path, folder: Path) -> "Draft":
        """A variant of a graph. A file in the folder itself opens as its own text, so it can be saved in place."""
        folder = folder.resolve()
        with confined(folder):
            path = documents.locate(graph, "graphs", folder)
            if str(graph) not in documents.bundled("graphs"):
                if (home := path.parent.resolve()) == folder:
                    return cls(_decoded(path), folder)
                graph = (home.relative_to(folder) if home.is_relative_to(folder) else home) / path.name
        return cls(f"version: 1\nextends: {flow(Path(graph).as_posix())}\n", folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return Draft, (self.text, self.folder)  # without what it has cached

    @cached_property
    def _parsed(self) -> Variant | tuple[Problem, ...]:
        try:
            if len(self.text.encode(errors="replace")) > documents.MAX_BYTES:
                raise FlowbssError(
                    f"the text is larger than {documents.MAX_BYTES // 1024} kB.", "Shorten it."
                )
            document = documents.parse(self.text, NAME)
            if not isinstance(document.data, dict):
                raise FlowbssError("the text holds no `key: value` pairs.", "Start it with `version: 1`.")
        except DocumentError as error:
            return error.problems
        except FlowbssError as error:
            place = found[0] if (found := PLACE.match(error.message)) else ""
            return (Problem(place, error.message.removeprefix(f"{place}: "), error.fix),)
        return Variant(document, self.folder)

    @property
    def _variant(self) -> Variant:
        if not isinstance(self._parsed, Variant):
            raise FlowbssError("the graph cannot be read.", "Mend its YAML first.")
        return self._parsed

    @cached_property
    def graph(self) -> Graph | None:
        """It may have faults. None if the text, or a graph that it names, cannot be read."""
        if not (isinstance(self._parsed, Variant) and (pipeline := self._parsed.drawable)):
            return None
        problems = self._parsed.problems
        return Graph.of(pipeline if problems == pipeline.problems else replace(pipeline, problems=problems))

    @cached_property
    def faults(self) -> list[Fault]:
        problems = self._parsed.problems if isinstance(self._parsed, Variant) else self._parsed
        return sorted(map(self._fault, problems), key=lambda fault: (fault.line, fault.column))

    def _fault(self, problem: Problem) -> Fault:
        own = PLACE.fullmatch(problem.place)
        found = own or PLACE.fullmatch(self._nearest(problem))
        line, column = map(int, found.groups()) if found else (1, 1)
        elsewhere = "" if own else problem.place.removeprefix(f"{self.folder}/")
        return Fault(line, column, problem.message, problem.fix, problem.node, elsewhere)

    def _nearest(self, problem: Problem) -> str:
        """For a fault in another file: the entry of its node, of one that it names, or of the last one upstream."""
        if not isinstance(variant := self._parsed, Variant):
            return ""
        ids = [problem.node] if problem.node else []
        ids += re.findall(r"\w+(?:[.-]\w+)*", problem.message)
        if problem.node and variant.drawable:
            ids += [step.id for step in reversed(variant.drawable.ancestry([problem.node]))]
        ids += [id.rsplit(".", depth)[0] for id in ids for depth in range(1, id.count(".") + 1)]
        tried = [*(("nodes", id) for id in ids), ("input",), ("nodes",)] if problem.node else []
        places = variant.document.places
        return next((places[keys] for keys in (*tried, ("extends",)) if keys in places), "")

    def text_for(self, path: Path) -> str:
        """What to save under this path, which cannot be a file that the draft is built on."""
        if isinstance(self._parsed, Variant) and self._parsed.reads(path):
            raise FlowbssError(
                f"this graph is built on {path.name}, so it cannot replace it.", "Choose another name."
            )
        return self.text

    def with_text(self, text: str) -> "Draft":
        return self if text == self.text else Draft(text, self.folder)

    def _edited(self, variant: Variant) -> "Draft":
        old, new = self._variant.document.data, variant.trimmed(self._variant).document.data
        return self.with_text(rewritten(self.text, old, new))

    def set(self, id: str, parameter: str, value: Any) -> "Draft":
        """`id` may be `input`. Text is read as YAML, and None leaves the parameter to its type's default."""
        keys = keys_of(id, parameter)
        if keys[0] == "nodes":
            self._variant.spec(id)
        if isinstance(value, str):
            value = value.strip()
            with suppress(FlowbssError):
                typed = documents.parse(value, NAME).data
                value = value if isinstance(typed, str) else typed
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        if isinstance(value, dict):  # mappings merge, so the keys that it lacks have to be removed
            merged = self._variant.but({keys: value}).pipeline.document.data
            value = dict.fromkeys(section(merged, *keys)) | value
        return self._edited(self._variant.but({keys: list(value) if isinstance(value, tuple) else value}))

    def retype(self, id: str, type: str) -> "Draft":
        """Its parameters start afresh, and its new ports are wired."""
        node, variant = _node_class(type), self._variant
        if variant.spec(id).get("type") == type:
            return self
        tried = list(edits.retypings(variant, id, node)) or [variant.but({("nodes", id): {"type": type}})]
        return self._edited(next((each for each in tried if variant.accepts(each, id)), tried[0]))

    def insert(self, type: str, before: tuple[str, str]) -> "Draft":
        """A new node, named after its stage, in the wire to a node's port or to `(OUTPUT, "audio")`."""
        tried = list(edits.insertions(self._variant, _node_class(type), *before))
        if not tried:
            raise FlowbssError(f"{type} does not fit before {'.'.join(before)}.", "Choose another type.")
        return self._edited(next((each for _, each in tried if self._variant.accepts(each)), tried[0][1]))

    def remove(self, id: str) -> "Draft":
        return self._edited(edits.removed(self._variant, id))

    def rewire(self, id: str, port: str, source: str | None) -> "Draft":
        """None leaves the port to its default."""
        return self._edited(edits.rewired(self._variant, id, port, source))

    def parameters(self, id: str) -> list[Parameter]:
        return parameters(self._variant, id) if self.graph else []

    def ports(self, id: str) -> dict[str, str | None]:
        """What each port is wired to, as `sources_for` names it. A choice's ports are its alternatives."""
        sockets = self._variant.sockets(id) if self.graph else {}
        return {port: self._variant.source(socket) for port, socket in sockets.items()}

    def removable(self, id: str) -> bool:
        """Whether the wires would heal."""
        return self._has(id) and self._variant.accepts(edits.removed(self._variant, id))

    def types_for(self, id: str) -> list[str]:
        """Its own type and those that fit in its place, with those of its stage first."""
        if not (self._has(id) and "type" in self._variant.spec(id)):
            return []
        variant, own = self._variant, str(self._variant.spec(id)["type"])
        fitting = [
            node.type
            for node in edits.replacements(variant, id)
            if node.type == own
            or any(variant.accepts(each, id) for each in edits.retypings(variant, id, node))
        ]
        return sorted(fitting, key=lambda type: type.partition(".")[0] != own.partition(".")[0])

    def insertable(self, id: str, port: str) -> list[str]:
        nodes: Iterable[type[Node]] = node_types().values() if port in self.ports(id) else ()
        return [
            node.type
            for node in nodes
            if any(self._variant.accepts(each) for _, each in edits.insertions(self._variant, node, id, port))
        ]

    def sources_for(self, id: str, port: str) -> list[str]:
        return edits.sources(self._variant, id, port) if port in self.ports(id) else []

    def _has(self, id: str) -> bool:
        return self.graph is not None and id in self._variant.specs


def _node_class(name: str) -> type[Node]:
    if name not in (known := node_types()):
        raise FlowbssError(f"{name} is not a node type.", suggest(name, known))
    return known[name]


def _decoded(path: Path) -> str:
    content = documents.read_bytes(path)
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise FlowbssError(f"{path.name} is not YAML text in UTF-8.", "Save it as UTF-8.") from None
    return text.replace("\r\n", "\n")


@dataclass
class History:
    """`past` ends with the draft before this one, and `future` with the one after it."""

    now: Draft
    past: list[Draft] = field(default_factory=list)
    future: list[Draft] = field(default_factory=list)

    @property
    def can_undo(self) -> bool:
        return bool(self.past)

    @property
    def can_redo(self) -> bool:
        return bool(self.future)

    def push(self, draft: Draft) -> Draft:
        if draft != self.now:
            self.past, self.now, self.future = [*self.past, self.now][-MAX_UNDO:], draft, []
        return self.now

    def undo(self) -> Draft:
        return self._step(self.past, self.future)

    def redo(self) -> Draft:
        return self._step(self.future, self.past)

    def _step(self, source: list[Draft], target: list[Draft]) -> Draft:
        if source:
            target.append(self.now)
            self.now = source.pop()
        return self.now
