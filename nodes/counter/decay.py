"""The most that the echoes of a sound can hold: its power, fading at a room's rate."""

import flowbss as fb


def decay_per_frame(grid: fb.Grid, decibels_a_second: float) -> float:
    """As a factor of power."""
    return 10 ** (-decibels_a_second * grid.hop / grid.context.rate / 10)


@fb.kernel
def fade(power: fb.Real, fall: float) -> None:
    """Raise each frame's power to what is left of the frames before, in place."""
    for t in range(1, len(power)):
        power[t] = max(power[t], fall * power[t - 1])
