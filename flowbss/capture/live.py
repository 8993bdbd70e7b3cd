"""Capture on a stream: the files' `find_glitches` and `find_microphones`, run on the sound just heard.

What a file measures over its whole length, the offset and the level of speech, is tracked here as it goes by.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Samples, as_recording
from ..errors import FlowbssError
from . import bursts
from .cells import Cells, Fault, Floats, Speech, cell_size
from .classifier import PLAYBACK
from .glitches import find_glitches, silenced
from .microphones import find_microphones
from .notes import fault_notes, left_out_notes
from .outages import AUDIBLE, QUIET
from .proof import Proof, is_gated
from .running import FLAT, PEAKS, RECENT, Latest, RunningLevels, Signs, less_offsets
from .survey import LARGEST, MIN_SECONDS

EVERY = (0.5, 2.0)  # seconds from one judgement of the channels to the next, at first and later on
JUDGED = 4.0  # seconds that it looks at
MOST_FAULTS = 1000  # that a stream remembers for its notes

Mended = tuple[Samples, NDArray[np.bool_] | None]


class LiveCapture:
    """Mends sound (sample, channel) as if it came a hop at a time, with no look ahead. `live` are the channels to use."""

    def __init__(
        self, rate: int, channels: int, mics: tuple[int, ...] | None, hop: int, playback: int | None = None
    ) -> None:
        self._named, self._hop = playback, hop
        self.rate, self.mics, self.done, self.bad_samples = rate, mics, 0, 0
        self.chosen = self.live = list(mics or (each for each in range(channels) if each != playback))
        self._levels, self._faults = RunningLevels(rate, channels, hop), list[Fault]()
        self._levels.listen_to(self.chosen, self.live)
        self._signs: Signs | None = None  # of the next hop, which the levels have taken in already
        self._wary = False  # whether the next hop needs a look, whatever it shows
        # Unwrapped, but with its offset and bursts.
        self._past = Latest((bursts.LONGEST + bursts.BESIDE) * cell_size(rate), channels)
        self._offset: Floats = np.zeros(channels)
        self._alarm, self._bang, self._before_bang = False, 0, 0.0
        self._recent = Latest(round(JUDGED * rate / hop) * hop, channels)
        self._due = MIN_SECONDS * rate
        self._why: dict[int, str] = {}
        self._verdicts: dict[tuple[int, str], int] = {}  # and at which sample each first fell
        self._flat: dict[int, int] = {}  # since which sample
        self._last = np.zeros((0, channels), np.float32)  # the hop before, as it came
        self._faded: dict[int, bool] = {}  # whether a channel that went flat was quiet by then
        self._pauses, self._cuts = Counter[int](), Counter[int]()
        self._hears: dict[int, bool] = {}  # of the channels that had sound: whether another ever shared it

    @property
    def playback(self) -> int | None:
        """The channel that a loudspeaker plays: the one named, or else the first that was found."""
        found = (each for each in sorted(self._why) if self._why[each] == PLAYBACK)
        return next(found, None) if self._named is None else self._named

    @property
    def notes(self) -> list[str]:
        explained = {channel for channel, what in self._verdicts if _lasts(what)}
        explained |= set(filter(self._only_silent, self.chosen))
        faults = self._faults + [Fault("dead", each, since, self.done) for each, since in self._flat.items()]
        outages = [each for each in faults if each.kind == "dead" and each.channel not in explained]
        glitches = [each for each in faults if each.kind != "dead" and each.channel in self.live]
        notes = []
        for (channel, what), since in self._verdicts.items():
            told = self._only_silent(channel) or any(outage.channel == channel for outage in outages)
            if what != "is dead" or not told:
                notes += left_out_notes({channel: what}, f" from {since / self.rate:.2f} s")
        notes += fault_notes(outages + glitches, self.rate)
        if self.bad_samples:
            notes.append(f"{self.bad_samples:,} samples were not finite, and were taken as silence.")
        return notes

    def mend(self, raw: Samples, final: bool) -> Mended:
        """The first hops without offset, wraps, bursts and broken samples; and the samples that learning should not see.

        It takes as many as show no sign of a fault, or else one. The rest must come again, and only that one hop
        changes `live` or `playback`.
        """
        if not len(raw):
            return raw, None
        if (channel := self.playback) is None:
            return self._mended(raw, final)
        played, microphones = raw[:, channel], raw.copy()  # the playback goes round every repair
        microphones[:, channel] = 0
        sound, spoiled = self._mended(raw if self._named is None else microphones, final)
        sound, played = (
            sound.copy(),
            played[: len(sound)],
        )  # the channels are judged from the one that was kept
        sound[:, channel] = np.where(abs(played) <= LARGEST, played, 0)
        return sound, spoiled

    def _mended(self, raw: Samples, final: bool) -> Mended:
        size, good = self._hop, None
        sound = raw = np.require(raw, np.float32, ("C", "W"))
        if not abs(raw).max() <= LARGEST:
            if whole := int((abs(raw) <= LARGEST).all(axis=1).argmin()) // size:
                sound = raw[: whole * size]
            else:
                good = np.asarray((abs(raw[:size, self.live]) <= LARGEST).all(axis=1))[:, None]
                self.bad_samples += int(len(good) - good.sum())
                usable = good & (abs(raw[:size]) <= LARGEST)
                sound = np.where(usable, raw[:size], self._offset).astype(np.float32, order="C")
        if self._signs is None:
            wary = self._wary or final or not self.done or good is not None
            offsets, self._signs = self._levels.follow(sound, self._due - self.done, wary)
            if len(offsets):
                return self._plain(sound[: len(offsets) * size].copy(), offsets), None
        assert self._signs
        signs, self._signs = self._signs, None
        return self._examined(raw[:size], sound[:size], good, signs, final)

    def _plain(self, raw: Samples, offsets: Floats) -> Samples:
        """Hops that showed no sign lose only their offset."""
        sound = less_offsets(raw, self._hop, self._offset, offsets)
        self._past.add(raw)
        self._recent.add(sound)
        self._last, self._offset, self.done = raw[-self._hop :], offsets[-1], self.done + len(sound)
        return sound

    def _examined(
        self, raw: Samples, hop: Samples, good: NDArray[np.bool_] | None, signs: Signs, final: bool
    ) -> Mended:
        hop, glitched = self._without_glitches(hop, signs.rough)
        if glitched:
            self._levels.look_again(hop)
        hop, jumped = self._without_offset(hop)
        spoiled = jumped or (not glitched and self._in_bang(signs.bang, len(hop)))
        hop = hop if good is None else hop * good
        settled = final or self._choose_channels(raw, hop, signs.judge)
        self._wary = self._alarm or self._bang > 0 or not settled
        self.done += len(hop)
        return hop, np.ones(len(hop), bool) if spoiled else None

    def _without_glitches(self, hop: Samples, alarm: bool) -> tuple[Samples, bool]:
        x, past, speech = np.concatenate([self._past.sound(), hop]), len(self._past), self._levels.speech
        faults: list[Fault] = []
        earlier_alarm, self._alarm = self._alarm, alarm  # a fault may reach over from the hop before
        if self._alarm or earlier_alarm:
            if self.done <= RECENT * self.rate and not self._levels.above_noise(self.live):
                # With no speech yet to compare with, a wrap can be told, but not a burst.
                speech = Speech(
                    Cells.of(x, self.rate).power.max(axis=1, keepdims=True), speech.rough + np.inf
                )
            x, faults = find_glitches(x, self.rate, speech, settled=past, full=1)
            faults = [fault for fault in faults if fault.channel in self.live and fault.stop > past]
        self._past.add(x[past:])
        for fault in faults:
            self._remember(fault.moved(self.done - past))
        return silenced(x, self.rate, faults, together=True)[past:], bool(faults)

    def _without_offset(self, hop: Samples) -> tuple[Samples, bool]:
        """An offset that leaves its median far behind is followed cell by cell, and the hop is not learned from."""
        levels = self._levels
        levelled = less_offsets(
            hop, self._hop, self._offset if self.done else levels.offset, levels.offset[None]
        )
        for channel in np.flatnonzero(levels.moved).tolist():
            cells = Cells.of(hop[:, [channel]], self.rate)
            centres = (np.arange(cells.mean.shape[1]) + 0.5) * cells.size
            levelled[:, channel] = hop[:, channel] - np.interp(np.arange(len(hop)), centres, cells.mean[0])
            levels.move_offset(channel, hop[len(hop) // 2 :, channel].mean())
            self._remember(Fault("offset", channel, self.done, self.done + self.rate))
        self._offset = levels.offset.copy()
        return levelled, bool(levels.moved[self.live].any())

    def _in_bang(self, bang: float, samples: int) -> bool:
        level, least = self._levels.speech.power[self.live].sum(), bursts.TAIL if self._bang else 1
        if bang > least and self.done > RECENT * self.rate and self._levels.above_noise(self.live):
            self._before_bang = self._before_bang if self._bang else level
            self._bang += samples
            return bool(self._bang <= bursts.LONGEST_BANG * self.rate)
        # Speech that sets in louder than before lifts its own level, which a bang is too brief to do.
        if self._bang and level < PEAKS * self._before_bang:
            self._remember(Fault("bang", self.live[0], self.done - self._bang, self.done))
        self._bang = 0
        return False

    def _choose_channels(self, raw: Samples, hop: Samples, judge: bool) -> bool:
        """A channel that goes flat leaves at once, and returns at once. The rest waits for the next judgement.

        It says whether all is settled, so that more hops like this one would change nothing.
        """
        self._recent.add(hop)
        tail = raw[-round(FLAT * self.rate) :]
        flat = (tail == tail[0]).all(axis=0)
        others_move = self._any_moves(flat)
        for channel in np.flatnonzero(flat).tolist():
            self._note_fading(channel, np.concatenate([self._last[:, channel], raw[:, channel]]))
        self._last = raw.copy()
        for channel in self.chosen:
            if flat[channel] and others_move:
                # In a pause, a faint microphone may hold one value too.
                if (
                    hop[:, self.chosen].var(dtype=float)
                    > AUDIBLE * self._levels.speech.power[self.chosen].max()
                ):
                    self._flat.setdefault(channel, self.done)
                    if channel in self._faded:
                        (self._pauses if self._faded.pop(channel) else self._cuts)[channel] += 1
            elif not flat[channel] and channel in self._flat:
                self._remember(Fault("dead", channel, self._flat.pop(channel), self.done))
                self._why = {
                    each: what for each, what in self._why.items() if each != channel or _lasts(what)
                }
        if judge:
            self._judge(self.done + len(hop))
        dead = {*self._flat, *(each for each, what in self._why.items() if what == "is dead")}
        out = {*self._flat, *self._why} - {each for each in dead if self._only_silent(each)}
        self.live = [each for each in self.chosen if each not in out] or self.live
        self._levels.listen_to(self.chosen, self.live)
        self._levels.held[:] = np.where(flat, raw[-1], np.nan)
        holding = [each for each in self.chosen if flat[each]]
        awaited = any(each not in self._flat or each in self._faded for each in holding)
        return bool((raw[:, holding] == raw[-1, holding]).all()) and not (awaited and self._any_moves(flat))

    def _any_moves(self, flat: NDArray[np.bool_]) -> bool:
        return not flat[[each for each in self.chosen if each not in self._why]].all()

    def _note_fading(self, channel: int, sound: Samples) -> None:
        if len(moving := np.flatnonzero(sound != sound[-1])):
            end = sound[: moving[-1] + 1][-round(FLAT * self.rate) :]
            self._faded[channel] = bool(end.var(dtype=float) < QUIET * self._levels.speech.power[channel, 0])

    def _only_silent(self, channel: int) -> bool:
        """A channel whose sound no other has shared is a side of a call. Like a gated one, it is not dead."""
        return not self._hears.get(channel, True) or is_gated(self._pauses[channel], self._cuts[channel])

    def _judge(self, now: int) -> None:
        self._due = now + min(max(EVERY[0] * self.rate, now / 4), EVERY[1] * self.rate)
        recent = replace(as_recording(self._recent.sound(), self.rate), mics=self.mics, playback=self._named)
        with suppress(FlowbssError):  # silence, which shows nothing
            lasting = {channel: what for channel, what in self._why.items() if _lasts(what)}
            found = find_microphones(recent)
            self._why, proof = found.why | lasting, Proof(recent, found.live)
            self._hears |= {each: self._hears.get(each) or proof.hears(each) for each in found.live}
        for verdict in self._why.items():
            self._verdicts.setdefault(verdict, now)

    def _remember(self, fault: Fault) -> None:
        known = any(each.kind == fault.kind and each.touches(fault) for each in self._faults[-8:])
        if not known and len(self._faults) < MOST_FAULTS:
            self._faults.append(fault)


def _lasts(verdict: str) -> bool:
    """A dead channel may revive. But a playback reference stays one, though it shows only while it plays."""
    return not verdict.startswith(("is dead", "is a copy"))
