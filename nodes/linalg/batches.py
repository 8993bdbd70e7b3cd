"""Bins are independent of each other, so batches of them run side by side."""

from collections.abc import Callable

import flowbss as fb

ENTRIES = 8192  # of the matrices of a batch of bins, where each frame takes only a few operations


def in_batches(work: Callable[[slice], None], bins: int, size: int) -> None:
    """Call `work` for each slice of `size` bins. It writes its results in place, and only to those bins."""
    if bins <= size:
        return work(slice(0, bins))
    for _ in fb.side_by_side(work, batches(bins, size)):
        pass


def light_batch(channels: int) -> int:
    """The bins in a batch of work that goes through their frames once."""
    return max(1, ENTRIES // channels**2)


def batches(bins: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, bins)) for first in range(0, bins, size)]
