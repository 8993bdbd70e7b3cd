"""Capture on a stream: the files' `find_glitches` and `find_microphones`, run on the sound just heard.

What a file measures over its whole length, the offset and the level of speech, is tracked here as it goes by.
"""

from collections import Counter, deque
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..audio.recording import Samples, as_recording
from ..errors import FlowbssError
from . import bursts
from .cells import Cells, Fault, Floats, Speech
from .classifier import PLAYBACK
from .glitches import find_glitches, silenced
from .microphones import find_microphones
from .notes import fault_notes, left_out_notes
from .outages import AUDIBLE, QUIET
from .proof import Proof, is_gated
from .survey import LARGEST, MIN_SECONDS

RECENT = 2.0  # seconds over which the DC offset and the level of speech are measured
SPAN = 0.032  # seconds: shorter hops are pooled to this, since a voice's own waves would pass for faults
FADING = 60.0  # seconds in which the remembered level of speech falls by a factor of e
HEARD = 100.0  # times the quietest span's power: only after this is there speech to measure a bang against
PEAKS = 2.0  # the loud cells of speech, over the mean of a loud span
STRAY = (
    2.5  # times the power of speech: the square of a span's mean stays under this, unless the offset moves
)
EVERY = (0.5, 2.0)  # seconds from one judgement of the channels to the next, at first and later on
JUDGED = 4.0  # seconds that it looks at
RANGE = 10.0  # the loudest recent span over the quietest: with less, a dead input is like a live one
FLAT = 0.01  # seconds: a channel that holds one value for this long, while another moves, is out
MOST_FAULTS = 1000  # that a stream remembers for its notes


