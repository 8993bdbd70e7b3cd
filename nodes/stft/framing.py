"""FFT lengths and costs, shared by the STFT and its inverse."""

import math
from functools import cache

from flowbss import Formula, Shape, log2

BATCH = 1 << 18  # samples transformed at once: they stay in the cache, and share the planning of the FFT
BATCHES = 2  # that a thread takes at a time: milliseconds of work, beside which starting it is cheap
LANES = 4  # transforms that numpy does in one go. Any left over take more than twice as long each


@cache
def fast_size(target: float, parts: int) -> int:
    """The nearest length that splits into `parts` hops and has no prime factor above 5 besides theirs."""
    top = math.ceil(math.log2(target)) + 1
    smooth = (int(2**a * 3**b * 5**c) for a in range(top) for b in range(top) for c in range(top))
    return min((parts * hop for hop in smooth if parts * hop % 2 == 0), key=lambda size: abs(size - target))


def batch_frames(size: int, channels: int) -> int:
    """The frames that are transformed at once."""
    frames = LANES // math.gcd(LANES, channels)
    return frames * max(1, round(BATCH / (size * channels * frames)))


def published_transform(spectra: Shape) -> dict[str, Formula]:
    """Half of Table 4.2's STFT row, which counts N_M channels both ways."""
    return {"STFT": spectra.microphones * spectra.frames * spectra.fft * log2(spectra.fft)}
