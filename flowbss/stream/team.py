"""A graph streaming on one set of microphones. When that set changes, a new team takes over."""

import numpy as np

from ..errors import FlowbssError
from ..graph.costing import delays
from ..graph.execute import Execution
from ..graph.pipeline import Pipeline
from ..graph.plan import Plan, input_shape, plan
from ..graph.run import geometry, output_of
from ..kernels import library
from ..signals import Audio, Context, Real
from .streamed import block_shape, changed, outputs_of, streamed


class Team:
    def __init__(
        self,
        pipeline: Pipeline,
        rate: int,
        channels: int,
        mics: tuple[int, ...] | None,
        live: list[int],
        talkers: int | None = None,
    ) -> None:
        array = pipeline.array and geometry(pipeline.array, "the stream", channels, mics, np.array(live))
        source, live_settings = (
            input_shape(pipeline, rate, len(live), array),
            changed(pipeline, pipeline.stream.set, "set"),
        )
        for problem in plan(live_settings, source).problems:
            message = f"{len(live)} microphones at {rate} Hz do not suit {pipeline.name}: {problem.message}"
            raise FlowbssError(message, f"{problem.fix} --mics chooses channels.")
        self.live, self.talkers = live, talkers or outputs_of(live_settings, source)
        self.pipeline = streamed(pipeline, self.talkers)
        self.steps, planned = (
            list(self.pipeline.steps.values()),
            plan(self.pipeline, block_shape(pipeline, source)),
        )
        self.delay = round(delays(self.steps, planned)[pipeline.output.node].value)
        self.hop = int(np.gcd.reduce(_first_hops(self.pipeline, planned) or [rate // 100]))
        self.run, self.context = (
            Execution(self.talkers, True),
            Context(rate, len(live), pipeline.input.sources, array),
        )
        self.block_hops, self._hops = max(1, round(pipeline.stream.block * rate / self.hop)), 0
        self._order, self.references = np.arange(self.talkers), [live[0]] * self.talkers

    @property
    def notes(self) -> list[str]:
        """A graph whose sound waits for no pass does its learning in its frame nodes, and misses none."""
        learned = {wire for step in self.steps if step.learns for wire in step.outputs}
        waits = any(learned.intersection(step.wires.values()) for step in self.steps if not step.learns)
        return self.run.notes if waits else list(self.run.trace.notes)

    def step(self, samples: Real, spoiled: Real | None, final: bool = False, learn: bool = False) -> Real:
        """(sample, channel) to (sample, talker)."""
        data, self._hops = np.ascontiguousarray(samples.T[self.live]), self._hops + 1
        audio = Audio(self.context, data, tuple(range(len(data))), final=final, spoiled=spoiled)
        self.run.advance(self.steps, audio, learn or self._hops % self.block_hops == 0)
        audio = output_of(self.pipeline, self.run.trace)
        self.run.forget(self.steps)
        if len(audio.data) != self.talkers:
            message = f"{self.pipeline.name} gives {len(audio.data)} channels in place of its {self.talkers} talkers."
            raise FlowbssError(message, "To stream, a graph must separate with a kind of flowbss.Separator.")
        self.references = [self.live[audio.references[output]] for output in self._order]
        return audio.data[self._order].T

    def take_over(self, old: "Team", heard: Real, said: Real) -> None:
        """Learn from the last seconds `heard`, and give each talker the output that `said` had them in."""
        blocks = np.split(heard, range(size := self.block_hops * self.hop, len(heard), size))
        now = np.concatenate([self.step(block, None, learn=True) for block in blocks])
        length = min(len(now), len(said))
        if length and old.run.passes:
            before, after = (np.fft.rfft(x[-length:], axis=0) for x in (said, now))
            # At its best lag, since the talkers may now be heard at another microphone.
            likeness = abs(np.fft.irfft(before[:, :, None] * after[:, None].conj(), axis=0)).max(axis=0)
            self._order = library("scipy.optimize").linear_sum_assignment(likeness, maximize=True)[1]


def _first_hops(pipeline: Pipeline, planned: Plan) -> list[int]:
    """The hops that the input is cut into. Sound that is framed a second time comes at the pace of the first."""
    hops = {wire: round(shape.hop.value) for wire, shape in planned.shapes.items() if "hop" in shape.sizes}
    later = set[str]()
    for step in pipeline.steps.values():
        if any(w.node in later or (w in hops and pipeline.kind(w) is Audio) for w in step.wires.values()):
            later.add(step.id)
    return [hop for wire, hop in hops.items() if wire.node not in later]
