"""Causal separation of a live stream."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..audio.recording import HEADROOM, MAX_CHANNELS, MAX_RATE, MIN_RATE, full_scale
from ..capture import LiveCapture, checked_mics, checked_playback
from ..capture.bypass import output_for
from ..capture.running import Latest
from ..cores import one_blas_thread
from ..errors import FlowbssError
from ..graph.pipeline import Pipeline
from ..graph.probe import noise_talkers
from ..graph.run import unused_playback
from ..signals import Context, Real
from ..signals.turns import Event, Turn, TurnLog
from .runner import StreamRunner
from .speakers import LiveLevels

WARMING = 2  # seconds of noise: enough for a first pass
LONGEST_STEP = 1  # seconds that go through the nodes at once: more is no faster, and takes memory


class Stream:
    """Takes chunks (sample, channel) of any size, and gives as many samples (sample, talker), `delay` later.

    The hops that are at hand go through the graph together, up to the next pass or sign of a fault. The output is the
    same however the input is cut, and so are the `turns`.
    `on_event`, if it is set, is called as each of them starts and ends.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        rate: float,
        channels: int | None = None,
        mics: Sequence[int] | None = None,
        playback: int | None = None,
    ) -> None:
        if rate not in range(MIN_RATE, MAX_RATE + 1):
            raise FlowbssError(
                f"the sample rate is {rate!r}.", f"Give it in hertz, from {MIN_RATE} to {MAX_RATE}."
            )
        if channels is not None and not 2 <= channels <= MAX_CHANNELS:
            what = "is mono" if channels == 1 else f"has {channels} channels"
            raise FlowbssError(f"the stream {what}.", f"Record with 2 to {MAX_CHANNELS} microphones.")
        self.rate = int(rate)
        if playback is not None:
            playback = checked_playback(playback, mics, channels or MAX_CHANNELS, "the stream")
        self.channels = channels or max(
            pipeline.microphones + (playback is not None), max(mics or [0]) + 1, (playback or 0) + 1
        )
        self._mics = None if mics is None else checked_mics(mics, self.channels, "the stream")
        chosen = self._mics or tuple(each for each in range(self.channels) if each != playback)
        self._new_runner = partial(StreamRunner, pipeline, self.rate, self.channels, chosen)
        self.runner = self._new_runner(list(chosen))
        self.runner.listen_to(playback)
        self._unused = unused_playback(self.pipeline, playback)
        self.talkers, self.delay, self._hop = self.runner.talkers, self.runner.delay, self.runner.hop
        self._capture = LiveCapture(self.rate, self.channels, self._mics, self._hop, playback)
        self._waiting = np.zeros((0, self.channels), np.float32)
        self._ready = [np.zeros((self.delay, self.talkers), np.float32)]
        remembered = round(self.pipeline.stream.window * self.rate / self._hop) + self.delay // self._hop
        self._heard = Latest(remembered * self._hop, self.channels)
        self._said = Latest(remembered * self._hop, self.talkers)
        self._passed = np.zeros((0, self.talkers), np.float32)  # what went round the graph, and waits for it
        self._unsuited: dict[tuple[int, ...], str] = {}
        self._share, self._ended = 0.0, False
        needs_levels = not self.runner.says_who or self.runner.context.array
        self._levels = LiveLevels(self.runner) if needs_levels else None
        self._log, self._samples = TurnLog(), 0
        self._peaks = dict[int, int]()  # of wide integers, by their bytes
        self.on_event: Callable[[Event], None] | None = None

    @property
    def turns(self) -> list[Turn]:
        """So far, in seconds of the input. They are the graph's `speaking`, or else follow from the talkers' levels."""
        return self._log.turns

    @property
    def speaking(self) -> dict[int, float | None]:
        """Who speaks now, with their azimuth in degrees if the geometry is known."""
        return {talker: event.direction for talker, event in sorted(self._log.speaking.items())}

    @property
    def pipeline(self) -> Pipeline:
        """The graph that streams."""
        return self.runner.pipeline

    @property
    def reference_mics(self) -> list[int]:
        """The channel that each talker is now heard at."""
        return self.runner.references

    @property
    def bad_samples(self) -> int:
        """How many were not finite, and were taken as silence."""
        return self._capture.bad_samples

    @property
    def passes(self) -> int:
        return self.runner.run.passes

    @property
    def timings(self) -> dict[str, float]:
        return self.runner.run.trace.seconds

    @property
    def notes(self) -> list[str]:
        scale = _scale_notes(self._peaks)
        return [*self._unused, *scale, *self._capture.notes, *self._unsuited.values(), *self.runner.notes]

    def warm_up(self) -> None:
        """Load the kernels now, on a copy of the graph, so that the first passes keep up with a live source."""
        runner = self._new_runner(self.runner.live)
        runner.listen_to(self.runner.playback)
        noise = noise_talkers(Context(self.rate, self.channels), WARMING * self.rate, images=False).data.T
        for _ in range(2):  # a store of selected bins chooses them in its first pass
            runner.step(noise, None, learn=True)
        LiveCapture(self.rate, self.channels, self._mics, self._hop).mend(noise, final=False)

    @one_blas_thread  # for capture too, or the threads of BLAS spin through the whole stream
    def process(self, chunk: ArrayLike) -> Real:
        samples = np.asarray(chunk)
        if self._ended:
            raise FlowbssError("the stream has ended.", "Start a new one.")
        if samples.shape[1:] != (self.channels,) or samples.dtype.kind not in "fi":
            message = f"a chunk of shape {samples.shape} and type {samples.dtype} is not (sample, {self.channels}) numbers."
            raise FlowbssError(message, "Transpose it, or give `channels` when you start the stream.")
        if samples.dtype.kind == "i" and (size := samples.itemsize) > 2 and samples.size:
            self._peaks[size] = max(self._peaks.get(size, 0), int(samples.max()), -int(samples.min()))
        waiting = np.concatenate([self._waiting, full_scale(samples)])
        while whole := min(len(waiting), max(self._hop, LONGEST_STEP * self.rate)) // self._hop * self._hop:
            room = min(whole, self.runner.room, self._levels.room if self._levels else whole)
            waiting = waiting[self._step(waiting[:room], final=False) :]
        self._waiting = waiting.copy()
        return self._take(len(samples))

    def flush(self) -> Real:
        """End the stream, and give its last `delay` samples."""
        if not self._ended:
            self._step(self._waiting, final=True)
        self.close()
        return self._take(self.delay)

    def close(self) -> None:
        """End the stream where it stands, and with it the turns that go on."""
        self._ended = True
        self._tell(self._log.close())

    def _tell(self, events: list[Event]) -> None:
        for event in events:
            if self.on_event:
                self.on_event(event)

    def _step(self, raw: Real, final: bool) -> int:
        """Take as many of these hops as can go together, and say how many samples they were."""
        sound, spoiled = self._capture.mend(raw, final)
        live = self._capture.live
        if self._capture.playback != self.runner.playback:
            self.runner.listen_to(self._capture.playback)
        if live != self.runner.live and tuple(live) not in self._unsuited:
            self._regroup(live)
        heard, passed = self._bypass(sound, live)
        talkers = self.runner.step(heard, spoiled, final)
        passed = np.concatenate([self._passed, passed])
        self._ready.append(talkers + passed[: len(talkers)])
        self._passed = passed[len(talkers) :]
        self._heard.add(sound)
        self._said.add(talkers)
        self._samples += len(sound)
        who = self.runner.speaking
        if self._levels:
            who = self._levels.add(self._ready[-1], sound, who, final)
            self._levels = None if self._levels.needless else self._levels
        if who:
            self._tell(self._log.add(who, self._samples / self.rate))
        return len(sound)

    def _bypass(self, sound: Real, live: list[int]) -> tuple[Real, Real]:
        """What the graph hears, and what goes round it.

        While it lacks microphones, it hears silence, and the first live microphone goes straight to an output.
        """
        before, self._share = self._share, float(live != self.runner.live)
        passed = np.zeros((len(sound), self.talkers), np.float32)
        if not (before or self._share):
            return sound, passed
        share = np.linspace(before, self._share, len(sound), dtype=np.float32)
        passed[:, output_for(live[0], self.runner.references)] = share * sound[:, live[0]]
        return sound * (1 - share[:, None]), passed

    def _regroup(self, live: list[int]) -> None:
        """Go on with other microphones, if the graph can."""
        try:
            if len(live) < 2:
                raise FlowbssError("it is the only live microphone.")
            runner = self._new_runner(live, self.talkers)
        except FlowbssError as error:
            when = f"from {self._capture.done / self.rate:.2f} s, while the others were out"
            self._unsuited[tuple(live)] = f"Channel {live[0] + 1} was passed through {when}: {error.message}"
            return
        runner.listen_to(self.runner.playback)
        if self._heard:
            said, learned = self._said.sound(), self.passes or not self.runner.waits
            runner.take_over(self._heard.sound(), said if learned else said[:0])
        if runner.says_who:
            self._log.restart((self._samples - len(self._heard)) / self.rate, runner.replayed)
        self.runner = runner

    def _take(self, count: int) -> Real:
        ready = np.concatenate(self._ready) if len(self._ready) > 1 else self._ready[0]
        self._ready = [ready[count:]]
        return ready[:count].copy()


def _scale_notes(peaks: dict[int, int]) -> list[str]:
    """A clip's loudest sample shows how many bits its integers hold. A stream must go by their type alone."""
    notes, short = [], HEADROOM * 2**15
    if 0 < peaks.get(4, 0) <= short:
        notes.append(
            "The int32 samples are taken as 32-bit, but stay within 16 bits, so the outputs are very quiet. "
            "If they are 16-bit, pass them as int16."
        )
    if peaks.get(8, 0) > short:
        notes.append(
            "The int64 samples are taken as 16-bit, but go far beyond that, and so do the outputs. "
            "Pass floats from -1 to 1."
        )
    return notes
