"""Saying what was done to a recording, with channel and time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..audio.recording import Recording
from .cells import Fault, joined
from .resampling import Clock

LISTED = 6  # times in one note
SAID = {
    "wrap": "wrapped around at full scale {when}, and {was} unwrapped",
    "tangle": "{was} overdriven beyond repair {when}, and {was} replaced there",
    "burst": "had a burst of noise {when}, which was repaired",
    "offset": "had a DC offset that moved {when}, which was removed",
    "jump": "had a jump in its DC offset {when}, which was removed",
    "bang": "and the others heard a bang {when}, which was kept but not learned from",
    "outage": "{was} dead {when}, so the other microphones stood in for {it}",
    "dead": "{was} dead {when}, and {was} left out",
    "alone": "{was} the only live microphone {when}, so {they} {was} passed through unseparated",
}
ONE, SEVERAL = {"was": "was", "it": "it", "they": "it"}, {"was": "were", "it": "them", "they": "they"}
LASTING = {"outage", "dead", "alone"}


def fault_notes(faults: Iterable[Fault], rate: int) -> list[str]:
    """One for each kind."""
    kinds: dict[str, list[Fault]] = {}
    for fault in faults:
        kinds.setdefault(fault.kind, []).append(fault)
    notes = []
    for kind, group in kinds.items():
        moments = joined([replace(fault, channel=0) for fault in group])
        channels = {fault.channel for fault in group}
        said = SAID[kind].format(when=_when(moments, rate), **(SEVERAL if len(channels) > 1 else ONE))
        notes.append(f"{_subject(channels, 'Channels')} {said}.")
    return notes


def _subject(channels: Iterable[int], several: str = "Each of channels") -> str:
    numbers = [str(channel + 1) for channel in sorted(set(channels))]
    return f"{several} {_listed(numbers)}" if len(numbers) > 1 else f"Channel {numbers[0]}"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _when(faults: list[Fault], rate: int) -> str:
    if faults[0].kind in LASTING:
        times = [f"from {each.start / rate:.2f} to {each.stop / rate:.2f} s" for each in faults]
    else:
        times = [f"{each.start / rate:.2f} s" for each in faults]
        times[0] = f"at {times[0]}"
    return _listed(_few(times))


def left_out_notes(why: Mapping[int, str], since: str = "") -> list[str]:
    return [
        f"{_subject(each for each in why if why[each] == what)} {what}, and was left out{since}."
        for what in dict.fromkeys(why[channel] for channel in sorted(why))
    ]


def clock_notes(clocks: Mapping[int, Clock], first: int, recording: Recording) -> list[str]:
    """One for each clock, which the channels of one recorder share."""
    notes = []
    for clock in dict.fromkeys(clocks[channel] for channel in sorted(clocks)):
        subject = _subject(each for each in clocks if clocks[each] == clock)
        notes.append(
            f"{subject} {_off(clock, recording.rate)}, and was brought to the clock of channel {first + 1}."
        )
    if recording.lengths:
        lengths = f"{min(recording.lengths) / recording.rate:.3f} to {max(recording.lengths) / recording.rate:.3f} s"
        notes.append(
            f"The files last {lengths}. The talkers are as long as channel {first + 1}, "
            f"{recording.lengths[first] / recording.rate:.3f} s."
        )
    return notes


def _off(clock: Clock, rate: int) -> str:
    ways = []
    if clock.offset or clock.drift:
        ways.append(
            f"was {1000 * abs(clock.offset) / rate:,.1f} ms {'late' if clock.offset > 0 else 'early'} at 0 s"
        )
    if clock.drift:
        ways.append(f"ran {1e6 * abs(clock.drift):.1f} ppm {'fast' if clock.drift > 0 else 'slow'}")
    if clock.slips:
        slips = [f"by {1000 * each.by / rate:+.1f} ms at {each.sample / rate:.2f} s" for each in clock.slips]
        ways.append(f"slipped {_listed(_few(slips))}")
    return " and ".join(ways)


def _few(words: list[str]) -> list[str]:
    return words if len(words) <= LISTED else [*words[:LISTED], f"{len(words) - LISTED:,} more"]
