"""Checking a graph document: its keys, parameters and wiring. All faults are collected, none raised."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from ..arrays import Array, load_array
from ..cost.profile import Profile, load_profile
from ..documents import Document, Keys
from ..errors import DocumentError, FlowbssError, suggest
from ..files import natural_order
from ..node import Node, node_types
from ..registry import node_type
from ..signals import Audio, Signal, Turns
from .branches import relevant
from .format import (
    NODE_ID,
    RESERVED,
    Choosing,
    GraphFile,
    Group,
    Input,
    Streaming,
    is_choice,
    is_group,
)
from .merging import merge, section
from .nesting import scope_of
from .pipeline import INPUT, PLAYBACK, Nest, Pipeline, Step, Wire
from .plan import Plan, plan
from .read import override
from .reuse import ask, once
from .switch import DECIDER, switch_among
from .wiring import Wiring

M = TypeVar("M", bound=BaseModel)
WRITTEN: dict[str, type[Signal]] = {"turns": Turns, "background": Audio, "all_mics": Audio}  # by a run


def check(document: Document, unsuited: frozenset[tuple[str, str]] = frozenset()) -> Pipeline:
    """The document as a pipeline, whose `problems` list all that is wrong with it.

    The ports in `unsuited` take their last default, since the first did not pass the plan.
    """
    checker = _Checker(document, unsuited)
    data = document.data
    file = checker.build(GraphFile, data, ())
    source = checker.build(Input, data.get("input", {}), ("input",)) or Input()
    array = checker.load(Array, load_array, source.array, ("input", "array"))
    profile = checker.load(Profile, load_profile, data.get("profile", "arm-1ghz"), ("profile",))
    stream = checker.build(Streaming, data.get("stream", {}), ("stream",)) or Streaming()
    sound = not any(problem.node is None for problem in checker.problems)
    steps = checker.steps()
    outputs = checker.results(data, ()) if checker.specs == data.get("nodes") else {}
    pipeline = Pipeline(
        document,
        source,
        array,
        profile or load_profile("arm-1ghz"),
        steps,
        outputs.pop("", INPUT),
        stream,
        outputs=outputs,
        nests=checker.nests(),
        short=tuple(file.short) if file else (),
    )
    planned = plan(pipeline) if sound else Plan({}, ())
    blamed = {problem.message.partition(" ")[0] for problem in planned.problems}
    if again := {(id, port) for id, port in checker.undecided if f"{id}.{port}" in blamed}:
        return check(document, unsuited | again)
    problems = [*checker.problems, *(planned.problems if checker.problems else relevant(pipeline, planned))]
    found = sorted(dict.fromkeys(problems), key=lambda problem: natural_order(problem.place))
    steps = {id: _suited(step, planned) for id, step in steps.items()}
    return replace(pipeline, steps=steps, problems=tuple(found))


def _suited(step: Step, planned: Plan) -> Step:
    """A node whose work depends on facts, which values do not carry, learns them through a method `suited`."""
    if hasattr(step.node, "suited") and step.outputs[0] in planned.shapes:
        return replace(step, node=ask(step.node.suited, planned.arguments(step)))
    return step


def sized(pipeline: Pipeline, seconds: float) -> Pipeline:
    """With the settings that `short` gives a recording of this length."""
    applying = tuple(seconds < each.below for each in pipeline.short)
    return _sized(pipeline, applying) if any(applying) else pipeline


@lru_cache(maxsize=16)
def _sized(pipeline: Pipeline, applying: tuple[bool, ...]) -> Pipeline:
    document = merge(pipeline.document, Document(pipeline.document.name, {"short": None}))
    for each in compress(pipeline.short, applying):
        document = override(document, each.set, pipeline.document.place("short"))
    if (result := check(document)).problems:
        raise DocumentError(result.problems)
    return result


class _Checker(Wiring):
    def build(self, model: type[M], data: Any, keys: Keys) -> M | None:
        try:
            return once(lambda: model.model_validate(data), (model, keys, repr(data)))
        except ValidationError as error:
            node = str(keys[1]) if keys[:1] == ("nodes",) else None
            self.problems += [replace(each, node=node) for each in self.document.problems(error, model, keys)]
            return None

    def load(self, model: type[M], by_name: Callable[[str], M], value: Any, keys: Keys) -> M | None:
        """An array or a profile, named or written in place."""
        try:
            if isinstance(value, dict):
                return self.build(model, value, keys)
            return once(lambda: by_name(value), (model, value)) if isinstance(value, str) else None
        except DocumentError as error:
            self.problems += error.problems
        except FlowbssError as error:
            self.fault(keys, error.message, error.fix)
        return None

    def steps(self) -> dict[str, Step]:
        for id, spec in self.specs.items():
            if isinstance(spec, dict) and (found := self.class_of(id, spec)):
                self.classes[id] = found
        wiring, order = self.wired()
        steps: dict[str, Step] = {}
        for id in order:
            miswired = id in self.cut_off or any(problem.node == id for problem in self.problems)
            if (node := self.node(id)) and not miswired:
                parts = node, wiring[id], self.previous[id]
                step = self.placed(once(partial(Step, id, *parts), ("step", id), parts), steps)
                steps |= {id: step} if step else {}
        for id, step in steps.items():
            if (kept := {port: w for port, w in step.previous.items() if w.node in steps}) != step.previous:
                steps[id] = replace(step, previous=kept)
        return steps

    def wired(self) -> tuple[dict[str, dict[str, Wire]], list[str]]:
        """Each node's wires, and the running order. Graphs that differ only in parameters share them, if sound."""

        def anew() -> tuple["_Checker", dict[str, dict[str, Wire]], list[str]]:
            wiring = {id: self.wiring(id) for id in self.classes}
            return self, wiring, self.order(wiring)

        layout = {
            id: spec.get("in", {}) if id in self.classes and id not in self.written else spec
            for id, spec in self.specs.items()
        }
        question = repr((layout, self.document.data.get("output"), list(self.classes))), self.unsuited
        first, wiring, order = once(anew, question, self.classes.values())
        if first is not self and first.problems:  # they name places in another document
            first, wiring, order = anew()
        self.previous, self.undecided, self.cut_off = first.previous, first.undecided, first.cut_off
        return wiring, order

    def class_of(self, id: str, spec: dict[str, Any]) -> type[Node] | None:
        keys, words = ("nodes", id), id.split(".")
        holder = self.specs.get(scope_of(id))
        if (
            not all(re.fullmatch(NODE_ID, word) for word in words)
            or id in RESERVED
            or (holder and not is_group(holder))
        ):
            fix = f"Use letters, digits, - and _, and none of {', '.join(RESERVED)}."
            self.fault(keys, f"{id} cannot be a node's id.", fix)
        elif is_group(spec):
            self.build(Group, spec, keys)
        elif is_choice(spec):
            return self.switch(id, spec)
        elif known := node_type(str(spec.get("type"))):
            return cast(type[Node], known)
        elif "type" in spec:
            fix = f"{suggest(str(spec['type']), node_types())} For a node of your own, pass its file with --nodes."
            self.fault((*keys, "type"), f"{spec['type']} is not a node type.", fix)
        else:
            fix = "Add one, or correct the id if you meant a node of the graph that this one extends."
            self.fault(keys, f"{id} has no type.", fix)
        return None

    def switch(self, id: str, spec: dict[str, Any]) -> type[Node] | None:
        """A choice is a node with a port for the deciding node, and one for each alternative."""
        if not (choice := self.build(Choosing, spec, ("nodes", id))):
            return None
        among = choice.among if isinstance(choice.among, dict) else {name: name for name in choice.among}
        if DECIDER in among:
            self.fault(
                ("nodes", id, "among"), f"{DECIDER} cannot be an alternative's name.", "Choose another."
            )
            return None
        self.written[id] = {DECIDER: choice.choose} | among
        return switch_among(tuple(among))

    def node(self, id: str) -> Node | None:
        """Defaults stand in for faulty parameters, so that faults further on are found too."""
        wiring = ("choose", "among") if id in self.written else ("type", "in")
        parameters = {key: value for key, value in self.specs[id].items() if key not in wiring}
        if node := self.build(self.classes[id], parameters, ("nodes", id)):
            return node
        try:
            return self.classes[id].model_validate({})
        except ValidationError:
            return None

    def results(self, holder: dict[str, Any], keys: Keys) -> dict[str, Wire]:
        """The named outputs of the graph, or of a nested one, and its main one under ""."""
        scope = str(keys[1]) if keys else ""
        found = {
            name: self.wire(str(source), WRITTEN.get(name, Signal), (*keys, "outputs", name), scope)
            for name, source in section(holder, "outputs").items()
        }
        if "output" in holder:
            found[""] = self.wire(str(holder["output"]), Audio, (*keys, "output"), scope)
        return {name: wire for name, wire in found.items() if wire}

    def nests(self) -> dict[str, Nest]:
        nests = {}
        for id, spec in self.specs.items():
            if is_group(spec):
                source, playback = (
                    self.wire(
                        str(section(spec, "in").get(usual.output, ".".join(usual))),
                        Audio,
                        ("nodes", id, "in", usual.output),
                        scope_of(id),
                    )
                    or usual
                    for usual in (INPUT, PLAYBACK)
                )
                nests[id] = Nest(
                    str(spec.get("name", "")), source, self.results(spec, ("nodes", id)), playback
                )
        return nests
