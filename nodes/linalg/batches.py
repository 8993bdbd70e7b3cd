"""Bins are independent of each other, so batches of them run side by side."""

from collections.abc import Callable

import flowbss as fb


def in_batches(work: Callable[[slice], None], bins: int, size: int) -> None:
    """Call `work` for each slice of `size` bins. It writes its results in place, and only to those bins."""
    for _ in fb.side_by_side(work, [slice(first, first + size) for first in range(0, bins, size)]):
        pass
