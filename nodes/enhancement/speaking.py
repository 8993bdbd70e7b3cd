import math

import numpy as np
from pydantic import Field

import flowbss as fb
from flowbss import SOUND_SPEED, Array

from ..activity.vad import SPEECH_BAND
from .interference import TINY, Interference, hop_seconds, pace_of
from .noise import TRUST

ONSET = 0.05  # seconds that a sound must last to be speech: longer than a click, and shorter than a syllable
STEP = 5  # degrees between the directions that are tried
VOTERS = 4  # bins in each frame, one from each part of the band
PHASES = 256  # in the table of phasors, which on a chip is several times faster than a sine and a cosine
STRAIGHT = 0.02  # of its length: an array that is no wider is a line


class NearSpeech(fb.FrameNode):
    """Voice activity and direction for one clean channel.

    Someone speaks while the clean sound stands above the noise and the residual echo, and for a hangover after it.
    The direction is the peak of a running steered response power with phase transform (SRP-PHAT; DiBiase, 2000), in
    which only the clearest bins of each frame vote. It is in degrees from +y toward +x, and is held through
    pauses. A line of microphones cannot tell its sides apart, so it gives the side of +y.
    """

    type = "speaking"
    equation = (
        r"\hat\varphi = \arg\max_\varphi \sum_{k,l} \left| \sum_m \frac{X_m(k,l)}{|X_m(k,l)|}"
        r" e^{-j \omega_k \tau_m(\varphi)} \right|^2"
    )

    margin: float = Field(
        -3, ge=-20, le=40, description="dB of clean sound over the unfiltered interference."
    )
    hangover: float = Field(0.3, ge=0, le=10, description="Seconds for which a turn outlasts its sound.")
    memory: float = Field(0.3, ge=0.02, le=60, description="Seconds of speech that the direction rests on.")

    def start(self) -> dict[str, fb.Real]:
        return {}

    def step(
        self,
        state: dict[str, fb.Real],
        clean: fb.Spectra,
        spectra: fb.Spectra,
        noise: Interference,
        residual: Interference,
    ) -> fb.Speaking:
        grid, hop = clean.grid, hop_seconds(clean.grid)
        if not state:
            state["counts"], state["response"] = np.zeros(3, np.intp), np.zeros(360 // STEP, np.float32)
        low, high = np.searchsorted(grid.hertz, SPEECH_BAND)
        y = clean.by_frame()[:, 0, low:high]
        power, unwanted = y.real**2 + y.imag**2, noise.power[:, low:high] + residual.power[:, low:high] + TINY
        loud = power.sum(axis=1) > 10 ** (self.margin / 10) * unwanted.sum(axis=1)
        active = hold(
            loud, state["counts"], round(TRUST / hop), math.ceil(ONSET / hop), round(self.hangover / hop) + 1
        )
        azimuth = np.full(len(active), np.nan, np.float32)
        if array := grid.context.array:
            degrees, leads = directions(array, spectra.references)
            x, steps = spectra.by_frame()[:, :, low:high], (PHASES * grid.hertz[low:high]).astype(np.float32)
            phasors = np.exp(-2j * np.pi * (np.arange(PHASES) + 0.5) / PHASES).astype(np.complex64)
            response, pace = state["response"][: len(degrees)], pace_of(self.memory, hop)
            azimuth = degrees[
                locate(x, power / unwanted, loud, steps, leads - leads.min(), phasors, response, pace)
            ]
        return fb.Speaking(grid.context, active[None], azimuth[None], grid.hop, (grid.size - grid.hop) // 2)

    def plan(self, clean: fb.Shape) -> fb.Shape:
        return clean.but(outputs=1)

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        band = (SPEECH_BAND[1] - SPEECH_BAND[0]) * spectra.fft / spectra.rate
        each = band * fb.Ops(mul=2, add=5)
        if spectra.array:
            tried = len(directions(spectra.array, tuple(range(len(spectra.array.positions))))[0])
            steering = spectra.channels * fb.Ops(mul=5, add=4, other=2) + fb.Ops(mul=2, add=2)
            each += band * fb.Ops(other=1, div=1) + tried * (VOTERS * steering + fb.Ops(mul=1, other=1))
        return (spectra.frames * each).run_as("loop")

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return 360 // STEP + 3 * (SPEECH_BAND[1] - SPEECH_BAND[0]) * spectra.fft / spectra.rate


def directions(array: Array, microphones: tuple[int, ...]) -> tuple[fb.Real, fb.Real]:
    """Azimuths in degrees, and (azimuth, microphone): the seconds by which a plane wave from there comes early."""
    points = array.points[list(microphones), :2]
    points, degrees = points - points[0], np.arange(-180.0, 180, STEP)
    x, y = points[np.hypot(*points.T).argmax()]
    if abs(points @ [-y, x]).max() <= STRAIGHT * (x * x + y * y):
        broadside = 90 - (90 + np.degrees(np.arctan2(y, x))) % 180
        degrees = broadside + np.arange(-90, 91, STEP)
    toward = np.column_stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    return degrees.astype(np.float32), (toward @ points.T / SOUND_SPEED).astype(np.float32)


@fb.kernel
def hold(loud: fb.Real, counts: fb.Indices, settling: int, onset: int, hangover: int) -> fb.Real:
    """`counts` holds the loud frames in a row, those left of the hangover, and those since the start.

    While the noise's estimate is `settling`, all sound is loud, and none is taken for speech.
    """
    active = np.zeros(len(loud), np.bool_)
    for t in range(len(loud)):
        counts[2] = min(counts[2] + 1, settling)
        counts[0] = min(counts[0] + 1, onset) if loud[t] and counts[2] == settling else 0
        counts[1] = hangover if counts[0] == onset else max(counts[1] - 1, 0)
        active[t] = counts[1] > 0
    return active


@fb.kernel
def locate(
    x: fb.Complex,
    clarity: fb.Real,
    loud: fb.Real,
    steps: fb.Real,
    leads: fb.Real,
    phasors: fb.Complex,
    response: fb.Real,
    pace: float,
) -> fb.Indices:
    """The best direction after each frame. `steps` is each bin's frequency, in phasors a second."""
    frames, channels, bins = x.shape
    best, phases = np.zeros(frames, np.intp), np.empty(channels, np.complex64)
    for t in range(frames):
        share = pace if loud[t] else 0.0
        for d in range(len(response)):
            response[d] *= 1 - share
        for voter in range(min(VOTERS, bins)):
            k = first = voter * bins // min(VOTERS, bins)
            for other in range(first + 1, (voter + 1) * bins // min(VOTERS, bins)):
                if clarity[t, other] > clarity[t, k]:
                    k = other
            weight = share * clarity[t, k] / (1 + clarity[t, k])
            for m in range(channels):
                phases[m] = x[t, m, k] * (weight / (abs(x[t, m, k]) + TINY))
            for d in range(len(response)):
                beam = 0j
                for m in range(channels):
                    phase = int(min(max(steps[k] * leads[d, m], 0.0), 1e6)) % PHASES
                    beam += phases[m] * phasors[phase]
                response[d] += beam.real * beam.real + beam.imag * beam.imag
        best[t] = np.argmax(response)
    return best
