"""The step before any graph: glitches, then the choice of channels, their clocks, and outages.

Each repair gives a new recording and its faults, and leaves the one before as it was. Channels keep their
numbers throughout, so that every message names the user's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from ..audio.keeping import kept
from ..audio.recording import Recording, Samples
from ..cores import one_blas_thread, side_by_side
from ..errors import FlowbssError
from .bursts import find_bangs
from .bypass import Bypass, withheld
from .cells import Cells, Fault, Floats, joined, ramps
from .classifier import PLAYBACK, classify
from .clocks import ClockCheck, find_clocks
from .filling import fill_outages
from .glitches import Mended, mend_glitches
from .notes import clock_notes, fault_notes, left_out_notes
from .outages import find_outages
from .proof import Proof
from .resampling import Clock, file_length, resampled
from .survey import LARGEST, Survey, survey
from .windows import Tape, Window, changed, windows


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
    sides: bool = False  # the channels are the sides of a call, and not microphones in one room
    named_playback: int | None = None  # the recording's own may also have been found

    @staticmethod
    def of(recording: Recording) -> "Microphones":
        """The recording as it is: every channel but the playback is a live microphone, and nothing is mended."""
        live = np.array([each for each in range(recording.channels) if each != recording.playback])
        return Microphones(recording, live, np.zeros(recording.channels), [], recording, [], [])

    @property
    def live(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.recording.channels), self.channels)

    def bypass(self) -> Bypass:
        return Bypass(self.unwithheld, self.alone, self.offset)

    def spoiled(self, first: int, length: int) -> NDArray[np.bool_] | None:
        """Which of these samples learning should not see, if any."""
        return ramps(self.bangs, first, length, 0) > 0 if self.bangs else None


@one_blas_thread
def capture(recording: Recording) -> Microphones:
    """Mend a recording and find its microphones, or refuse it if it holds nothing to separate."""
    given, recording = recording, _only_chosen(recording)
    mended = mend_glitches(recording)
    found = find_microphones(mended.recording)
    if found.refusal:
        raise found.refusal
    live, offset, check = found.live, found.offset, ClockCheck(mended.recording)
    clocks = find_clocks(mended.recording, live, check)
    if clocks or recording.lengths:
        mended, offset = _aligned(recording, mended, clocks, live[0], offset), 0 * offset
    mended = replace(mended, recording=_made_once(mended.recording, recording))
    outages, bangs = _outages_and_bangs(mended, live)
    proof = Proof(mended.recording, live)
    failures = proof.failures(outages)
    # Channels that pass the clock check and never fall silent are in one room, and need no closer look.
    doubtful = outages or not any(check.same_clock(live[0], other) for other in live[1:])
    if sides := bool(doubtful and not clocks and not recording.lengths and proof.sides(failures)):
        mended, failures, bangs = mend_glitches(recording, bursts=False) if mended.faults else mended, [], []
    glitches = [fault for fault in mended.faults if fault.channel in live]
    glitched = {fault.channel for fault in glitches} | {each for each in clocks if clocks[each].slips}
    sound, filled, alone = fill_outages(mended.recording, failures, live, offset, glitched)
    sound = _made_once(sound, mended.recording)
    notes = [
        *recording.notes,
        *left_out_notes(found.why),
        *clock_notes(clocks, live[0], recording),
        *fault_notes([*glitches, *filled, *alone, *bangs], recording.rate),
    ]
    heard = _with_playback(withheld(sound, alone, offset), given, found)
    return Microphones(heard, np.array(live), offset, notes, sound, alone, bangs, sides, given.playback)


def on_one_clock(recording: Recording) -> Recording:
    """Files for a stream: what holds for a whole take, its clocks and its microphones, is known beforehand."""
    chosen = _only_chosen(recording)
    try:
        found = find_microphones(mended := mend_glitches(chosen).recording)
    except FlowbssError:  # the stream will say so, and pass through what there is
        return recording
    if found.refusal:
        return recording
    clocks, first = find_clocks(mended, found.live), found.live[0]
    notes = (*recording.notes, *left_out_notes(found.why), *clock_notes(clocks, first, recording))
    aligned = (
        resampled(recording, clocks, file_length(recording, first))
        if clocks or recording.lengths
        else recording
    )
    recording = _with_playback(aligned, recording, found)
    return replace(recording, mics=tuple(found.live) if found.why else recording.mics, notes=notes)


def find_microphones(recording: Recording) -> Survey:
    """The survey, and then the channel classifier, which channels chosen by hand are spared."""
    found = survey(recording)
    if not recording.mics and (why := classify(recording, found.live)):
        others = "; ".join(f"channel {each + 1} {what}" for each, what in sorted((found.why | why).items()))
        fix = "Record with two microphones. If that is wrong, choose the channels with --mics."
        found.leave_out(why, f"{recording.name} has only one microphone: {others}.", fix)
    return found


def checked_mics(mics: Sequence[int], channels: int, name: str) -> tuple[int, ...]:
    """Channels chosen by hand, counted from 0."""
    if not all(isinstance(mic, Integral) and mic >= 0 for mic in mics) or len(set(mics)) < max(2, len(mics)):
        fix = "Choose two or more different ones: --mics counts from 1, and Python's mics from 0."
        raise FlowbssError(f"{name}: the chosen channels will not do.", fix)
    if max(mics) >= channels:
        has = "1 channel" if channels == 1 else f"{channels} channels"
        message = f"{name} has {has}, so there is no channel {max(mics) + 1}."
        raise FlowbssError(message, "--mics counts from 1, and Python's mics from 0.")
    return tuple(map(int, mics))


def checked_playback(playback: int, mics: Sequence[int] | None, channels: int, name: str) -> int:
    """The playback channel as it was named, counted from 0."""
    counting = "--playback counts from 1, and Python's playback from 0."
    if not isinstance(playback, Integral) or isinstance(playback, bool) or playback < 0:
        raise FlowbssError(f"playback is {playback!r:.40}, not a channel's number.", counting)
    if playback >= channels:
        has = "1 channel" if channels == 1 else f"{channels} channels"
        raise FlowbssError(
            f"{name} has {has}, so there is no channel {playback + 1} for the playback.", counting
        )
    if playback in (mics or ()):
        message = f"{name}: channel {playback + 1} is the playback, and so cannot be a microphone too."
        raise FlowbssError(message, "Leave it out of --mics.")
    if channels < 3:
        left = "only one microphone" if channels == 2 else "no microphone"
        message = f"{name} has {left} beside the playback, and a graph needs two."
        raise FlowbssError(message, "Record two microphones and the playback.")
    return int(playback)


def _made_once(repaired: Recording, before: Recording) -> Recording:
    """A repair is worked out whenever it is read, and a run reads its recording many times."""
    return repaired if repaired.blocks is before.blocks else kept(replace(repaired, slow=True))


def _with_playback(mended: Recording, given: Recording, found: Survey) -> Recording:
    """The playback channel as it was recorded, whether named or found. Of several found, the first gets their mean."""
    played = (
        [given.playback]
        if given.playback is not None
        else sorted(each for each in found.why if found.why[each] == PLAYBACK)
    )
    if not played:
        return mended
    return replace(mended, blocks=partial(_restored, mended, given, played), playback=played[0])


def _restored(mended: Recording, given: Recording, played: list[int], size: int) -> Iterator[Samples]:
    tape = Tape.of(given, size)
    for number, block in enumerate(mended.blocks(size)):
        block, original = block.copy(), tape.read(number * size, number * size + len(block))[:, played]
        block[:, played[0]] = np.where(abs(original) <= LARGEST, original, 0).mean(axis=1)
        yield block


def _outages_and_bangs(mended: Mended, live: list[int]) -> tuple[list[Fault], list[Fault]]:
    outages, bangs, floors, sound = list[Fault](), list[Fault](), dict[int, float](), mended.recording
    measured = side_by_side(
        lambda window: (Cells.of(window.samples, sound.rate), window.first), windows(sound)
    )
    for cells, first in [(mended.cells, 0)] if mended.cells else measured:
        outages += [each.moved(first) for each in find_outages(cells, live, mended.speech.power, floors)]
        bangs += [each.moved(first) for each in find_bangs(cells, mended.speech, live)]
    return joined(outages), joined(bangs)


def _aligned(
    recording: Recording, mended: Mended, clocks: dict[int, Clock], first: int, offset: Floats
) -> Mended:
    """A burst is known by being absent from the other channels, which can be judged only on one clock."""
    own = mend_glitches(recording, bursts=False) if mended.faults else mended
    centred = changed(own.recording, partial(_centred, offset))
    aligned = mend_glitches(resampled(centred, clocks, file_length(recording, first)))
    return replace(aligned, faults=aligned.faults + own.faults)


def _only_chosen(recording: Recording) -> Recording:
    if recording.mics is None and recording.playback is None:
        return recording
    if recording.mics is not None:
        recording = replace(recording, mics=checked_mics(recording.mics, recording.channels, recording.name))
    if recording.playback is not None:
        checked_playback(recording.playback, recording.mics, recording.channels, recording.name)
    return changed(recording, partial(_others_silent, recording.microphones))


def _others_silent(mics: Sequence[int], window: Window) -> Samples:
    return np.where(np.isin(np.arange(window.samples.shape[1]), mics), window.samples, 0)


def _centred(offset: Floats, window: Window) -> Samples:
    # Broadcasting over so short a last axis is several times slower.
    return window.samples - np.tile(offset.astype(np.float32), (len(window.samples), 1))
