from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

import flowbss as fb

from ..linalg.pairs import require_two
from .responses import Responses, samples

PLACE, PHASE, FADING, STARTED = range(4)  # the counters of a line


@dataclass
class Line:
    """What one signal's convolution remembers."""

    past: fb.Real  # (microphone, 2 * length): a ring, written twice so that it can be read without wrapping
    filters: fb.Real  # (2, microphone, length): those that fade out, and those in use
    counters: fb.Indices


@dataclass
class Lines:
    lines: list[Line] = field(default_factory=list)  # the mixture's first, then each image's
    held: int = 0  # samples of the look-ahead that have been held back


class Convolver(fb.FrameNode):
    """Time-domain FIR filtering: the delay is a few milliseconds, however long the frames that learning uses.

    The second output is the microphones convolved with the responses, and the first is what that leaves of the
    first microphone. Until there are responses, that is all of it. New responses fade in, so they do not click.
    """

    type = "convolver"
    equation = r"y_2(n) = \sum_m \sum_j h_m(j) \, x_m(n + N_D - j), \quad y_1(n) = x_1(n) - y_2(n)"

    ahead: float = Field(4, ge=0, le=500, description="The most milliseconds that responses may look ahead.")
    length: float = Field(48, ge=1, le=1000, description="The most milliseconds of sound that they may span.")
    block: float = Field(
        4, gt=0, le=1000, description="The most milliseconds taken at a time. The delay is this plus `ahead`."
    )
    fade: float = Field(32, ge=1, le=1000, description="Milliseconds from one set of responses to the next.")

    def start(self) -> Lines:
        return Lines()

    def step(self, state: Lines, audio: fb.Audio, responses: Responses | None = None) -> fb.Audio:
        ahead, length, fade = self.extent(audio.context.rate)
        if not state.lines:
            state.lines = [silent_line(length) for _ in range(1 + len(audio.images))]
        flush = ahead if audio.final else 0
        early = min(ahead - state.held, audio.data.shape[1] + flush)
        state.held += early
        outputs = 2 if responses is None else len(responses.references)

        def convolved(n: int, x: fb.Real) -> fb.Real:
            if flush:
                x = np.hstack([x, np.zeros((2, flush), np.float32)])
            return filtered(state.lines[n], x, responses, ahead, fade)[:outputs, early:]

        data = convolved(0, audio.data)
        images = [convolved(n, image) for n, image in enumerate(audio.images.untimed(), 1)]
        return fb.Audio(audio.context, data, (0,) * outputs, fb.Images.of(images), audio.final)

    def extent(self, rate: float) -> tuple[int, int, int]:
        """In samples: the look-ahead, the sound that is kept, and a fade."""
        ahead = samples(self.ahead, rate)
        return ahead, max(ahead + 1, samples(self.length, rate)), max(1, samples(self.fade, rate))

    def plan(self, audio: fb.Shape, responses: fb.Shape | None) -> fb.Shape:
        require_two(audio)
        if responses is None:
            raise fb.FlowbssError("it has no responses.", "Wire `responses` to a convolver.design.")
        rate, frame_hop = audio.rate.value, round(responses.hop.value)
        ahead, length, _ = self.extent(rate)
        span = responses.taps.value + ahead - responses.ahead.value
        for name, has, needs in (("ahead", ahead, responses.ahead.value), ("length", length, span)):
            if has < needs:
                message = f"is less than the responses' {1000 * needs / rate:.4g} ms."
                raise fb.ParameterError(name, message, f"Raise it, or lower the design's `{name}`.")
        # A device calls every node at one pace, so the block divides the STFT's hop.
        block = max(n for n in range(1, max(1, samples(self.block, rate)) + 1) if frame_hop % n == 0)
        out = audio.but(channels=responses.outputs, hop=fb.symbol("N_V", "samples in a block", block))
        return out.given(reference="first")

    def cost(self, audio: fb.Shape, responses: fb.Shape) -> fb.Ops:
        """A pass brings one fade, during which both sets of filters run."""
        taps, fade = 2 * responses.taps, self.extent(audio.rate.value)[2]
        fading = fb.minimum(fade, audio.samples)
        each_sample = fb.Ops(mul=taps, add=taps + 1, other=taps / fade)
        return (audio.samples * each_sample + fading * fb.Ops(mul=taps + 5, add=taps + 3)).run_as("loop")

    def workspace(self, audio: fb.Shape) -> fb.Size:
        return 8 * self.extent(audio.rate.value)[1] + 5

    def delay(self, out: fb.Shape) -> fb.Size:
        return out.hop + self.extent(out.rate.value)[0]

    def picture(self, figure: Any, out: fb.Audio) -> str:
        rows = figure.subplots(len(out.data), sharex=True, sharey=True, squeeze=False)[:, 0]
        starts = np.arange(0, out.data.shape[1], max(1, out.data.shape[1] // 1000))
        for number, (axes, y) in enumerate(zip(rows, out.data, strict=True)):
            low, high = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
            axes.fill_between(starts / out.context.rate, low, high, color=f"C{number}", lw=0.3)
            axes.set(ylabel=f"Output {number + 1}")
        rows[-1].set(xlabel="Time, s")
        return "The outputs, which add up to the first microphone."


def silent_line(length: int) -> Line:
    return Line(
        np.zeros((2, 2 * length), np.float32), np.zeros((2, 2, length), np.float32), np.zeros(4, np.intp)
    )


def filtered(line: Line, x: fb.Real, responses: Responses | None, ahead: int, fade: int) -> fb.Real:
    """(output, sample), `ahead` samples late."""
    x, y = np.ascontiguousarray(x, np.float32), np.empty(x.shape, np.float32)
    if responses is None:  # the filters in use are still zero, and stay so
        convolve(x, y, line.filters[1], line.past, line.filters, line.counters, ahead, 0, fade)
    else:
        skip = ahead - responses.ahead
        convolve(x, y, responses.taps, line.past, line.filters, line.counters, ahead, skip, fade)
    return y


@fb.kernel
def convolve(
    x: fb.Real,
    y: fb.Real,
    taps: fb.Real,
    past: fb.Real,
    filters: fb.Real,
    counters: fb.Indices,
    ahead: int,
    skip: int,
    fade: int,
) -> None:
    """`taps` are looked at once in `fade` samples, and start `skip` samples back."""
    length, count, pace = filters.shape[2], taps.shape[1], np.float32(1 / fade)
    for n in range(x.shape[1]):
        if counters[PHASE] == 0:
            counters[FADING] = take_up(taps, filters, counters[STARTED] == 0)
            counters[STARTED] = 1
        now = (counters[PLACE] if counters[PLACE] else length) - 1
        for m in range(2):
            past[m, now] = past[m, now + length] = x[m, n]
        second = response(filters[1], past, now + skip, count)
        if counters[FADING]:
            u = np.float32(fade - counters[PHASE]) * pace
            old = u * u * (np.float32(3) - np.float32(2) * u)  # from 1 to 0, with no corner at either end
            second += old * (response(filters[0], past, now + skip, count) - second)
        y[0, n], y[1, n] = past[0, now + ahead] - second, second
        counters[PLACE], counters[PHASE] = now, (counters[PHASE] + 1) % fade


@fb.kernel
def take_up(taps: fb.Real, filters: fb.Real, first: bool) -> int:
    """Put these taps in use, and give 1 if they are new. The very first have none to fade from."""
    new = 0
    for m in range(2):
        for j in range(taps.shape[1]):
            if taps[m, j] != filters[1, m, j]:
                new = 1
            filters[0, m, j] = taps[m, j] if first else filters[1, m, j]
            filters[1, m, j] = taps[m, j]
    return new


@fb.kernel
def response(h: fb.Real, past: fb.Real, start: int, count: int) -> np.float32:
    total = np.float32(0)
    for m in range(2):
        x = past[m, start:]
        for j in range(count):
            total += h[m, j] * x[j]
    return total
