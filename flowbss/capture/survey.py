"""Which channels are dead or copies, and whether the recording holds sound at all.

One pass gathers the channels' means and covariance. That settles most recordings. A channel that is very
faint, or very like another, gets a closer look in `soundless.py` or `copies.py`.
Every test compares ratios of centred signals, so neither level nor offset matters.
"""

from dataclasses import dataclass, field

import numpy as np

from ..audio.recording import Recording, Samples
from ..errors import FlowbssError
from ..kernels import kernel
from .cells import Floats
from .copies import is_copy
from .soundless import soundless
from .windows import BLOCK

MIN_SECONDS = 0.5
SMALLEST, LARGEST = (
    1e-12,
    1e12,
)  # a level below the one is silence, and a sample beyond the other is not audio
FAINT = 2e-2  # power, relative to the loudest channel
SETTLING = 10  # power over squared activity. Noise has about 1, so the rest is a change of level
ALIKE, IDENTICAL = 0.2, 1e-9  # the share of a channel's power that a multiple of another leaves unexplained
FEW = 4  # channels, up to which dot products are faster than a matrix product


@dataclass(eq=False)
class Survey:
    """Each channel's mean, the `live` microphones in order, and `why` each other one is not, like "is dead"."""

    offset: Floats
    live: list[int]
    why: dict[int, str] = field(default_factory=dict)
    refusal: FlowbssError | None = None  # if fewer than two are live

    def leave_out(self, why: dict[int, str], message: str, fix: str) -> None:
        """`message` and `fix` are the refusal, if this leaves too few."""
        self.why |= why
        self.live = [channel for channel in self.live if channel not in why]
        if len(self.live) < 2 and not self.refusal:
            self.refusal = FlowbssError(message, fix)


def survey(recording: Recording) -> Survey:
    """Of the channels chosen by hand, or else of all. What is mono, too short or not sound is refused at once."""
    name = recording.name
    if recording.channels < 2:
        raise FlowbssError(
            f"{name} is mono, and separation needs at least two microphones.",
            "Record in stereo, or give one mono file for each microphone.",
        )
    if recording.samples < MIN_SECONDS * recording.rate:
        raise FlowbssError(
            f"{name} is too short: {recording.samples / recording.rate:.4g} s.",
            f"Give at least {MIN_SECONDS} s; several seconds separate better.",
        )
    offset, activity, covariance = _moments(recording)
    found = Survey(offset, recording.microphones)
    power, loudest = covariance.diagonal(), max(found.live, key=lambda channel: activity[channel])
    if power[found.live].max() < SMALLEST**2:
        raise FlowbssError(f"{name} is silent.", "Check that the microphones were on, and record again.")

    faint = (power < FAINT * power[loudest]) | (activity**2 < FAINT * activity[loudest] ** 2)
    dead = [channel for channel in found.live if power[channel] <= 0]
    dead += soundless(recording, [each for each in found.live if faint[each] and each not in dead], loudest)
    settles = np.minimum(power, offset**2) > SETTLING * activity**2
    found.leave_out(
        {channel: "is an unconnected input" if settles[channel] else "is dead" for channel in dead},
        f"{name}: only channel {loudest + 1} is live; the rest is silence or faint noise.",
        "Check that two microphones are connected and switched on, and record again.",
    )
    which = "the two channels" if recording.channels == 2 else "all live channels"
    found.leave_out(
        _copies(recording, sorted(found.live), covariance),
        f"{name}: {which} are copies of each other, so they hold no spatial cue.",
        "Record in stereo with two microphones.",
    )
    return found


def _copies(recording: Recording, live: list[int], covariance: Floats) -> dict[int, str]:
    """Exact multiples of an earlier channel; or all but the first, if none adds a spatial cue to it."""
    among = covariance[np.ix_(live, live)]
    unexplained = 1 - among**2 / np.outer(among.diagonal(), among.diagonal())
    originals = {
        live[row]: live[column] for row, column in enumerate((unexplained < IDENTICAL).argmax(axis=1))
    }
    first, *others = (channel for channel in live if originals[channel] == channel)
    if (unexplained[0] < ALIKE).all() and all(is_copy(recording, first, each, covariance) for each in others):
        originals |= dict.fromkeys(others, first)
    return {copy: f"is a copy of channel {of + 1}" for copy, of in originals.items() if copy != of}


def _moments(recording: Recording) -> tuple[Floats, Floats, Floats]:
    """Each channel's mean and activity, and the covariance of the channels.

    Activity is the mean size of the change over a millisecond. Unlike power, it hardly feels a drift or jump.
    """
    channels, millisecond = recording.channels, recording.rate // 1000
    origin, total, change = np.zeros((3, channels))
    products = np.zeros((channels, channels))
    for index, block in enumerate(recording.blocks(BLOCK)):
        if index == 0:
            origin = block[0].astype(np.float64)  # measured from here, an offset cannot swamp a quiet signal
        x = _centred(np.require(block, None, ("C", "W")), origin, total)
        change += millisecond * abs(np.diff(x[:, ::millisecond])).sum(axis=1)
        products += np.vecdot(x[:, None], x) if channels <= FEW else x @ x.T
    mean = total / recording.samples
    return origin + mean, change / recording.samples, products / recording.samples - np.outer(mean, mean)


@kernel
def _centred(block: Samples, origin: Floats, total: Floats) -> Floats:
    """(channel, sample), less `origin`. Each channel's sum is added to `total`."""
    x = np.empty((block.shape[1], len(block)))
    for channel in range(len(x)):
        row, start, summed = x[channel], origin[channel], 0.0
        for n in range(len(row)):
            row[n] = block[n, channel] - start
        for n in range(len(row)):
            summed += row[n]
        total[channel] += summed
    return x


def not_audio(recording: Recording, block: Samples, start: int) -> FlowbssError:
    """Names the first sample of `block` that is not finite, or else its largest."""
    if np.isfinite(block).all():
        return FlowbssError(
            f"{recording.name} reaches {abs(block).max():.3g}, too large a value for audio.",
            "Check the sample format, or scale the samples to between -1 and 1.",
        )
    sample, channel = np.argwhere(~np.isfinite(block))[0]
    what = "NaN" if np.isnan(block[sample, channel]) else "infinity"
    time = (start + sample) / recording.rate
    return FlowbssError(
        f"{recording.name}: channel {channel + 1} holds {what} at {time:.3f} s (sample {start + sample}).",
        "Repair or cut out that part, or export the recording again.",
    )
