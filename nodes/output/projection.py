"""Projection back: each talker's image at microphones other than their own, whatever separated them.

In each bin, the filters H that best explain the microphones x by the talkers s are

    H = E[x s^H] E[s s^H]^-1,

and talker k at microphone m is H_mk s_k. A room rings for longer than a frame, so some of x stays unexplained.
That is shared among the talkers and the background, by their powers in each bin of each frame.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

import flowbss as fb

from ..stft.forward import Stft
from ..stft.inverse import Istft

STFT, ISTFT = Stft(size="256ms", overlap=0.5, window="sqrt_hann"), Istft()  # a frame spans the early echoes
BLOCK = (2.0, 10.0)  # seconds from one fit of the filters to the next: the least and the most
BLOCK_VALUES = 2_000_000  # samples times images: a block's images are held at once
AT_ONCE = 1 << 18  # bins times frames times images that are made together
HALF_LIFE = 10.0  # seconds, of the past's weight in a fit
LOADING = 1e-3  # of each talker's power: outputs that are nearly copies get no huge, opposite filters
FAINTEST = 1e-9  # of all talkers' power: a silent output gets no filter
TINY = 1e-30


def block_seconds(rate: fb.Size, images: fb.Size) -> fb.Formula:
    return fb.maximum(BLOCK[0], fb.minimum(BLOCK[1], BLOCK_VALUES / fb.Formula.of(rate * images)))


class Projector:
    """`homes` has the microphone that a talker is heard at, if it is among them, as the first talker's must be."""

    def __init__(self, context: fb.Context, talkers: int, microphones: int, homes: Mapping[int, int]) -> None:
        self.context, self.talkers, self.microphones, self.homes = context, talkers, microphones, homes
        self.hop = STFT.length(context.rate) // 2
        seconds = block_seconds(context.rate, talkers * microphones).value
        self.block = round(seconds * context.rate / self.hop) * self.hop
        self.forgetting = 0.5 ** (seconds / HALF_LIFE)
        self.analysis, self.synthesis, self.moments = STFT.start(), ISTFT.start(), np.zeros((), np.float32)
        self.unread, self.unanswered = fb.Queue(), fb.Queue()

    def parts(self, sound: fb.Real, final: bool) -> fb.Real:
        """From the talkers and then the microphones, (part, microphone, sample). The last part is the background."""
        self.unread.put(sound)
        self.unanswered.put(sound)
        blocks, left = divmod(len(self.unread), self.block)
        ready = len(self.unanswered) if final else max(0, len(self.unanswered) - left - self.hop)
        parts, done = np.empty((self.talkers + 1, self.microphones, ready), np.float32), 0
        for number in range(blocks + 1 if final else blocks):
            for images in self._block(final=number == blocks):
                given = self.unanswered.take(images.shape[-1])
                for talker, home in self.homes.items():
                    images[talker, home] = given[talker]
                span, done = slice(done, done + images.shape[-1]), done + images.shape[-1]
                parts[:-1, :, span], parts[-1, :, span] = images, given[self.talkers :] - images.sum(axis=0)
        return parts

    def _block(self, final: bool) -> Iterator[fb.Real]:
        """Fit the filters to the next block, and give its images (talker, microphone, sample) a few hops at a time."""
        spectra = STFT.step(
            self.analysis, fb.Audio(self.context, self.unread.take(self.block), (), final=final)
        )
        x = spectra.data
        self.moments = self.forgetting * self.moments + np.vecdot(x[:, None, : self.talkers], x[:, :, None])
        filters = least_squares(self.moments, self.homes)
        count, together = x.shape[2], max(1, AT_ONCE // filters.size)
        for first in range(0, count, together):
            images = images_of(x.T[first : first + together], filters, self.homes[0])
            images = images.reshape(len(images), -1, len(x)).T
            length = spectra.length if first + together >= count else None
            sound = ISTFT.step(self.synthesis, replace(spectra, data=images, length=length)).data
            yield sound.reshape(self.talkers, self.microphones, -1)


def least_squares(moments: fb.Complex, homes: Mapping[int, int]) -> fb.Complex:
    """H as (talker, microphone, bin), from the moments (bin, talker or microphone, talker)."""
    talkers = moments.shape[-1]
    own, cross = moments[:, :talkers], moments[:, talkers:]
    powers = own.diagonal(axis1=1, axis2=2).real
    loading = LOADING * powers + FAINTEST * powers.sum(axis=1, keepdims=True) + TINY
    filters = np.linalg.solve((own + loading[..., None] * np.eye(talkers)).mT, cross.mT)
    filters[:, list(homes), list(homes.values())] = 1
    return np.ascontiguousarray(filters.transpose(1, 2, 0), np.complex64)


def images_of(frames: fb.Complex, filters: fb.Complex, first: int) -> fb.Complex:
    """(frame, talker, microphone, bin). What is unexplained at the `first` talker's microphone is the background."""
    talkers, microphones, _ = filters.shape
    images = filters * frames[:, :talkers, None]
    if microphones == 1:
        return np.asarray(images)
    rest, powers = frames[:, None, talkers:] - images.sum(axis=1, keepdims=True), abs(images) ** 2
    shares = powers / (powers.sum(axis=1, keepdims=True) + abs(rest[:, :, first, None]) ** 2 + TINY)
    shares[:, :, first] = 0
    return np.asarray(images + shares * rest)


def projection_cost(talkers: fb.Shape, microphones: fb.Size) -> fb.Ops:
    count, size = talkers.channels, STFT.length(talkers.rate.value)
    images, rows, bins = count * microphones, count + microphones, size // 2 + 1
    framed = talkers.but(fft=size, frames=fb.ceil(2 * talkers.samples / size) + 1)
    transforms = STFT.cost(framed.but(channels=rows)) + ISTFT.cost(framed.but(channels=images))
    fits = 1 + fb.floor(talkers.samples / (block_seconds(talkers.rate, images) * talkers.rate))
    fit = fb.ops.solve(count, microphones) + count * (rows * fb.Ops(2, 2) + count * fb.Ops(1, 1))
    sharing = images * fb.Ops(mul=5, add=6, div=2) + fb.Ops(3, 2, div=1)
    each_frame = fb.ops.matmul(rows, 1, count) + images * fb.Ops(4, 2) + fb.switch(microphones - 1) * sharing
    return (
        transforms + bins * (fits * fit + framed.frames * each_frame) + fb.Ops(add=images * talkers.samples)
    )
