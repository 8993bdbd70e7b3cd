"""How glibc hands out memory to the command. A program that calls flowbss keeps its own settings."""

import ctypes
import platform
from threading import Event

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -3, -4, -8  # the options of mallopt

_ours = Event()


def keep_one_heap() -> None:
    """glibc would give each thread a heap of its own, and each large array fresh pages, which the system must clear.
    On a long recording that takes a fifth of the memory, and a tenth of the time."""
    if platform.libc_ver()[0] == "glibc":
        _ours.set()
        _set({ARENA_MAX: 1, MMAP_MAX: 0, TRIM_THRESHOLD: 256 << 20})


def map_large_arrays() -> None:
    """From now on they get pages of their own after all, and the heap gives its gaps back. With many microphones they
    come in so many sizes that the gaps between them would take a tenth of the memory."""
    if _ours.is_set():
        _set({MMAP_MAX: 1 << 16, MMAP_THRESHOLD: 4 << 20, TRIM_THRESHOLD: 32 << 20})
        ctypes.CDLL(None).malloc_trim(0)


def _set(options: dict[int, int]) -> None:
    for option, value in options.items():
        ctypes.CDLL(None).mallopt(option, value)
