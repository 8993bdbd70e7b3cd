"""A guard for what uses numba's private API, which any release of numba may change."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def private_api() -> Iterator[None]:
    """Such code only saves time, so whatever it raises, the kernel is compiled as if it had never been stored.

    As a decorator it also covers a change in how numba calls us, and the call then gives None.
    """
    try:
        yield
    except Exception:
        _warn()


@cache
def _warn() -> None:
    logging.getLogger("flowbss").warning(
        "This release of numba differs from those that flowbss knows, so kernels may be compiled in every run. "
        "For a quick start, install an earlier numba or a later flowbss."
    )
