from collections.abc import Sequence
from inspect import isroutine
from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb

from . import measures


class Metrics(fb.Node):
    """Scores each output against its talker alone, as heard at the output's reference microphone.

    Every score stands beside the unprocessed mixture's, since doing nothing already scores well on some.
    Outputs are matched to talkers by the Hungarian method. Without the talkers' images it is skipped.
    With a playback it also gives the echo removed: the fall in level while only the far end speaks.
    """

    type = "metrics"
    equation = r"\mathrm{SDR} = 10 \log_{10} \frac{\| h * s \|^2}{\| y - h * s \|^2}"
    on_device = False
    needs_images = True
    also: tuple[str, ...] = Field(
        (), description="Further measures, whose cost is not counted: `stoi`, or functions of your own."
    )

    together: bool = Field(
        False, description="Score against the sum of the talkers. SIR then counts echo and noise."
    )
    settling: float = Field(
        0, ge=0, description="Seconds at the start that are not scored, up to half the scene."
    )

    def run(self, audio: fb.Audio, mixture: Annotated[fb.Audio, fb.Port(default="input")]) -> fb.Scores:
        samples, notes = mixture.data.shape[1], []
        if first := min(round(self.settling * audio.context.rate), samples // 2):
            audio, mixture = audio.between(first, samples), mixture.between(first, samples)
            notes.append(
                f"The first {first / audio.context.rate:g} s are not scored, since the graph adapts then."
            )
        rate, mics = audio.context.rate, list(audio.references)
        alone = _stacked(mixture.images.map(lambda image: image[mics]))
        shares: Sequence[fb.Real] | fb.Real = list(audio.images)
        far = (
            None
            if mixture.played is None
            else measures.far_alone(alone[:, 0].sum(axis=0), mixture.played, rate)
        )
        if self.together:
            alone, shares = _and_the_rest(alone, mixture.data[mics]), _and_the_rest(shares, audio.data)
        wanted = alone[:1] if self.together else alone
        pairs = measures.match(wanted, audio.data)
        scores = []
        for talker, output in pairs:
            truth, both = alone[talker, output], np.stack([audio.data[output], mixture.data[mics[output]]])
            scores.append(
                {
                    "sdr": measures.sdr(truth, both),
                    "si_sdr": measures.si_sdr(truth, both),
                    "sir": [
                        measures.sir([part[output] for part in parts], talker) for parts in (shares, alone)
                    ],
                    "segmental_snr": measures.segmental_snr(truth, both, rate),
                    "cepstral_distortion": measures.cepstral_distortion(truth, both, rate),
                }
                | {name: [_scored(name, truth, heard, rate) for heard in both] for name in self.also}
            )
            if far is not None and far.any():
                scores[-1]["echo_removed"] = [measures.level_fall(both[1, far], both[0, far]), 0.0]
        separated, unprocessed = (
            {n: np.array([s[n][side] for s in scores]) for n in scores[0]} for side in (0, 1)
        )
        talkers, outputs = zip(*((talker + 1, output + 1) for talker, output in pairs), strict=True)
        lost = len(wanted) - len(pairs)
        if lost:
            notes.append(
                f"Only {len(pairs)} of the scene's {len(alone)} talkers have an output. The others count against the scores."
            )
        return fb.Scores(talkers, outputs, separated, unprocessed, lost, self.together, notes=tuple(notes))

    def plan(self, audio: fb.Shape) -> fb.Shape:
        known = [name for name, metric in fb.METRICS.items() if isroutine(metric.source)]
        if unknown := [name for name in self.also if name not in known]:
            fix = f"Choose from {', '.join(known)}, or pass the file that declares it with --nodes."
            raise fb.ParameterError("also", f"names {unknown[0]}, which is not a measure's function.", fix)
        return audio.but(sources=1 if self.together else fb.minimum(audio.sources, audio.channels))

    def finds(self) -> tuple[str, ...]:
        return ("sources",)

    def cost(self, audio: fb.Shape, out: fb.Shape) -> fb.Ops:
        n = audio.samples
        if self.settling:
            n = n - fb.minimum(self.settling * audio.rate, fb.floor(n / 2))
        frame = fb.symbol("N_W", "samples in a scoring frame", measures.FRAME_SECONDS * audio.rate)
        sdr = 6 * fb.ops.fft(n + measures.TAPS) + fb.Ops(mul=4 * measures.TAPS**2, add=4 * measures.TAPS**2)
        sums = fb.Ops(
            mul=(36 + 6 * audio.sources) * n, add=(26 + 6 * audio.sources) * n, other=4 * n, div=7 * n
        )
        return out.sources * (sdr + 8 * n / frame * fb.ops.fft(frame) + sums)


def _stacked(images: fb.Images) -> fb.Real:
    """(talker, output, sample), without holding each image twice."""
    stack = np.empty(0)
    for talker, image in enumerate(images.untimed()):
        if not talker:
            stack = np.empty((len(images), *image.shape), image.dtype)
        stack[talker] = image
    return stack


def _and_the_rest(images: Sequence[fb.Real] | fb.Real, sound: fb.Real) -> fb.Real:
    """The talkers' sum, and all else in the sound, in the place of two talkers."""
    return np.stack([talkers := np.sum(images, axis=0), sound - talkers])


def _scored(name: str, reference: fb.Real, estimate: fb.Real, rate: int) -> float:
    score = fb.METRICS[name].source(reference.astype(float), estimate.astype(float), rate)
    if np.ndim(score) or not np.isrealobj(score) or score is None or not np.isfinite(score):
        raise fb.FlowbssError(f"the measure {name} gave {score!s:.40}.", "Return one finite number.")
    return float(score)
