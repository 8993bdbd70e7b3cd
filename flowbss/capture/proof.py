"""The proof that a repair needs: the channels must then explain each other better.

Microphones in one room hear each other's sound, so their cross-correlation (GCC-PHAT) has a peak whenever either is
loud. The sides of a call have none. An echo on the line, or a loopback, has one too, but only one way: the other
side's own voice is in no second channel. Nothing can be concluded about one side from another, so none is repaired.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations

import numpy as np

from ..audio.recording import Recording
from .cells import LOUD, Fault
from .drift import CLEAR, Span
from .filling import BRIEF, HELPERS
from .resampling import SAME
from .spectra import REACH, TINY

UNHEARD = 1e-3  # of one channel's power, each against its own speech: less in another is no bleed
OWN = 0.05  # of a channel's sound: more than its knocks and rustles come to


@dataclass(frozen=True)
class Relation:
    """`coherence` is the squared mean of two channels' phase differences, and 0 if they share no sound."""

    coherence: float
    one_way: bool = False

    @property
    def explained(self) -> float:
        """How well they explain each other."""
        return 0.0 if self.one_way else self.coherence


def relation(recording: Recording, first: int, second: int) -> Relation:
    """From segments spread over the recording."""
    span = Span(recording, (first, second), SAME, 0, recording.samples)
    whole = span.cross.sum(axis=0, keepdims=True)
    correlations = abs(np.fft.irfft(np.concatenate([span.cross, whole])))
    reach = int(2 * REACH * span.hertz * correlations.shape[1])
    peaks = np.roll(correlations, reach, axis=1)[:, : 2 * reach + 1].max(axis=1)
    clear = peaks > CLEAR * np.sqrt((correlations**2).mean(axis=1))
    shared = np.flatnonzero(clear[:-1])
    if len(shared) < 2 and not clear[-1]:
        return Relation(0.0)
    levels = span.power / (np.quantile(span.power, LOUD, axis=0, method="higher") + TINY)
    own = (levels[:, ::-1] < UNHEARD * levels) & ~clear[:-1, None]
    sound = levels.clip(max=1)
    # Before the first shared sound and after the last, one recorder may just be off, though not for most of the time.
    mostly = len(shared) and 2 * np.ptp(shared) > len(sound)
    both = slice(shared[0], shared[-1] + 1) if mostly else slice(None)
    keeps = (sound * own)[both].sum(axis=0) > OWN * sound[both].sum(axis=0)
    return Relation(float(np.mean(abs(whole / len(span.cross)) ** 2)), bool(keeps[0] != keeps[1]))


def is_gated(pauses: int, cuts: int) -> bool:
    """A gate, or the side of a call, falls silent only once its sound has faded. A failure strikes at any time."""
    return pauses > max(cuts, 1)


class Proof:
    """What the relations among the `live` channels prove. Each is measured only if it is needed."""

    def __init__(self, recording: Recording, live: list[int]) -> None:
        self._live, self._brief = live, BRIEF * recording.rate
        self._relation = cache(partial(relation, recording))

    def failures(self, outages: list[Fault]) -> list[Fault]:
        """The outages of channels that would have heard something, and are not gated."""
        lasting = [each for each in outages if each.length > self._brief]
        cuts = Counter(each.channel for each in lasting if each.kind == "outage" and each.start)
        # Silence from the start suggests a gate too, but counts for nothing against a cut.
        pauses = Counter(each.channel for each in lasting if each.kind != "outage" or not cuts[each.channel])
        outages = [each for each in outages if each.kind != "rest"]
        failed = {
            channel
            for channel in {each.channel for each in outages}
            if not is_gated(pauses[channel], cuts[channel]) and self.hears(channel)
        }
        return [replace(each, kind="outage") for each in outages if each.channel in failed]

    def sides(self, failures: list[Fault]) -> bool:
        """Whether no two channels hear each other. A microphone that drops out makes sound go one way too."""
        dropouts = any(each.start and each.length > self._brief for each in failures)
        relations = (self._relation(*pair) for pair in combinations(self._live, 2))
        return all(not each.coherence or (each.one_way and not dropouts) for each in relations)

    def hears(self, channel: int) -> bool:
        """Whether it shares sound with any of its neighbours."""
        neighbours = sorted(set(self._live) - {channel}, key=lambda other: abs(other - channel))[:HELPERS]
        return any(self._relation(*sorted((channel, other))).coherence for other in neighbours)
