"""The stream runner under its earlier name."""

import numpy as np

from ..kernels import library
from ..signals import Real
from .runner import StreamRunner


class Team(StreamRunner):
    def follow(self, old: "Team", heard: Real, said: Real) -> None:
        """Learn from the last seconds `heard`, and give each talker the output that `said` had them in."""
        blocks = np.split(heard, range(size := self.block_hops * self.hop, len(heard), size))
        now = np.concatenate([self.step(block, None, learn=True) for block in blocks])
        length = min(len(now), len(said))
        if length and old.run.passes:
            before, after = (np.fft.rfft(x[-length:], axis=0) for x in (said, now))
            # At its best lag, since the talkers may now be heard at another microphone.
            likeness = abs(np.fft.irfft(before[:, :, None] * after[:, None].conj(), axis=0)).max(axis=0)
            self._order = library("scipy.optimize").linear_sum_assignment(likeness, maximize=True)[1]
