"""Causal separation of a live stream."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..audio.recording import MAX_CHANNELS, MAX_RATE, MIN_RATE, full_scale
from ..capture import LiveMender, Roster, checked_mics
from ..capture.notes import fault_notes
from ..errors import FlowbssError
from ..graph.pipeline import Pipeline
from ..graph.probe import noise_talkers
from ..signals import Context, Real
from .team import Team

WARMING = 2  # seconds of noise: enough for a first pass


class Stream:
    """Takes chunks (sample, channel) of any size, and gives as many samples (sample, talker), `delay` later.

    The work is done one hop at a time, so the output is the same however the input is cut.
    """

    def __init__(
        self, pipeline: Pipeline, rate: float, channels: int | None = None, mics: Sequence[int] | None = None
    ) -> None:
        if rate not in range(MIN_RATE, MAX_RATE + 1):
            raise FlowbssError(
                f"the sample rate is {rate!r}.", f"Give it in hertz, from {MIN_RATE} to {MAX_RATE}."
            )
        if channels is not None and not 2 <= channels <= MAX_CHANNELS:
            what = "is mono" if channels == 1 else f"has {channels} channels"
            raise FlowbssError(f"the stream {what}.", f"Record with 2 to {MAX_CHANNELS} microphones.")
        self._graph, self.rate = pipeline, int(rate)
        self.channels = channels or max(pipeline.microphones, max(mics or [0]) + 1)
        self._mics = None if mics is None else checked_mics(mics, self.channels, "the stream")
        self.team = Team(
            self._graph, self.rate, self.channels, self._mics, list(self._mics or range(self.channels))
        )
        self.talkers, self.delay, self._hop = self.team.talkers, self.team.delay, self.team.hop
        self._mender = LiveMender(self.rate, self.channels, self._hop)
        self._roster = Roster(self.rate, self.channels, self._mics, self._hop)
        self._waiting = np.zeros((0, self.channels), np.float32)
        self._ready = [np.zeros((self.delay, self.talkers), np.float32)]
        remembered = round(self.pipeline.stream.window * self.rate / self._hop) + self.delay // self._hop
        self._heard: deque[Real] = deque(maxlen=remembered)
        self._said: deque[Real] = deque(maxlen=remembered)
        self._passed = np.zeros(
            (0, self.talkers), np.float32
        )  # what goes round the graph, waiting to catch it up
        self._unsuited: dict[tuple[int, ...], str] = {}
        self._share, self._ended = 0.0, False

    @property
    def pipeline(self) -> Pipeline:
        """The graph that streams."""
        return self.team.pipeline

    @property
    def reference_mics(self) -> list[int]:
        """The channel that each talker is now heard at."""
        return self.team.references

    @property
    def bad_samples(self) -> int:
        """How many were not finite, and were taken as silence."""
        return self._mender.bad_samples

    @property
    def passes(self) -> int:
        return self.team.run.passes

    @property
    def timings(self) -> dict[str, float]:
        return self.team.run.trace.seconds

    @property
    def notes(self) -> list[str]:
        broken = f"{self.bad_samples:,} samples were not finite, and were taken as silence."
        faults = [fault for fault in self._mender.faults if fault.channel in self.team.live]
        return [
            *self._roster.notes,
            *self._unsuited.values(),
            *fault_notes(faults, self.rate),
            *self.team.notes,
            *[broken] * bool(self.bad_samples),
        ]

    def warm_up(self) -> None:
        """Load the kernels now, on a copy of the graph, so that the first passes keep up with a live source."""
        team = Team(self._graph, self.rate, self.channels, self._mics, self.team.live)
        noise = noise_talkers(Context(self.rate, self.channels), WARMING * self.rate, images=False).data.T
        for _ in range(2):  # a store of selected bins chooses them in its first pass
            team.step(noise, None, learn=True)

    def process(self, chunk: ArrayLike) -> Real:
        samples = np.asarray(chunk)
        if self._ended:
            raise FlowbssError("the stream has ended.", "Start a new one.")
        if samples.shape[1:] != (self.channels,) or samples.dtype.kind not in "fi":
            message = f"a chunk of shape {samples.shape} and type {samples.dtype} is not (sample, {self.channels}) numbers."
            raise FlowbssError(message, "Transpose it, or give `channels` when you start the stream.")
        waiting = np.concatenate([self._waiting, full_scale(samples)])
        whole = len(waiting) // self._hop * self._hop
        for start in range(0, whole, self._hop):
            self._step(waiting[start : start + self._hop], final=False)
        self._waiting = waiting[whole:]
        return self._take(len(samples))

    def flush(self) -> Real:
        """End the stream, and give its last `delay` samples."""
        if not self._ended:
            self._step(self._waiting, final=True)
        self._ended = True
        return self._take(self.delay)

    def _step(self, raw: Real, final: bool) -> None:
        hop, spoiled = self._mender.mend(raw, self._roster.live)
        if not final:
            self._roster.hear(raw, hop)
        live = self._roster.live
        if live != self.team.live and tuple(live) not in self._unsuited:
            self._regroup(live)
        # While the graph has no team, it hears silence, and the first live microphone goes straight to an output.
        share = np.linspace(self._share, wanted := float(live != self.team.live), len(hop), dtype=np.float32)
        self._share, passed = wanted, np.zeros((len(hop), self.talkers), np.float32)
        references = self.team.references
        passed[:, references.index(live[0]) if live[0] in references else 0] = share * hop[:, live[0]]
        talkers = self.team.step(hop * (1 - share[:, None]), spoiled, final)
        passed, self._passed = np.split(np.concatenate([self._passed, passed]), [len(talkers)])
        self._heard.append(hop)
        self._said.append(talkers)
        self._ready.append(talkers + passed)

    def _regroup(self, live: list[int]) -> None:
        """Go on with other microphones, if the graph can."""
        try:
            if len(live) < 2:
                raise FlowbssError("it is the only live microphone.")
            team = Team(self._graph, self.rate, self.channels, self._mics, live, self.talkers)
        except FlowbssError as error:
            when = f"from {self._roster.done / self.rate:.2f} s, while the others were out"
            self._unsuited[tuple(live)] = f"Channel {live[0] + 1} was passed through {when}: {error.message}"
            return
        if self._heard:
            team.follow(self.team, np.concatenate(self._heard), np.concatenate(self._said))
        self.team = team

    def _take(self, count: int) -> Real:
        ready = np.concatenate(self._ready) if len(self._ready) > 1 else self._ready[0]
        self._ready = [ready[count:]]
        return ready[:count].copy()