class RunningLevels:
    """The mean, power and roughness of each channel: `now`, and for the `recent` spans."""

    def __init__(self, rate: int, channels: int, hop: int) -> None:
        pooled = max(1, int(SPAN * rate / hop))
        self._latest = np.zeros((3, channels, pooled))
        self._spans = np.zeros((3, channels, round(RECENT * rate / (pooled * hop)) + 1))
        self._hops, self._kept, self._quietest = 0, float(np.exp(-hop / (FADING * rate))), np.inf
        self.speech = Speech(*np.zeros((2, channels, 1)))

    def add(self, cells: Cells) -> None:
        """`speech` is the highest level that a quarter of the recent spans has reached, and `offset` their median."""
        span, place = divmod(self._hops, self._latest.shape[2])
        self._latest[:, :, place] = np.stack([cells.mean, cells.power, cells.rough]).mean(axis=2)
        self._hops += 1
        self.now = self._latest[:, :, : self._hops].mean(axis=2)
        self._spans[:, :, span % self._spans.shape[2]] = self.now
        self.recent = self._spans[:, :, : span + 1]
        ranked, count = np.sort(self.recent, axis=2), self.recent.shape[2]
        faded = Speech(self._kept * self.speech.power, self._kept * self.speech.rough)
        self.speech = faded.louder(Speech(*PEAKS * ranked[1:, :, [count * 3 // 4]]))
        self.offset = (ranked[0, :, count // 2] + ranked[0, :, (count - 1) // 2]) / 2
        if self._hops >= self._latest.shape[2]:
            self._quietest = min(self._quietest / self._kept, float(self.now[1].sum()) or np.inf)

    def above_noise(self, live: list[int]) -> bool:
        return bool(self.speech.power[live].sum() > HEARD * self._quietest)


class LiveCapture:
    """Mends a hop (sample, channel) at a time, with no look ahead. `live` are the channels to use now."""

    def __init__(
        self, rate: int, channels: int, mics: tuple[int, ...] | None, hop: int, playback: int | None = None
    ) -> None:
        self._named = playback
        self.rate, self.mics, self.done, self.bad_samples = rate, mics, 0, 0
        self.chosen = self.live = list(mics or (each for each in range(channels) if each != playback))
        self._levels, self._faults = RunningLevels(rate, channels, hop), list[Fault]()
        self._past = np.zeros((0, channels), np.float32)  # unwrapped, but with its offset and bursts
        self._offset: Floats = np.zeros(channels)
        self._alarm, self._bang, self._before_bang = False, 0, 0.0
        self._recent: deque[Samples] = deque(maxlen=round(JUDGED * rate / hop))
        self._due = MIN_SECONDS * rate
        self._why: dict[int, str] = {}
        self._verdicts: dict[tuple[int, str], int] = {}  # and at which sample each first fell
        self._flat: dict[int, int] = {}  # since which sample
        self._last = self._past  # the hop before, as it came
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

    def mend(self, raw: Samples, final: bool) -> tuple[Samples, NDArray[np.bool_] | None]:
        """Without offset, wraps, bursts and broken samples; and which of its samples learning should not see."""
        if not len(raw):
            return raw, None
        if (channel := self.playback) is None:
            return self._mended(raw, final)
        played, microphones = raw[:, channel], raw.copy()  # the playback goes round every repair
        microphones[:, channel] = 0
        hop, spoiled = self._mended(raw if self._named is None else microphones, final)
        hop = hop.copy()  # the channels are judged again from the one that was kept
        hop[:, channel] = np.where(abs(played) <= LARGEST, played, 0)
        return hop, spoiled

    def _mended(self, raw: Samples, final: bool) -> tuple[Samples, NDArray[np.bool_] | None]:
        hop, good = raw, None
        if not abs(raw).max() <= LARGEST:
            good = np.asarray((abs(raw[:, self.live]) <= LARGEST).all(axis=1))[:, None]
            self.bad_samples += int(len(good) - good.sum())
            hop = np.where(good & (abs(raw) <= LARGEST), raw, self._offset).astype(np.float32)
        self._levels.add(cells := Cells.of(hop, self.rate))
        hop, glitched = self._without_glitches(hop, cells)
        hop, jumped = self._without_offset(hop, Cells.of(hop, self.rate) if glitched else cells)
        spoiled = jumped or (not glitched and self._in_bang(cells))
        hop = hop if good is None else hop * good
        if not final:
            self._choose_channels(raw, hop)
        self.done += len(hop)
        return hop, np.ones(len(hop), bool) if spoiled else None

    def _without_glitches(self, hop: Samples, cells: Cells) -> tuple[Samples, bool]:
        x, past, speech = np.concatenate([self._past, hop]), len(self._past), self._levels.speech
        faults: list[Fault] = []
        earlier_alarm = self._alarm  # a fault may reach over from the hop before
        self._alarm = bool(
            (cells.rough > np.minimum(bursts.ABOVE_SPEECH * speech.rough, 1 / cells.size)).any()
        )
        if self._alarm or earlier_alarm:
            if self.done <= RECENT * self.rate and not self._levels.above_noise(self.live):
                # With no speech yet to compare with, a wrap can be told, but not a burst.
                speech = Speech(
                    Cells.of(x, self.rate).power.max(axis=1, keepdims=True), speech.rough + np.inf
                )
            x, faults = find_glitches(x, self.rate, speech, settled=past, full=1)
            faults = [fault for fault in faults if fault.channel in self.live and fault.stop > past]
        self._past = x[-(bursts.LONGEST + bursts.BESIDE) * cells.size :]
        for fault in faults:
            self._remember(fault.moved(self.done - past))
        return silenced(x, self.rate, faults, together=True)[past:], bool(faults)

    def _without_offset(self, hop: Samples, cells: Cells) -> tuple[Samples, bool]:
        """An offset that leaves its median far behind is followed cell by cell, and the hop is not learned from."""
        levels, usual = self._levels, self._levels.offset
        start = self._offset if self.done else usual
        offsets = start + np.arange(len(hop))[:, None] * ((usual - start) / max(1, len(hop) - 1))
        reach = np.maximum(levels.speech.power[:, 0], cells.power.mean(axis=1))
        mean = levels.now[0] if len(hop) <= SPAN * self.rate / 2 else cells.mean.mean(axis=1)
        moved = (mean - usual) ** 2 > STRAY * reach + (1e-6 * usual) ** 2
        for channel in np.flatnonzero(moved).tolist():
            centres = (np.arange(cells.mean.shape[1]) + 0.5) * cells.size
            offsets[:, channel] = np.interp(np.arange(len(hop)), centres, cells.mean[channel])
            usual[channel] = levels.recent[0, channel] = hop[len(hop) // 2 :, channel].mean()
            self._remember(Fault("offset", channel, self.done, self.done + self.rate))
        self._offset = usual
        return (hop - offsets).astype(np.float32), bool(moved[self.live].any())

    def _in_bang(self, cells: Cells) -> bool:
        speech, count = self._levels.speech, cells.mean.shape[1]
        level, least = speech.power[self.live].sum(), bursts.TAIL if self._bang else 1
        known = self.done > RECENT * self.rate and self._levels.above_noise(self.live)
        if known and bursts.bang_level(cells, speech, self.live, count)[0] > least:
            self._before_bang = self._before_bang if self._bang else level
            self._bang += count * cells.size
            return bool(self._bang <= bursts.LONGEST_BANG * self.rate)
        # Speech that sets in louder than before lifts its own level, which a bang is too brief to do.
        if self._bang and level < PEAKS * self._before_bang:
            self._remember(Fault("bang", self.live[0], self.done - self._bang, self.done))
        self._bang = 0
        return False

    def _choose_channels(self, raw: Samples, hop: Samples) -> None:
        """A channel that goes flat leaves at once, and returns at once. The rest waits for the next judgement."""
        self._recent.append(hop)
        tail = raw[-round(FLAT * self.rate) :]
        flat = (tail == tail[0]).all(axis=0)
        others_move = not flat[[each for each in self.chosen if each not in self._why]].all()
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
        if (now := self.done + len(hop)) >= self._due:
            self._judge(now)
        dead = {*self._flat, *(each for each, what in self._why.items() if what == "is dead")}
        out = {*self._flat, *self._why} - {each for each in dead if self._only_silent(each)}
        self.live = [each for each in self.chosen if each not in out] or self.live

    def _note_fading(self, channel: int, sound: Samples) -> None:
        if len(moving := np.flatnonzero(sound != sound[-1])):
            end = sound[: moving[-1] + 1][-round(FLAT * self.rate) :]
            self._faded[channel] = bool(end.var(dtype=float) < QUIET * self._levels.speech.power[channel, 0])

    def _only_silent(self, channel: int) -> bool:
        """A channel whose sound no other has shared is a side of a call. Like a gated one, it is not dead."""
        return not self._hears.get(channel, True) or is_gated(self._pauses[channel], self._cuts[channel])

    def _judge(self, now: int) -> None:
        power = self._levels.recent[1, self.chosen].sum(axis=0)
        if power.max() <= RANGE * power.min():
            return
        self._due = now + min(max(EVERY[0] * self.rate, now / 4), EVERY[1] * self.rate)
        recent = replace(
            as_recording(np.concatenate(self._recent), self.rate), mics=self.mics, playback=self._named
        )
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
