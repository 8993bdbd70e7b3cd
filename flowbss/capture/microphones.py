"""The step before any graph. Channels keep their numbers throughout, so that every message names the user's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Recording, Samples
from ..errors import FlowbssError
from .bangs import find_bangs
from .bypass import Bypass, withheld
from .cells import Cells, Fault, Floats, Speech, joined, ramps
from .checks import OneMicrophone, Survey, survey
from .clocks import find_clocks
from .filling import BRIEF, filled, teams_for
from .glitches import mend_glitches
from .impostors import impostors
from .notes import clock_notes, fault_notes, left_out_notes
from .outages import find_outages
from .resampling import Clock, resampled
from .windows import Window, changed, windows


@dataclass(frozen=True, eq=False)
class Microphones:
    """Graphs hear the `channels` of `recording`, less their `offset`. A clean recording is the one given."""

    recording: Recording
    channels: NDArray[np.intp]
    offset: Floats
    notes: list[str]
    unwithheld: Recording
    alone: list[Fault]  # where one channel is left, and which
    bangs: list[Fault]

    @staticmethod
    def of(recording: Recording) -> "Microphones":
        """The recording as it is: every channel is a live microphone, and nothing is mended."""
        channels = recording.channels
        return Microphones(recording, np.arange(channels), np.zeros(channels), [], recording, [], [])

    @property
    def live(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.recording.channels), self.channels)

    def bypass(self) -> Bypass:
        return Bypass(self.unwithheld, self.alone, self.offset)

    def spoiled(self, first: int, length: int) -> NDArray[np.bool_] | None:
        """Which of these samples learning should not see, if any."""
        spans = [(bang.start - first, bang.stop - first) for bang in self.bangs]
        return ramps(length, spans, 0) > 0 if spans else None


def capture(recording: Recording) -> Microphones:
    """Mend a recording and find its microphones, or refuse it if it holds nothing to separate."""
    recording = _only_chosen(recording)
    mended = mend_glitches(recording)
    found, live, why = find_microphones(mended.recording)
    clocks, offset, timing = find_clocks(mended.recording, live), found.offset, list[str]()
    if clocks or recording.lengths:
        # A burst is known by being absent from the other channels, which can be judged only on one clock.
        first = mend_glitches(recording, bursts=False)
        aligned, timing = _aligned(changed(first.recording, partial(_centred, offset)), clocks, live[0])
        mended, offset = mend_glitches(aligned), 0 * offset
        mended.faults.extend(first.faults)
    assert mended.speech
    sound = mended.recording
    outages, bangs = _watch(sound, live, mended.speech, mended.cells)
    teams, lasting, alone = teams_for(outages, live, recording.rate, sound.samples)
    sound = filled(sound, teams, outages, offset) if teams else sound
    glitches = [fault for fault in mended.faults if fault.channel in live]
    made = {fault.channel for fault in glitches}  # silencing a glitch makes a brief outage, which is no news
    lasting = [
        each for each in lasting if each.channel not in made or each.stop - each.start > BRIEF * sound.rate
    ]
    faults = [*glitches, *lasting, *alone, *bangs]
    notes = [*recording.notes, *left_out_notes(why), *timing, *fault_notes(faults, recording.rate)]
    heard = withheld(sound, alone, offset) if alone else sound
    return Microphones(heard, np.array(live), offset, notes, sound, alone, bangs)


def on_one_clock(recording: Recording) -> Recording:
    """Files for a stream: what holds for a whole take, its clocks and its microphones, is known beforehand."""
    mended = mend_glitches(_only_chosen(recording)).recording
    try:
        _, live, why = find_microphones(mended)
    except FlowbssError:  # the stream will say so, and pass through what there is
        return recording
    aligned, timing = _aligned(recording, find_clocks(mended, live), live[0])
    return replace(
        aligned,
        mics=tuple(live) if why else recording.mics,
        notes=(*recording.notes, *left_out_notes(why), *timing),
    )


def find_microphones(recording: Recording) -> tuple[Survey, list[int], dict[int, str]]:
    """The live microphones in order, and what each other channel is. Channels chosen by hand are trusted."""
    found, chosen = survey(recording), recording.mics or range(recording.channels)
    why = {channel: found.why[channel] for channel in chosen if not found.live[channel]}
    if not recording.mics:
        why |= impostors(recording, [channel for channel in chosen if channel not in why])
    live = [channel for channel in chosen if channel not in why]
    if len(live) < 2:
        others = "; ".join(f"channel {channel + 1} {what}" for channel, what in sorted(why.items()))
        fix = "Record with two microphones. If that is wrong, choose the channels with --mics."
        raise OneMicrophone(f"{recording.name} has only one microphone: {others}.", fix, live[0], why)
    return found, live, why


def _watch(
    recording: Recording, live: list[int], speech: Speech, known: Cells | None
) -> tuple[list[Fault], list[Fault]]:
    """The outages and the bangs. `known` are the cells of the whole recording, if they are at hand."""
    outages: list[Fault] = []
    bangs: list[Fault] = []
    floors: dict[int, float] = {}
    measured = ((Cells.of(window.samples, recording.rate), window.first) for window in windows(recording))
    for cells, first in [(known, 0)] if known else measured:
        outages += [each.moved(first) for each in find_outages(cells, live, speech.power, floors)]
        bangs += [each.moved(first) for each in find_bangs(cells, speech, live)]
    return joined(outages), joined(bangs)


def checked_mics(mics: Sequence[int], channels: int, name: str) -> tuple[int, ...]:
    """Channels chosen by hand, counted from 0."""
    if not all(isinstance(mic, Integral) and mic >= 0 for mic in mics) or len(set(mics)) < max(2, len(mics)):
        fix = "Choose two or more different ones: --mics counts from 1, and Python's mics from 0."
        raise FlowbssError(f"{name}: the chosen channels will not do.", fix)
    if max(mics) >= channels:
        message = (
            f"{name} has {channels} channel{'s' * (channels > 1)}, so there is no channel {max(mics) + 1}."
        )
        raise FlowbssError(message, "--mics counts from 1, and Python's mics from 0.")
    return tuple(map(int, mics))


def _only_chosen(recording: Recording) -> Recording:
    if recording.mics is None:
        return recording
    mics = checked_mics(recording.mics, recording.channels, recording.name)
    return replace(recording, mics=mics, blocks=partial(_chosen_blocks, recording, list(mics)))


def _chosen_blocks(recording: Recording, mics: list[int], size: int) -> Iterator[Samples]:
    for block in recording.blocks(size):
        chosen = np.zeros_like(block)
        chosen[:, mics] = block[:, mics]
        yield chosen


def _centred(offset: Floats, window: Window) -> Samples:
    return window.samples - offset.astype(np.float32)


def _aligned(recording: Recording, clocks: dict[int, Clock], first: int) -> tuple[Recording, list[str]]:
    """On the first microphone's clock, and as long as its file."""
    if not (clocks or recording.lengths):
        return recording, []
    samples = recording.lengths[first] if recording.lengths else recording.samples
    return resampled(recording, clocks, samples), clock_notes(clocks, first, recording, samples)
