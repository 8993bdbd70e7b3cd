from dataclasses import dataclass, field

import numpy as np

import flowbss as fb

from .framing import batch_frames, published_transform


@dataclass
class Overlap:
    """Sums that later frames still add to: the mixture's first, then each image's."""

    tails: list[fb.Real] = field(default_factory=list)
    dropped: int = 0  # samples of the STFT's padding
    given: int = 0


class Istft(fb.FrameNode):
    """The inverse STFT, by weighted overlap-add: it turns spectra back into sound.

    The synthesis window is the dual of the STFT's, so untouched spectra give back every sample.
    """

    type = "istft"
    equation = r"y(n) = \sum_l v(n - l N_H) \, \mathrm{IFFT}[Y(\cdot,l)](n - l N_H)"

    def start(self) -> Overlap:
        return Overlap()

    def step(self, state: Overlap, spectra: fb.Spectra) -> fb.Audio:
        grid, padding = spectra.grid, spectra.grid.size - spectra.grid.hop
        channels, sounds = spectra.data.shape[1], 1 + len(spectra.images)
        if [len(tail) for tail in state.tails] != [channels] * sounds:
            state.tails = [np.zeros((channels, padding), np.float32) for _ in range(sounds)]
        count = spectra.data.shape[2] * grid.hop
        first = min(max(0, padding - state.dropped), count)
        last = count if spectra.length is None else first + spectra.length - state.given
        data = synthesise(spectra.data, state.tails[0], grid)[:, first:last]
        alone = enumerate(spectra.images.untimed(), 1)
        images = fb.Images.of([synthesise(image, state.tails[n], grid)[:, first:last] for n, image in alone])
        state.dropped, state.given = state.dropped + first, state.given + count - first
        top, rate = (grid.band - 1) * grid.context.rate / grid.size, grid.context.rate
        lost = f"Only 0 to {round(top, -2):g} Hz is separated. The recording goes up to {rate / 2:g} Hz."
        final, notes = spectra.length is not None, (() if grid.band > grid.size // 2 else (lost,))
        spoiled = None if spectra.spoiled is None else np.repeat(spectra.spoiled, grid.hop)[first:last]
        return fb.Audio(grid.context, data, spectra.references, images, final, spoiled=spoiled, notes=notes)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return spectra

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        overlap_add = fb.Ops(mul=spectra.fft, add=spectra.fft, work="loop")
        return spectra.channels * spectra.frames * (fb.ops.fft(spectra.fft) + overlap_add)

    def published(self, spectra: fb.Shape) -> dict[str, fb.Formula]:
        return published_transform(spectra)

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        return spectra.channels * (spectra.fft - spectra.hop)  # the tails


def synthesise(spectra: fb.Complex, tail: fb.Real, grid: fb.Grid) -> fb.Real:
    """(channel, sample): a hop for each frame. Bins above the band count as zero."""
    _, channels, count = spectra.shape
    sound = np.empty((channels, count * grid.hop), np.float32)
    batch = batch_frames(grid.size, channels)
    for first in range(0, count, batch):
        some = np.ascontiguousarray(spectra.T[first : first + batch], np.complex64)
        frames = sparing_silence(some, grid.size) if count > batch else np.fft.irfft(some, grid.size)
        overlap_add(frames, grid.windows[1], tail, sound, first)
    return sound


def sparing_silence(spectra: fb.Complex, size: int) -> fb.Real:
    """The inverse FFTs of (frame, channel, bin), but for the frames of zeros that most talkers of a meeting have.

    A device must have the time for every frame, so only long chunks take this way, and the cost counts them all.
    """
    silent = spectra[..., spectra.shape[2] // 2] == 0
    if silent.any():
        silent[silent] = ~spectra[silent].view(np.float32).any(axis=1)
    if not silent.any():
        return np.fft.irfft(spectra, size)
    frames = np.zeros((*silent.shape, size), np.float32)
    frames[~silent] = np.fft.irfft(spectra[~silent], size)
    return frames


@fb.kernel
def overlap_add(frames: fb.Real, window: fb.Real, tail: fb.Real, sound: fb.Real, first: int) -> None:
    """Each frame completes one hop of the sound, and the rest moves up in the tail."""
    count, channels, size = frames.shape
    hop = size - tail.shape[1]
    for t in range(count):
        for m in range(channels):
            frame, done, old = frames[t, m], sound[m, (first + t) * hop :], tail[m]
            for n in range(hop):
                done[n] = old[n] + window[n] * frame[n]
            for at in range(hop, size, hop):
                into, later, weights, new = old[at - hop :], old[at:], window[at:], frame[at:]
                if len(later):
                    for n in range(hop):
                        into[n] = later[n] + weights[n] * new[n]
                else:
                    for n in range(hop):
                        into[n] = weights[n] * new[n]
