"""The graph's part: which node is called when, and what is handed from the audio task to a pass and back.

For each hop, `flow` runs the frame nodes and the folds. When a pass is due, `hand_over` runs the `learn` of the
nodes that fold, since it shares their state. `learn_pass` runs the rest, and may be interrupted. `adopt` then copies
its results to where the frame nodes read them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ..errors import FlowbssError
from ..graph.execute import Execution
from ..graph.pipeline import Pipeline, Step, Wire
from ..node import StateNode, named
from ..signals import Audio, Signal, Speaking
from ..stream.runner import StreamRunner
from . import scalars
from .arrays import Array, Recipe, as_array, copied, each, everywhere, whole
from .calls import Calls
from .code import TOKEN, Block, Line, Overwritten, Refusal, Variable, writer
from .elementwise import finite
from .indexing import view
from .scalars import Number, Scalar
from .state import kept
from .values import Maybe, certain, fill, mapped, read_only, room_for, settled

LOUDEST = 1000.0  # times full scale: input is held to this, so that no power of it leaves a float's range


@dataclass(frozen=True)
class Site:
    """Where a node's call has just returned `result`."""

    node: str
    line: Line
    result: Any


class Driver(Execution):
    def __init__(self, runner: StreamRunner, calls: Calls, name: str) -> None:
        super().__init__(runner.talkers, True)
        self.runner, self.calls, self.macros = runner, calls, name.upper()
        self.sites: list[Site] = []
        self.speaking = speaking_of(runner.pipeline)
        self.steps = runner.pipeline.ancestry(w.node for w in (runner.pipeline.output, self.speaking) if w)
        self.ids, self.tried = [step.id for step in self.steps], set[tuple[str, str]]()
        self.learners = [step for step in self.steps if step.learns]
        read = [w for s in self.steps for port, w in s.wires.items() if not s.learns or port in s.folds]
        self.applied = [w for w in dict.fromkeys(read) if any(w in s.outputs for s in self.learners)]
        self.lasting: dict[Wire, Maybe] = {}
        self.folded: set[Variable] = set()
        self.suffix = ""
        self.channels = len(runner.live) + runner.context.playback
        self.input = writer().variable("float", (runner.hop * self.channels,), "in", home="parameter")
        self.active = writer().variable("int", (runner.talkers,), "active", home="parameter")
        self.azimuth = writer().variable("float", (runner.talkers,), "azimuth", home="parameter")
        self.output = writer().variable("float", (runner.hop * runner.talkers,), "out", home="parameter")

    def build(self) -> dict[str, Block]:
        """A first round finds the form of all that is learned. Only then can room be made for it."""
        w, blocks = writer(), {name: Block() for name in ("flow", "hand_over", "learn_pass", "adopt")}
        with w.inside(Block()):
            self._hop()
            made = self._pass(Block(), Block())
        earlier = [wire for step in self.steps for wire in step.previous.values()]
        for wire in dict.fromkeys([*self.applied, *earlier]):
            if made.get(wire) is not None:
                w.node = wire.node
                self.lasting[wire] = room_for([None, made[wire]], f"{wire.node}_{wire.output}", lasting=True)
                with w.inside(w.init):
                    fill(self.lasting[wire], None)
        self.sites = []
        with w.inside(blocks["flow"]):
            self._hop()
        made = self._pass(blocks["hand_over"], blocks["learn_pass"])
        for wire, room in self.lasting.items():
            with w.inside(blocks["adopt"]), w.inside(w.add(_when(_present(made[wire])))):
                self._blaming(self.runner.pipeline.steps[wire.node], fill, room, certain(made[wire]))
        return blocks

    def _hop(self) -> None:
        w, runner = writer(), self.runner
        w.node = "input"
        samples, microphones = _interleaved(self.input, self.channels, runner.hop), len(runner.live)

        def channels(rows: slice, name: str) -> Any:
            return read_only(settled(each(_tamed, view(samples, rows)), name), "its input")

        heard = channels(slice(microphones), "input")
        played = channels(slice(microphones, None), "playback") if runner.context.playback else None
        audio = Audio(runner.context, heard, tuple(range(microphones)), final=False, played=played)
        later = set(self.applied)
        for step in self.steps:
            if not step.learns and later.intersection(step.wires.values()):
                later.update(step.outputs)
        waiting = [
            s
            for s in self.steps
            if later.intersection(w for p, w in s.wires.items() if not s.learns or p in s.folds)
        ]
        self.trace.values = {}
        self.advance([step for step in self.steps if step not in waiting], audio, learn=False)
        rooms = {wire: room for wire, room in self.lasting.items() if wire in self.applied}
        learned = reduce(_both, (room.present for room in rooms.values()), len(rooms) == len(self.applied))
        early, branch = self.trace.values, _when(learned)
        paths = [({wire: read_only(room.value, "its input") for wire, room in rooms.items()}, branch, "")]
        if learned is False:
            paths = [({}, branch, "_unlearned")]
        elif learned is not True:
            branch.otherwise = Block()
            paths.append(({}, branch.otherwise, "_unlearned"))
        w.add(branch)
        for values, block, self.suffix in paths:
            with w.inside(block):
                self.trace.values = early | values
                self.advance(waiting, audio, learn=False)
                self._put_out(self.trace.values[runner.pipeline.output])
                if self.speaking in self.trace.values:
                    self._tell(self.trace.values[self.speaking])
        self.suffix = ""

    def _tell(self, speaking: Any) -> None:
        """The newest frame's activity and direction stay in the state, until a hop brings another."""
        (outputs, frames), talkers = speaking.active.shape, self.runner.talkers
        if not scalars.same(outputs, talkers):
            message = (
                f"{self.runner.pipeline.name} does not say who speaks for each of its {talkers} outputs."
            )
            raise FlowbssError(message, "Give outputs.speaking a row for each, or remove it.")
        with scalars.counting(0, frames, hint="n") as n, everywhere([talkers], "i") as [i]:
            whole(self.active, [talkers], "int").put(
                [i], scalars.cast(as_array(speaking.active).at([i, n]), "bool")
            )
            whole(self.azimuth, [talkers], "float").put([i], as_array(speaking.azimuth).at([i, n]))

    def _put_out(self, audio: Any) -> None:
        """The first hops may be short, while a node holds back its padding. Zeros go before them."""
        (talkers, count), hop = audio.data.shape, self.runner.hop
        if scalars.span(count)[1] > hop or not scalars.same(talkers, self.runner.talkers):
            message = f"{self.runner.pipeline.name} does not give {hop} samples of {self.runner.talkers} talkers for each hop."
            raise FlowbssError(
                message, "To export it, let every STFT that is turned back into sound have the least hop."
            )
        out, silent = _interleaved(self.output, talkers, hop), scalars.held(hop - count, "silent")
        with everywhere([talkers], "i") as [i]:
            if not scalars.same(silent, 0):
                with scalars.counting(0, silent, hint="n") as n:
                    out.put([i, n], 0.0)
            with scalars.counting(0, count, hint="n") as n:
                out.put([i, n + silent], audio.data.at([i, n]))

    def _pass(self, hand_over: Block, rest: Block) -> dict[Wire, Any]:
        w, made = writer(), dict[Wire, Any]()
        early = {step.id for step in self.learners if step.folds}
        for step in reversed(self.learners):
            if step.id in early:
                early.update(wire.node for port, wire in step.wires.items() if port not in step.folds)
        with w.inside(hand_over):
            self._learning([step for step in self.learners if step.id in early], made)
            for wire, value in made.items():  # the next hop's fold must not change what the pass reads
                with w.inside(w.add(_when(_present(value)))):
                    made[wire] = mapped(
                        lambda x, name: (
                            copied(x, name) if isinstance(x, Array) and x.source in self.folded else x
                        ),
                        value,
                    )
        with w.inside(rest):
            self._learning([step for step in self.learners if step.id not in early], made)
        return made

    def _learning(self, steps: Iterable[Step], made: dict[Wire, Any]) -> None:
        w, last = writer(), None
        for step in steps:
            inputs = {port: made.get(wire) for port, wire in step.wires.items() if port not in step.folds}
            needs = list({scalars.text(x): x for x in map(_present, inputs.values())}.values())
            if (ready := reduce(_both, needs, True)) is False:
                continue
            ports = dict.fromkeys(step.node.inputs()) | {
                port: certain(value) for port, value in inputs.items()
            }
            ports |= {
                port: read_only(self.lasting.get(wire), "its input") for port, wire in step.previous.items()
            }
            last = last if last and last.head == _when(ready).head else w.add(_when(ready))
            with w.inside(last):
                if isinstance(step.node, StateNode):
                    found = self.call(step, step.node.learn, ports, self._state(step))
                else:
                    found = self.call(step, step.node.run, ports)
            if found is not None:
                ready = settled(_both(ready, _present(found)), "ready")
                for wire, value in step.scatter(certain(found)).items():
                    if value is not None:
                        made[wire] = Maybe(settled(_both(ready, _present(value)), "ready"), certain(value))

    def _state(self, step: Step) -> Any:
        if step.id not in self.states:
            writer().node = step.id
            self.states[step.id] = self._blaming(step, kept, super()._state(step))
        return self.states[step.id]

    def _record(self, step: Step, ports: dict[str, Any], result: Any) -> dict[Wire, Signal]:
        return step.scatter(result)

    def call(self, step: Step, method: Callable[..., Any], ports: dict[str, Any], *state: Any) -> Any:
        w, name, first = writer(), method.__name__, None
        w.node = step.id
        if (
            state and (step.id, name) not in self.tried
        ):  # this call makes whatever part of the state is missing
            self.tried.add((step.id, name))
            first = (
                _outline(self._blaming(step, self._translated, step, method, ports, state)[0]),
                len(w.init.body),
            )
        w.written = set()
        block, found = self._blaming(step, self._translated, step, method, ports, state)
        if first and first != (_outline(block), len(w.init.body)):
            message = f"{_place(method)}: {step.id} ({step.node.type}) cannot be exported: its `{name}` does something else after its first call."
            raise FlowbssError(
                message, "Keep a number or an array of a fixed size in the state, and branch on that."
            )
        if name == "fold":
            self.folded |= w.written
        block.function, number = f"{step.id}_{name}{self.suffix}", self.ids.index(step.id)
        block.comment = f"{step.id}: {step.node.type}\n\n{step.node.summary()}\n\n{step.node.equation}"
        w.emit(f"{self.macros}_ENTER({number});", kept=True)
        w.add(block)
        w.emit(f"{self.macros}_ENTER(-1);", kept=True)
        if name != "fold":  # which returns nothing: its work shows in what `learn` returns
            line = w.emit(f"{self.macros}_RETURNED({len(self.sites)});", kept=True)
            self.sites.append(Site(step.id, line, found))
        return read_only(found, "its input")

    def _translated(
        self, step: Step, method: Any, ports: dict[str, Any], state: tuple[Any, ...]
    ) -> tuple[Block, Any]:
        w = writer()

        def attempt(hopeful: bool) -> tuple[Block, Any]:
            w.hopeful, w.gathered, fails = hopeful, set(), method.__name__ in ("run", "learn")
            with w.inside(Block()) as block:
                found = settled(
                    self.calls.in_line(method.__func__, (step.node, *state), named(method, ports), fails)
                )
            w.hopeful = False
            return block, found

        try:
            return attempt(True)
        except Overwritten:
            return attempt(False)

    def _blaming(self, step: Step, work: Callable[..., Any], *given: Any) -> Any:
        try:
            return work(*given)
        except Refusal as refusal:
            where = refusal.place or _place(
                getattr(step.node, "start", work)
            )  # only a first state is made outside a call
            message = f"{where}: {step.id} ({step.node.type}) cannot be exported: {refusal.reason}"
            raise FlowbssError(message, refusal.fix or "docs/subset.md lists what can be.") from refusal


