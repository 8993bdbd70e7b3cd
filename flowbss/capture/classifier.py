"""The channel classifier. It finds a device's processed output and playback references, which are no microphones.

The microphones of one device grow loud and soft together, which settles most recordings at once. Otherwise
the channels fall into groups that do, and each group is compared with the largest others. Stretches of the
recording vote until each channel has been judged a few times.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording, Samples
from .lowband import RATE, TINY, Evidence
from .playback import LEAD, playback
from .processed import processed
from .spectra import Spectra, phat
from .windows import decimated

PROCESSED = "is the device's own processed output"
PLAYBACK = "is a playback reference, not a microphone"

STRETCH = round(12.288 * RATE)  # several phrases
SHORTEST = round(1.5 * RATE)  # less shows nothing
FRAME = round(0.064 * RATE)  # over which a level is measured
REACH = round(0.5 * RATE)  # more than the delay of a device's buffers
SOFTEST = 0.03  # power, relative to a channel's mean; softer frames are ruled by its own noise
TOGETHER = 0.8  # dB: how far the levels of microphones up to 10 cm apart waver against each other
VARIED = 2  # dB: how far the level of speech wavers at the least, and that of steady noise does not
RELATED = 8  # standard deviations of a correlation that chance does not reach
WITNESSES = 3  # groups with which each is compared
VOTES = 3

Vote = tuple[str, Evidence]
CLEAR: Vote = ("", Evidence.AGAINST)


def classify(recording: Recording, channels: Sequence[int]) -> dict[int, str]:
    """Those of the live `channels` that are not microphones, each with what it is. In doubt it is one."""
    votes: list[list[Vote]] = [[] for _ in channels]
    started = np.zeros(len(channels), bool)
    for low in decimated(recording, channels, recording.rate // RATE, STRETCH) if len(channels) > 1 else ():
        pending = {row for row, own in enumerate(votes) if len(own) < VOTES}
        for row, vote in _judge(low, pending, started).items():
            votes[row].append(vote)
        started |= low.any(axis=1)
        if min(map(len, votes)) >= VOTES:
            break
    found = {}
    for channel, own in zip(channels, votes, strict=True):
        if 2 * own.count(CLEAR) < len(own):
            found[channel] = max(own, key=lambda vote: vote[1])
    if len(channels) - len(found) < 2:
        # One microphone and what its loudspeaker plays are the two sides of a call.
        found = {channel: vote for channel, vote in found.items() if vote == (PROCESSED, Evidence.CERTAIN)}
    return {channel: what for channel, (what, _) in found.items()} if len(found) < len(channels) else {}


def _judge(low: Samples, pending: set[int], started: NDArray[np.bool_]) -> dict[int, Vote]:
    """A vote on each `pending` row of one stretch, unless it shows nothing about that row.

    `started` marks the rows that had sound before it.
    """
    if low.shape[1] < SHORTEST:
        return {}
    groups = _groups(low)
    if len(groups) == 1:
        return dict.fromkeys(pending.intersection(groups[0]), CLEAR)

    @cache
    def phases(row: int) -> Spectra:
        return phat(np.fft.rfft(np.diff(low[row]), 1 << (low.shape[1] + REACH).bit_length(), norm="ortho"))

    @cache
    def lag(first: int, second: int) -> int | None:
        """By how many samples `second` follows, if at all. In GCC-PHAT neither bass nor echoes blur the peak."""
        correlation = abs(
            np.roll(np.fft.irfft(phases(second) * phases(first).conj()), REACH)[: 2 * REACH + 1]
        )
        related = correlation.max() > RELATED * np.sqrt(np.mean(correlation**2))
        return int(correlation.argmax()) - REACH if related else None

    def vote(suspect: int, alone: bool, witnesses: dict[int, int]) -> Vote | None:
        """`witnesses` maps a row to the size of the group that it stands for."""
        lags = {row: late for row in witnesses if (late := lag(row, suspect)) is not None}
        made = max([Evidence.NONE, *(processed(low[row], low[suspect], late) for row, late in lags.items())])
        if made >= (Evidence.LIKELY if alone else Evidence.CERTAIN):  # a group is more often the microphones
            return PROCESSED, made
        if not (ahead := {row: late for row, late in lags.items() if late <= -LEAD}):
            return CLEAR if any(lags.values()) else None  # the two sides of a reference have no lag
        beside = [
            low[row] for row in (suspect - 1, suspect + 1) if 0 <= row < len(low) and lag(row, suspect) == 0
        ]
        played = [
            playback(low[row], low[suspect], late, beside, started[suspect]) for row, late in ahead.items()
        ]
        if Evidence.AGAINST in played:
            return CLEAR
        agreeing = sum(witnesses[row] for row, evidence in zip(ahead, played, strict=True) if evidence)
        # One lavalier may miss another briefly.
        enough = Evidence.LIKELY if agreeing > 1 else Evidence.CERTAIN
        return (PLAYBACK, max(played)) if max(played) >= enough else None

    votes: dict[int, Vote] = {}
    for group in groups:
        witnesses = {
            other[0]: len(other) for other in [each for each in groups if each is not group][:WITNESSES]
        }
        if not (rows := sorted(pending.intersection(group))):
            continue
        alone = len(group) == 1
        first = vote(rows[0], alone, witnesses)
        for row in rows:  # one row may clear its group, but each is accused on its own evidence
            if own := first if row == rows[0] or first in (None, CLEAR) else vote(row, alone, witnesses):
                votes[row] = own
    return votes


def _groups(low: Samples) -> list[list[int]]:
    """The rows whose levels rise and fall together, the largest group first. Silent rows are in none, and
    in steady noise there are no groups.
    """
    frames = low[:, : low.shape[1] // FRAME * FRAME].reshape(len(low), -1, FRAME)
    frames = frames - frames[..., :1]
    power = np.vecdot(frames, frames).astype(float) - frames.sum(axis=2, dtype=float) ** 2 / FRAME
    level = 10 * np.log10(power / (power.mean(axis=1, keepdims=True) + TINY) + SOFTEST)
    left, groups = np.flatnonzero(power.any(axis=1)), []
    if level.std(axis=1).max() < VARIED:
        return []
    while len(left):
        together = (level[left] - level[left[0]]).std(axis=1) < TOGETHER
        groups.append(left[together].tolist())
        left = left[~together]
    return sorted(groups, key=len, reverse=True)
