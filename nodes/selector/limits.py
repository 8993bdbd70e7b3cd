"""How many bins there are to choose from."""

import flowbss as fb


def usable_bins(shape: fb.Shape) -> fb.Formula:
    """The bins of a band without DC and Nyquist, or all of an earlier selection."""
    return fb.minimum(shape.bins, shape.band - 1, shape.fft / 2 - 1)


def bins_up_to(hertz: float, shape: fb.Shape) -> fb.Formula:
    """The bins from DC to this frequency."""
    return fb.minimum(shape.bins, fb.floor(hertz * shape.fft / shape.rate) + 1)


def check_bins(wanted: int, shape: fb.Shape) -> None:
    usable = round(usable_bins(shape).value)
    if wanted > usable:
        message = f"is {wanted}, but there are only {usable} bins to choose from."
        raise fb.ParameterError("bins", message, f"Ask for at most {usable}, or use a longer window.")
