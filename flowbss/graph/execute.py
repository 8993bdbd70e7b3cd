"""The one loop that runs nodes. A clip, a long file and a live stream differ only in how they call it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..cores import aside, one_blas_thread
from ..errors import FlowbssError
from ..node import FrameNode, StateNode, call
from ..signals import Audio, Demixing, Scores, Separator, Signal, Spectra
from .pipeline import INPUT, PLAYBACK, Step, Wire

SOUND = (Audio, Spectra)
UNSCORED = "Nothing is scored: "
STALE = "changed the sound but not the talkers' images alike."
FILTER_ALIKE = (
    "Return `spectra.filtered(function)` or `audio.filtered(function)`, which treats both. "
    "The function must be linear, so compute a mask outside it."
)


@dataclass
class Trace:
    """What a run leaves behind: the latest value on each wire, and each node's time and memory."""

    values: dict[Wire, Signal] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    bytes: dict[str, int] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set


class Wanted(Exception):
    """A node asked for a value that is made only on demand. It is run again once that is there."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire


class Execution:
    """Until a separator is learned, the first microphone passes to the first of `outputs`.

    If it `relearns`, a pass that fails leaves all as it was, and only what most passes say is noted.
    """

    weighs = True  # whether the trace gets the bytes that each node gave

    def __init__(self, outputs: int = 1, relearns: bool = False) -> None:
        self.trace, self.outputs, self.relearns = Trace(), outputs, relearns
        self.states: dict[str, Any] = {}
        self.passes, self.failure, self.said = 0, "", Counter[str]()
        self.stale: dict[Wire, str] = {}  # for each wire whose images are wrong, the node at fault

    @one_blas_thread
    def advance(self, steps: Iterable[Step], audio: Audio, learn: bool = True) -> None:
        """A chunk goes through the frame nodes and is folded in. With `learn`, a pass runs as it comes by."""
        values = self.trace.values
        before, renewed, missed = dict(values), set[Wire](), set[Wire]()
        if audio is not values.get(INPUT):
            values |= inputs_of(audio)
        applied = False
        for step in steps:
            node = step.node
            if step.learns and not (learn or step.folds):
                continue
            ports = ports_of(step, values)
            for port, wire in step.previous.items():
                ports[port] = before.get(wire)
            absent = {port for port, wire in step.needs.items() if wire not in values}
            if node.needs_images and self._refuses(step, ports):
                missed.update(step.outputs)
                continue
            if not step.learns and isinstance(node, FrameNode):
                applied |= not renewed.isdisjoint(step.wires.values())
                values |= self._flow(step, node, ports, absent)
                continue
            if step.folds and isinstance(node, StateNode):
                applied = (
                    False  # a pass counts only if the last nodes that learn from the sound gave something
                )
                if absent.isdisjoint(step.folds):
                    self.call(step, node.fold, ports, self._state(step))
            if learn:
                ready = not absent and missed.isdisjoint(step.needs.values())
                made = self._learn(step, ports) if ready else {}
                values |= made
                renewed.update(made)
                missed.update(set(step.outputs) - set(made))
        self.passes += applied
        if applied or not self.relearns:
            self.said.update(list(dict.fromkeys(n for w in values if w in renewed for n in values[w].notes)))

    @classmethod
    def knowing(cls, trace: Trace, ids: Mapping[str, str], outputs: int = 1) -> "Execution":
        """A run that goes on from what these nodes gave in another. `ids` holds what each is called in this one."""
        run, ids = cls(outputs), {INPUT.node: INPUT.node, **ids}
        run.trace.values = {Wire(ids[w.node], w.output): v for w, v in trace.values.items() if w.node in ids}
        run.trace.seconds = {ids[id]: seconds for id, seconds in trace.seconds.items() if id in ids}
        run.trace.bytes = {ids[id]: size for id, size in trace.bytes.items() if id in ids}
        run.said.update(note for value in run.trace.values.values() for note in value.notes)
        return run

    def forget(self, steps: Iterable[Step]) -> None:
        """Drop the chunk and any copy of its spectra, and keep what was learned."""
        learned = {wire for step in steps if step.learns for wire in step.outputs}
        self.trace.values = {
            w: v for w, v in self.trace.values.items() if w in learned and not isinstance(v, Spectra)
        }

    @property
    def notes(self) -> list[str]:
        usual = [note for note, times in self.said.items() if not self.relearns or 2 * times > self.passes]
        if self.relearns and not self.passes:
            quiet = (
                "It takes speech that stands out from the noise at two live microphones, and a second talker."
            )
            cause = f"Every learning pass failed: {self.failure}" if self.failure else quiet
            usual = [f"Nothing was learned, so the first microphone was passed through. {cause}"]
        return list(dict.fromkeys([*self.trace.notes, *usual]))

    def call(self, step: Step, method: Callable[..., Any], ports: dict[str, Any], *state: Any) -> Any:
        """Every call of a node goes through here."""
        began = _own_time()
        try:
            return call(method, ports, *state)
        except FlowbssError as error:
            raise FlowbssError(f"{step.id}: {error.message}", error.fix) from None
        finally:
            spent = max(0, _own_time() - began)  # two of its threads may have waited for the same kernel
            self.trace.seconds[step.id] = self.trace.seconds.get(step.id, 0) + spent

    def _flow(
        self, step: Step, node: FrameNode, ports: dict[str, Any], absent: set[str]
    ) -> dict[Wire, Signal]:
        """A frame node that waits for anything else than a separator is passed by."""
        for port in absent:
            sound = next(iter(_sounds(ports)), None)
            if issubclass(node.inputs()[port].kind, Separator) and isinstance(sound, Spectra):
                ports[port] = Demixing.passing(sound.grid, self.outputs)
            elif not node.inputs()[port].optional:
                return (
                    {step.outputs[0]: sound} if isinstance(sound, next(iter(node.outputs().values()))) else {}
                )
        made = self._record(step, ports, self.call(step, node.step, ports, self._state(step)))
        for value in made.values():
            self.trace.notes |= dict.fromkeys(value.notes)
        return made

    def _learn(self, step: Step, ports: dict[str, Any]) -> dict[Wire, Signal]:
        try:
            if isinstance(step.node, FrameNode):
                return self._record(step, ports, self.call(step, step.node.step, ports, step.node.start()))
            if not isinstance(step.node, StateNode):
                return self._record(step, ports, self.call(step, step.node.run, ports))
            state = step.node.start() if step.in_pass else self._state(step)
            if step.in_pass:
                self.call(step, step.node.fold, ports, state)
            return self._record(step, ports, self.call(step, step.node.learn, ports, state))
        except (FlowbssError, np.linalg.LinAlgError) as error:
            if not self.relearns:
                raise
            self.failure = " ".join(str(error).split())
            return {}

    def _state(self, step: Step) -> Any:
        if step.id not in self.states:
            assert isinstance(step.node, FrameNode | StateNode)
            self.states[step.id] = step.node.start()
        return self.states[step.id]

    def _refuses(self, step: Step, ports: dict[str, Any]) -> bool:
        """Stale images give no score, and an oracle cannot do without them."""
        culprit = next((sound.images.stale for sound in _sounds(ports) if sound.images.stale), "")
        if not culprit:
            return False
        message = f"{culprit} {STALE}"
        if any(kind is not Scores for kind in step.kinds):
            raise FlowbssError(f"{step.id} cannot run: {message}", FILTER_ALIKE)
        self.trace.notes[f"{UNSCORED}{message} {FILTER_ALIKE}"] = None
        return True

    def _marked(self, wire: Wire, ports: dict[str, Any], value: Any) -> Any:
        """Sound whose images were left behind, here or earlier, says by which node."""
        if not isinstance(value, SOUND):
            return value
        for given in _sounds(ports):
            if given.images.stale and (given.images or not value.images):
                self.stale[wire] = given.images.stale
            elif given.images and value.images.makers in ((), given.images.makers):
                same = value.data is given.data or np.array_equal(value.data, given.data)
                if not (same and value.images):
                    self.stale.setdefault(wire, wire.node)
        if wire not in self.stale:
            return value
        return replace(value, images=replace(value.images, stale=self.stale[wire]))

    def _record(self, step: Step, ports: dict[str, Any], result: Any) -> dict[Wire, Signal]:
        """None says that a node with state has nothing new, for one output or for all."""
        if result is None and isinstance(step.node, StateNode):
            return {}
        _check_result(step, result)
        made = {w: self._marked(w, ports, v) for w, v in step.scatter(result).items() if v is not None}
        if self.weighs:
            held = sum(array.nbytes for value in made.values() for array in value.arrays().values())
            self.trace.bytes[step.id] = max(self.trace.bytes.get(step.id, 0), held)
        return made


def inputs_of(chunk: Audio) -> dict[Wire, Signal]:
    """The microphones, and beside them what the loudspeaker played, or silence."""
    played = np.zeros((1, chunk.data.shape[1]), np.float32) if chunk.played is None else chunk.played
    microphones = chunk if chunk.played is None else replace(chunk, played=None)
    return {INPUT: microphones, PLAYBACK: Audio(chunk.context, played, (0,), final=chunk.final)}


def ports_of(step: Step, values: dict[Wire, Signal]) -> dict[str, Any]:
    def value(wire: Wire) -> Signal:
        if wire not in values:
            raise Wanted(wire)
        return values[wire]

    ports = step.gather(values)
    for port, wire in step.wires.items() if step.node.needs_images else ():
        if wire == INPUT and ports[port].context.playback:  # it is part of the truth, like the images
            ports[port] = replace(ports[port], played=cast(Audio, values[PLAYBACK]).data)
    for port in step.indirect:
        if step.node.inputs()[port].takes == "function":
            ports[port] = partial(value, step.wires[port])
        else:
            sound: Any = ports[port] or values[INPUT]
            ports[port] = sound.context
    return ports


def _own_time() -> float:
    """A clock that stands still while code is loaded, and while the talkers' images are made or filtered."""
    return time.perf_counter() - aside.get().loading - aside.get().images


def _sounds(ports: dict[str, Any]) -> list[Audio | Spectra]:
    return [value for value in ports.values() if isinstance(value, SOUND)]


def _check_result(step: Step, result: Any) -> None:
    """A wrong value is laid at the node that made it, before another trips over it."""
    values, kinds = result if isinstance(result, tuple) else (result,), step.kinds
    if len(values) != len(kinds):
        message = f"{step.id}: it returned {len(values)} values, but declares {len(kinds)}."
        raise FlowbssError(message, "Return what its annotation says.")
    for value, kind in zip(values, kinds, strict=True):
        if value is None and (len(kinds) > 1 or isinstance(step.node, StateNode)):
            continue
        if not isinstance(value, kind):
            message = f"{step.id}: it returned {type(value).__name__}, but declares {kind.__name__}."
            raise FlowbssError(message, f"`flowbss explain {kind.kind()}` shows how to build one.")
        if fault := value.fault():
            raise FlowbssError(f"{step.id}: {fault}.", f"`flowbss explain {value.kind()}` gives the axes.")
