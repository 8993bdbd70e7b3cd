"""The tables that the C runtime's real FFT needs for one size."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from flowbss.errors import FlowbssError

RADICES = (5, 3, 4, 2)
"""The runtime's stages, in the order they run. Radix 2 has no twiddles, so it must come last."""

LARGEST = 2**17
"""The tables of a longer transform would outgrow a microcontroller's flash."""


def stages(size: int) -> list[int]:
    """The radices of a transform, or an error that names the nearest size that has some."""
    radices = _radices(size)
    if radices is None:
        raise FlowbssError(
            f"The exported FFT cannot take {size} samples: it takes even sizes up to {LARGEST} "
            "that have no prime factor above 5.",
            f"Choose a window of {_nearest(size)} samples.",
        )
    return radices


def plan_source(name: str, size: int) -> str:
    """The C that defines `static const fb_fft NAME`, with its tables, for frames of `size` samples."""
    radices = stages(size)
    points = size // 2
    reach = max((points - points // radix for radix in radices if radix > 2), default=1)
    twiddles = np.exp(-2j * np.pi * np.arange(reach) / points)
    splits = -1j * np.exp(-2j * np.pi * np.arange(points // 2 + 1) / size)
    # C has no empty array, and two samples need no stage.
    listed = ", ".join(map(str, radices or [1]))
    return (
        f"static const unsigned char {name}_radices[] = {{{listed}}};\n"
        + _table(f"{name}_twiddles", twiddles)
        + _table(f"{name}_splits", splits)
        + f"static const fb_fft {name} = "
        + f"{{{size}, {len(radices)}, {name}_radices, {name}_twiddles, {name}_splits}};\n"
    )


def _radices(size: int) -> list[int] | None:
    """The stages of the complex transform of half the size, or None if there are none that do it."""
    if size % 2 or not 2 <= size <= LARGEST:
        return None
    rest, radices = size // 2, []
    for radix in RADICES:
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    return radices if rest == 1 else None


def _nearest(size: int) -> int:
    possible = (other for other in range(2, LARGEST + 1, 2) if _radices(other) is not None)
    return min(possible, key=lambda other: abs(other - size))


def _table(name: str, values: NDArray[np.complex128]) -> str:
    # Rounding makes the zeros exact, and nine digits name every float.
    entries = " ".join(f"{{{z.real:#.9g}f,{z.imag:#.9g}f}}," for z in np.round(values, 15) + 0)
    rows = textwrap.indent(textwrap.fill(entries, 100), "    ").replace("f,", "f, ")
    return f"static const fb_complex {name}[{len(values)}] = {{\n{rows}\n}};\n"
