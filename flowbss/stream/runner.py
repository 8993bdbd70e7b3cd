"""The stream runner: one graph on one set of microphones, in whole hops. Exported C keeps the same schedule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from ..errors import FlowbssError
from ..graph.costing import delays
from ..graph.execute import Execution
from ..graph.pipeline import Pipeline, Step, Wire
from ..graph.plan import Plan, input_shape, plan
from ..graph.run import geometry, output_of
from ..signals import Audio, Context, Indices, Real, Signal, Speaking
from .streamed import block_shape, changed, outputs_of, streamable, streamed


@runtime_checkable
class KeepsOrder(Protocol):
    """A node that keeps each talker in their output, also when the graph starts again on other microphones."""

    def resumed_order(self, before: Real, now: Real) -> Indices: ...


class StreamRunner:
    """`hop` and `delay` are in samples. `live` are the stream's channels that the graph hears."""

    def __init__(
        self,
        pipeline: Pipeline,
        rate: int,
        channels: int,
        mics: tuple[int, ...] | None,
        live: list[int],
        talkers: int | None = None,
    ) -> None:
        pipeline = streamable(pipeline)
        array = pipeline.array and geometry(pipeline.array, "the stream", channels, mics, np.array(live))
        source = input_shape(pipeline, rate, len(live), array)
        live_settings = changed(pipeline, pipeline.stream.set, "set")
        for problem in plan(live_settings, source).problems:
            message = f"{len(live)} microphones at {rate} Hz do not suit {pipeline.name}: {problem.message}"
            raise FlowbssError(message, f"{problem.fix} --mics chooses channels.")
        self.live, self.talkers = live, talkers or outputs_of(live_settings, source)
        self.pipeline = streamed(pipeline, self.talkers)
        self.steps = list(self.pipeline.steps.values())
        planned = plan(self.pipeline, block_shape(pipeline, source))
        self.delay = round(delays(self.steps, planned)[pipeline.output.node].value)
        self.hop = int(np.gcd.reduce(_first_hops(self.pipeline, planned) or [rate // 100]))
        self.run = Execution(self.talkers, True)
        self.run.weighs = False
        self._heard = {step.id: _chunk_wires(step) for step in self.steps if step.folds or not step.learns}
        self._idle: dict[str, dict[Wire, Signal]] = {}  # what a node gave for chunks without a frame
        self.context = Context(rate, len(live), pipeline.input.sources, array)
        self.playback: int | None = None
        self.block_hops, self._hops = max(1, round(pipeline.stream.block * rate / self.hop)), 0
        self._order, self.references = np.arange(self.talkers), [live[0]] * self.talkers
        self.says_who = "speaking" in self.pipeline.outputs
        self.speaking: Speaking | None = None  # in the last step
        self.replayed = 0  # frames of it

    def listen_to(self, playback: int | None) -> None:
        """From now on, this channel of the stream is `input.playback`."""
        self.playback, self.context = playback, replace(self.context, playback=playback is not None)
        self._idle.clear()

    def pass_due(self, hops: int) -> bool:
        """Whether a learning pass follows, once so many hops have been heard."""
        return hops % self.block_hops == 0

    @property
    def room(self) -> int:
        """The most samples that the next step may take. The hop of a pass goes alone: it is the first to be filtered anew."""
        return self.hop * max(1, self.block_hops - 1 - self._hops % self.block_hops)

    @property
    def waits(self) -> bool:
        """Whether its sound waits for a pass. If not, it learns in its frame nodes, and misses none."""
        learned = {wire for step in self.steps if step.learns for wire in step.outputs}
        return any(learned.intersection(step.wires.values()) for step in self.steps if not step.learns)

    @property
    def notes(self) -> list[str]:
        return self.run.notes if self.waits else list(self.run.trace.notes)

    def step(self, samples: Real, spoiled: Real | None, final: bool = False, learn: bool = False) -> Real:
        """(sample, channel) to (sample, talker). With `learn`, a pass follows samples of any length."""
        self._hops += 1 if learn or final else len(samples) // self.hop
        data = samples.T.take(self.live, axis=0)
        played = None if self.playback is None else samples.T[[self.playback]]
        audio = Audio(
            self.context, data, tuple(range(len(data))), final=final, spoiled=spoiled, played=played
        )
        learn = learn or self.pass_due(self._hops)
        self.run.advance(self.steps if learn or final else self._busy(), audio, learn)
        audio = output_of(self.pipeline, self.run.trace)
        who = self.run.trace.values.get(self.pipeline.outputs["speaking"]) if self.says_who else None
        self.run.forget(self.steps)
        if len(audio.data) != self.talkers:
            message = f"{self.pipeline.name} gives {len(audio.data)} channels in place of its {self.talkers} talkers."
            raise FlowbssError(message, "To stream, a graph must separate with a kind of flowbss.Separator.")
        if who and not (isinstance(who, Speaking) and len(who.active) == self.talkers):
            message = f"{self.pipeline.name}: the output `speaking` does not say who of its talkers speaks."
            raise FlowbssError(message, "Wire it to a flowbss.Speaking with a row for each, or rename it.")
        if isinstance(who, Speaking):
            active, azimuth = who.active.take(self._order, axis=0), who.azimuth.take(self._order, axis=0)
            self.speaking = replace(who, active=active, azimuth=azimuth)
        self.references = [self.live[audio.references[output]] for output in self._order]
        return audio.data.take(self._order, axis=0).T

    def _busy(self) -> Iterator[Step]:
        """The nodes that have anything to do. Most hops complete no long frame, and what hears only those rests."""
        values, empty = self.run.trace.values, set[Wire]()
        for id, heard in self._heard.items():
            step, rests = self.pipeline.steps[id], bool(heard) and heard <= empty
            if rests and id in self._idle:
                values |= self._idle[id]
                empty.update(self._idle[id])
                continue
            yield step
            outputs = [] if step.learns else step.outputs
            made = {w: values[w] for w in outputs if w in values and values[w].sizes().get("frames") == 0}
            empty.update(made)
            if rests and len(made) == len(outputs):
                self._idle[id] = made

    def take_over(self, heard: Real, said: Real) -> None:
        """Replay the last seconds `heard`. `said` is what the runner before separated from them, if anything."""
        blocks = np.split(heard, range(size := self.block_hops * self.hop, len(heard), size))
        made = []
        for block in blocks:
            made.append(self.step(block, None, learn=True))
            self.replayed += self.speaking.active.shape[1] if self.speaking else 0
        now = np.concatenate(made)
        length = min(len(now), len(said))
        for step in self.steps:
            if length and isinstance(step.node, KeepsOrder):
                self._order = step.node.resumed_order(said[-length:], now[-length:])


def _chunk_wires(step: Step) -> set[Wire]:
    """What a node hears between passes."""
    return {wire for port, wire in step.wires.items() if port in step.folds or not step.learns}


def _first_hops(pipeline: Pipeline, planned: Plan) -> list[int]:
    """The hops that the input is cut into. Sound that is framed a second time comes at the pace of the first."""
    hops = {wire: round(shape.hop.value) for wire, shape in planned.shapes.items() if "hop" in shape.sizes}
    later = set[str]()
    for step in pipeline.steps.values():
        if any(w.node in later or (w in hops and pipeline.kind(w) is Audio) for w in step.wires.values()):
            later.add(step.id)
    return [hop for wire, hop in hops.items() if wire.node not in later]
