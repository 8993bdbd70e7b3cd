"""What each node gives in Python, hop by hop, as the file that `make test` holds the C against.

The file is 32-bit little-endian floats, of which the first counts the hops. Each hop has the number of floats that
follow its samples, the samples, and for each output that was given: its number, its size, the error power
that rounding explains, and its values. A second file has each talker's activity and azimuth after each hop.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import FlowbssError
from ..export.driver import Driver
from ..export.values import parts_of, rebuilt
from ..graph.execute import Execution
from ..graph.pipeline import Step
from ..node import StateNode
from ..signals import Audio, Real, Speaking
from .checking import Checks

# Of a value: some units in a float's last place, as the sums inside a node gather them.
ROUNDING = 8 * float(np.finfo(np.float32).eps)


class Recorder(Execution):
    def __init__(self, talkers: int, checks: Checks) -> None:
        super().__init__(talkers, True)
        self.checks, self.learning = checks, False
        self.checked: dict[str, list[tuple[Any, int]]] = defaultdict(
            list
        )  # each node's outputs and their numbers
        for (node, keys), number in checks.outputs.items():
            self.checked[node].append((keys, number))
        self.records: list[Real] = []
        self.rng = np.random.default_rng(0)

    def call(self, step: Step, method: Callable[..., Any], ports: dict[str, Any], *state: Any) -> Any:
        if isinstance(step.node, StateNode) and method == step.node.fold:
            return None if self.learning else super().call(step, method, ports, *state)
        result = twin = super().call(step, method, ports, *state)
        if not state:  # an iteration may make much of little, and a second run tells how much
            try:
                twin = super().call(step, method, self._rounded(ports))
            except (FlowbssError, np.linalg.LinAlgError):
                twin = result
        for keys, number in self.checked[step.id]:
            if (value := _at(result, keys)) is None:
                continue
            if any(_alike(value, constant) for constant in self.checks.constants.get((step.id, keys), ())):
                continue  # else it is recorded, and the check finds that C never gives it
            values, explained = _floats(value if keys else None), 0.0
            if (
                twin is not result
                and (other := _floats(_at(twin, keys) if keys else None)).shape == values.shape
            ):
                explained = np.nansum((values - other) ** 2)
            self.records.append(np.concatenate([[number, len(values), explained], values]))
        return result

    def _rounded(self, value: Any) -> Any:
        """With each array of floats as another order of its sums might have left it."""
        if isinstance(value, np.ndarray) and np.issubdtype(value.dtype, np.inexact):
            return (value * (1 + ROUNDING * self.rng.standard_normal(value.shape))).astype(value.dtype)
        if not (parts := parts_of(value)):
            return value
        return rebuilt(value, {key: self._rounded(part) for key, part in parts.items()})


def recorded(driver: Driver, checks: Checks, sound: Real) -> dict[str, bytes]:
    """The hops of `sound`, which is (sample, channel). As in C, a pass follows the hop that completes its block."""
    runner, steps, microphones = driver.runner, driver.steps, len(driver.runner.live)
    told, newest = list[Real](), np.tile([0, np.nan], (runner.talkers, 1))
    run, learners = Recorder(runner.talkers, checks), [step for step in steps if step.learns]
    count = len(sound) // runner.hop
    hops = [np.array([count], "<f4")]
    for number in range(count):
        samples = sound[number * runner.hop : (number + 1) * runner.hop].astype(np.float32)
        heard, played = np.split(np.ascontiguousarray(samples.T), [microphones])
        audio = Audio(
            runner.context, heard, tuple(runner.live), final=False, played=played if len(played) else None
        )
        run.records, run.learning = [np.zeros(0)], False
        run.advance(steps, audio, learn=False)
        if driver.speaking:
            speaking = run.trace.values.get(driver.speaking)
            if isinstance(speaking, Speaking) and speaking.active.size:
                newest = np.column_stack([speaking.active[:, -1], speaking.azimuth[:, -1]])
            told.append(newest)
        if runner.pass_due(number + 1):
            run.learning = True
            run.advance(learners, audio, learn=True)
        run.forget(steps)
        records = np.concatenate(run.records)
        hops.append(np.concatenate([[len(records)], samples.ravel(), records]).astype("<f4"))
    return {
        "recorded.f32": b"".join(hop.tobytes() for hop in hops),
        "speaking.f32": np.array(told, "<f4").tobytes(),
    }


def _at(value: Any, keys: tuple[Any, ...]) -> Any:
    for key in keys:
        value = (parts_of(value) or {}).get(key)
    return value


def _alike(value: Any, constant: Any) -> bool:
    if value is constant:
        return True
    if np.shape(value) != np.shape(constant):
        return False
    return np.array_equal(value, constant) or np.allclose(value, constant, ROUNDING, 0, equal_nan=True)


def _floats(value: Any) -> Real:
    array = np.ravel([] if value is None else value)
    return (
        array.astype(np.complex128).view(np.float64) if np.iscomplexobj(array) else array.astype(np.float64)
    )