def speaking_of(pipeline: Pipeline) -> Wire | None:
    wire = pipeline.outputs.get("speaking")
    return wire if wire and issubclass(pipeline.kind(wire), Speaking) else None


def _place(method: Any) -> str:
    return f"{method.__code__.co_filename}:{method.__code__.co_firstlineno}"


def _interleaved(variable: Variable, channels: int, hop: int) -> Array:
    flat = whole(variable, [channels * hop], "float")
    source = Recipe(
        lambda i: flat.at([i[1] * channels + i[0]]), True, lambda i, x: flat.put([i[1] * channels + i[0]], x)
    )
    return whole(source, [channels, hop], "float")


def _tamed(sample: Number) -> Number:
    sample = scalars.held(sample, "sample")
    return scalars.choice(finite(sample), scalars.least(scalars.most(sample, -LOUDEST), LOUDEST), 0.0)


def _present(value: Any) -> Number:
    return value.present if isinstance(value, Maybe) else value is not None


def _both(a: Number, b: Number) -> Number:
    return scalars.logic(True, a, b)


def _when(condition: Number) -> Block:
    return Block(f"if ({condition.text})" if isinstance(condition, Scalar) else "")


def _outline(block: Block) -> list[str]:
    """Its text, without the numbers that tell one translation's variables from another's."""
    lines = (getattr(part, "text", "") or getattr(part, "head", "") for part in block.walk())
    return [TOKEN.sub("", line.partition("\x03")[0]) for line in lines if line]
