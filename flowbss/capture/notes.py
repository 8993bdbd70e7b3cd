"""Saying what was done to a recording, with channel and time."""

from collections.abc import Iterable, Mapping

from ..audio.recording import Recording
from .cells import Fault
from .resampling import Clock

LISTED = 6  # times in one note
SAID = {
    "wrap": "wrapped around at full scale {when}, and was unwrapped",
    "tangle": "was overdriven beyond repair {when}, and was replaced there",
    "burst": "had a burst of noise {when}, which was repaired",
    "offset": "had a DC offset that moved {when}, which was removed",
    "jump": "had a jump in its DC offset {when}, which was removed",
    "bang": "and the others heard a bang {when}, which was kept but not learned from",
    "outage": "was dead {when}, so the other microphones stood in for it",
    "dead": "was dead {when}, and was left out",
    "alone": "was the only live microphone {when}, so it was passed through unseparated",
}
LASTING = {"outage", "dead", "alone"}


def fault_notes(faults: Iterable[Fault], rate: int) -> list[str]:
    """One for each kind and channel."""
    groups: dict[tuple[str, int], list[Fault]] = {}
    for fault in faults:
        groups.setdefault((fault.kind, fault.channel), []).append(fault)
    return [
        f"Channel {channel + 1} {SAID[kind].format(when=_when(group, rate))}."
        for (kind, channel), group in groups.items()
    ]


def _when(faults: list[Fault], rate: int) -> str:
    if faults[0].kind in LASTING:
        times = [f"from {each.start / rate:.2f} to {each.stop / rate:.2f} s" for each in faults[:LISTED]]
    else:
        times = [f"{each.start / rate:.2f} s" for each in faults[:LISTED]]
        times[0] = f"at {times[0]}"
    if len(faults) > LISTED:
        times.append(f"{len(faults) - LISTED:,} more")
    return " and ".join(filter(None, [", ".join(times[:-1]), times[-1]]))


def left_out_notes(why: Mapping[int, str], since: str = "") -> list[str]:
    return [f"Channel {channel + 1} {why[channel]}, and was left out{since}." for channel in sorted(why)]


def clock_notes(clocks: Mapping[int, Clock], first: int, recording: Recording) -> list[str]:
    notes = []
    for channel, clock in sorted(clocks.items()):
        lag = f"{1000 * abs(clock.offset) / recording.rate:,.1f} ms {'late' if clock.offset > 0 else 'early'}"
        pace = f" and ran {1e6 * abs(clock.drift):.1f} ppm {'fast' if clock.drift > 0 else 'slow'}"
        notes.append(
            f"Channel {channel + 1} was {lag} at 0 s{pace if clock.drift else ''}, "
            f"and was brought to the clock of channel {first + 1}."
        )
    if recording.lengths:
        lengths = f"{min(recording.lengths) / recording.rate:.3f} to {max(recording.lengths) / recording.rate:.3f} s"
        notes.append(
            f"The files last {lengths}. The talkers are as long as channel {first + 1}, "
            f"{recording.lengths[first] / recording.rate:.3f} s."
        )
    return notes
