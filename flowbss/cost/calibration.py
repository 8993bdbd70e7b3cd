"""Measuring this computer with small generic kernels, a few for each kind of work.

A kernel is charged the same textbook counts as a node, so a speed is counted operations a nanosecond.
"""

import os
import platform
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..kernels import kernel
from . import operations as ops
from .operations import Ops, Work
from .profile import Profile

CLOCK = 1e9  # nominal: the real clock varies from moment to moment, and only its product with a speed counts
ROUNDS = 6  # timings of each probe, of which the best counts
SPELL = 0.03  # seconds for one timing: two ticks of the coarsest processor-time clock
ASSUMED_MEMORY = 8e9  # bytes, as in a usual laptop, where the system does not tell


class Probe(NamedTuple):
    """A call to time, and what it is charged."""

    call: Callable[[], object]
    cost: Ops


def _noise(*shape: int, dtype: type = np.complex64) -> NDArray[Any]:
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    return np.array(real + 1j * imaginary if np.issubdtype(dtype, np.complexfloating) else real, dtype)


@kernel
def _gram_schmidt(vectors: NDArray[np.float32], basis: NDArray[np.float32]) -> None:
    """Makes each set of a few short vectors orthonormal."""
    sets, count, length = vectors.shape
    for s in range(sets):
        for i in range(count):
            for t in range(length):
                basis[i, t] = vectors[s, i, t]
            for j in range(i + 1):
                dot = np.float32(0)
                for t in range(length):
                    dot += basis[i, t] * basis[j, t]
                if j < i:
                    for t in range(length):
                        basis[i, t] -= dot * basis[j, t]
                else:
                    scale = np.float32(1) / np.sqrt(dot)
                    for t in range(length):
                        basis[i, t] *= scale


def _loop(length: int, sets: int = 200, count: int = 4) -> Probe:
    vectors = _noise(sets, count, length, dtype=np.float32)
    projections = count * (count - 1) / 2 * Ops(mul=2 * length, add=2 * length)
    norms = count * Ops(mul=2 * length, add=length, div=2)
    return Probe(partial(_gram_schmidt, vectors, vectors[0].copy()), sets * (projections + norms))


@kernel
def _polynomial(x: NDArray[np.float32], y: NDArray[np.float32]) -> None:
    """Five terms of a complex polynomial by Horner's rule: much arithmetic for each value loaded."""
    for row in range(len(x)):
        for t in range(x.shape[2]):
            a, b = x[row, 0, t], x[row, 1, t]
            re, im = a, b
            for _ in range(4):
                re, im = re * a - im * b + a, re * b + im * a + b
            y[0, t], y[1, t] = re, im


def _dense_loop(length: int, rows: int = 200) -> Probe:
    x = _noise(rows, 2, length, dtype=np.float32)
    return Probe(partial(_polynomial, x, x[0].copy()), 4 * rows * length * ops.COMPLEX_MAC)


def _array(rows: int, columns: int = 100) -> Probe:
    a, b = _noise(2, rows, columns)
    each = ops.COMPLEX_MUL + ops.MODULUS + Ops(add=2, other=1, div=1)
    return Probe(lambda: ((a * b.conj()).real / np.maximum(np.abs(a), 1e-6)).sum(0), rows * columns * each)


def _fft(size: int) -> Probe:
    """From overlapping frames, so that moving them in and out of the cache is part of the time."""
    frames = sliding_window_view(_noise(2**18, dtype=np.float32), size)[:: size // 4]
    return Probe(lambda: np.fft.rfft(frames.copy(), norm="forward"), len(frames) * ops.fft(size))


def _matrix(size: int, columns: int = 256, batch: int = 16) -> Probe:
    a, b = _noise(batch, size, size), _noise(batch, size, columns)
    return Probe(partial(np.matmul, a, b), batch * ops.matmul(size, size, columns))


def _solvers(size: int, batch: int = 8) -> list[Probe]:
    a = _noise(batch, size, size, dtype=np.complex128)
    return [
        Probe(partial(np.linalg.eigh, a @ a.conj().mT), batch * ops.eigh(size)),
        Probe(partial(np.linalg.inv, a), batch * ops.solve(size, size)),
    ]


def _overhead() -> Probe:
    """What Python and numpy take for a node whose arrays are too small to matter: fifty small statements."""
    x = _noise(8, 2, dtype=np.float64)
    return Probe(lambda: [(x[::2] * 2.0).sum(axis=0) for _ in range(50)], Ops(mul=1))


def _probes() -> dict[Work, list[Probe]]:
    """A small and a large size of each, since speed depends on size."""
    return {
        "loop": [_loop(64), _loop(512), _dense_loop(64), _dense_loop(512)],
        "array": [_array(100), _array(10_000)],
        "fft": [_fft(256), _fft(4000)],
        "matrix": [_matrix(8), _matrix(64)],
        "solver": [*_solvers(8), *_solvers(64)],
    }


def _speed(probe: Probe) -> float:
    """Operations a nominal cycle, by processor time, which does not pass while other programs run."""
    calls, began = 0, time.thread_time()
    while (spent := time.thread_time() - began) < SPELL:
        probe.call()
        calls += 1
    return calls * probe.cost.total.value / spent / CLOCK


def _memory() -> tuple[float, str]:
    """Bytes, and where the figure comes from."""
    if not hasattr(os, "sysconf"):
        return ASSUMED_MEMORY, "assumed"
    return round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), -6), "the operating system"


def calibrate() -> Profile:
    """The profile of one thread of this computer. It takes a few seconds."""
    from threadpoolctl import threadpool_limits

    probes = _probes()
    with threadpool_limits(1):
        for group in probes.values():
            for probe in group:
                probe.call()  # compiles and warms
        # Rounds take turns over all probes, so that a busy moment spoils no probe's every timing.
        rounds = [{work: list(map(_speed, group)) for work, group in probes.items()} for _ in range(ROUNDS)]
    best = {work: np.max([speeds[work] for speeds in rounds], axis=0) for work in probes}
    memory, memory_source = _memory()
    return Profile.model_validate(
        {
            "version": 1,
            "description": f"One thread of a {platform.system()} {platform.machine()} computer, as measured.",
            "clock": CLOCK,
            "per_cycle": {"mul": 1, "add": 1, "other": 1},
            "adds_alongside": False,
            "internal_memory": memory,
            "node_cycles": round(1 / max(_speed(_overhead()) for _ in range(ROUNDS)), -3),
            "speed": {work: float(f"{geometric_mean(speeds):.3g}") for work, speeds in best.items()},
            "sources": {
                "clock": "nominal",
                "per_cycle": "nominal",
                "internal_memory": memory_source,
                "speed": "measured",
                "node_cycles": "measured",
            },
        }
    )
