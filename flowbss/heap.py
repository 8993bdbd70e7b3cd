"""How glibc hands out memory. Only the command changes its settings: a program that calls flowbss keeps its own."""

import ctypes
import platform
from threading import Event

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -3, -4, -8  # the options of mallopt

_ours = Event()


def keep_one_heap() -> None:
    """glibc would give each thread a heap of its own, and each large array fresh pages, which the system must clear.
    On a long recording that takes a fifth of the memory, and a tenth of the time."""
    _ours.set()
    _set({ARENA_MAX: 1, MMAP_MAX: 0, TRIM_THRESHOLD: 256 << 20})


def spare_memory() -> None:
    """The heaps give their gaps back, and from now on the command's large arrays get pages of their own after all.
    With many microphones or many minutes, they come in so many sizes that the gaps would take a tenth of the memory."""
    if _ours.is_set():
        _set({MMAP_MAX: 1 << 16, MMAP_THRESHOLD: 4 << 20, TRIM_THRESHOLD: 32 << 20})
    _glibc("malloc_trim", 0)


def _set(options: dict[int, int]) -> None:
    for option, value in options.items():
        _glibc("mallopt", option, value)


def _glibc(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)
