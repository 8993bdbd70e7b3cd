"""One graph's cost at many values of a setting."""

import logging
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from .. import documents
from ..cost.estimate import Estimate
from ..documents import Document
from ..errors import DocumentError, FlowbssError
from ..graph.read import override

MAX_VALUES = 200
RANGE_STEPS = 64  # the most that FROM..TO is cut into
SKIPS_SHOWN = 5
QUANTITY = re.compile(r"([-+]?(?:\d{1,12}(?:\.\d{1,20})?|\.\d{1,20})(?:e[-+]?\d\d?)?)\s*(m?s)?", re.I)


@dataclass(frozen=True)
class Scan:
    """The values for which the graph is valid, and its cost at each."""

    key: str
    values: list[Any]
    costs: list[Estimate]

    def hotspot_changes(self) -> list[int]:
        """The positions at which the hotspot is not the one before."""
        return [n for n, (a, b) in enumerate(pairwise(self.costs), 1) if a.hotspot != b.hotspot]


def quantities(values: Iterable[Any]) -> tuple[list[float], str] | None:
    """The values as numbers and their unit, if all are plain numbers or all are times."""
    found = [QUANTITY.fullmatch(str(value).strip()) for value in values]
    pairs = [(float(each[1]), (each[2] or "").lower()) for each in found if each]
    units = {unit for _, unit in pairs}
    if len(pairs) < len(found):
        return None
    if units == {"s", "ms"}:
        return [number * (1000 if unit == "s" else 1) for number, unit in pairs], "ms"
    return ([number for number, _ in pairs], units.pop()) if len(units) == 1 else None


def parse_vary(text: str) -> tuple[str, list[Any]]:
    """`KEY=V1,V2,...` or `KEY=FROM..TO` as the key and its values."""
    key, _, given = (part.strip() for part in text.partition("="))
    if not (key and given):
        fix = "Write it like selector.bins=16,32,64 or selector.bins=8..256."
        raise FlowbssError(f"--vary {text} needs a key and values.", fix)
    if ".." not in given or "/" in given:  # a path may hold two dots
        return key, list(documents.parse(f"[{given}]", f"--vary {key}").data)
    ends = None if "..." in given else quantities(given.split("..", 1))
    if not ends or ends[0][0] >= ends[0][1]:
        fix = "Give two numbers or two times, the lower first, like 8..256 or 32ms..256ms."
        raise FlowbssError(f"--vary {key}: {given} is not a range.", fix)
    (low, high), unit = ends
    steps = _steps(low, high, whole=given.count(".") == 2 and low.is_integer() and high.is_integer())
    return key, [f"{step:g}{unit}" if unit else step for step in steps]


def _steps(low: float, high: float, whole: bool) -> list[float]:
    """Both ends, and between them the multiples of a power of two, which suit FFT sizes and overlaps."""
    step = 2.0 ** math.ceil(math.log2((high - low) / (RANGE_STEPS - 1)))
    step = max(step, 1.0) if whole else step
    between = (n * step for n in range(math.floor(low / step) + 1, math.ceil(high / step)))
    return [int(value) if value.is_integer() else value for value in (low, *between, high)]


def scan(document: Document, key: str, values: Iterable[Any], cost: Callable[[Document], Estimate]) -> Scan:
    """Cost the graph at each value, numbers in rising order. An invalid one is skipped with a notice."""
    wanted = list(islice(values, MAX_VALUES + 1))
    if not 0 < len(wanted) <= MAX_VALUES:
        fix = f"Give from 1 to {MAX_VALUES} values, or a range like 8..256."
        raise FlowbssError(f"{key} has {'too many' if wanted else 'no'} values.", fix)
    if numbers := quantities(wanted):
        wanted = [wanted[n] for n in sorted(range(len(wanted)), key=numbers[0].__getitem__)]
    kept, costs, skipped = [], [], []
    for value in wanted:
        try:
            costs.append(cost(override(document, {key: value})))
            kept.append(value)
        except FlowbssError as error:
            fault = error.problems[0] if isinstance(error, DocumentError) else error
            skipped.append((f"{key}={value}: {fault.message.removeprefix(f'--set {key}: ')}", fault.fix))
    if not kept:
        raise FlowbssError(f"no value suits {document.name}. At {skipped[0][0]}", skipped[0][1])
    log = logging.getLogger("flowbss")
    for message, _ in skipped[:SKIPS_SHOWN]:
        log.warning("%s skips %s", costs[0].graph, message)
    if len(skipped) > SKIPS_SHOWN:
        log.warning("... and %d more.", len(skipped) - SKIPS_SHOWN)
    return Scan(key, kept, costs)


def stages(cost: Estimate) -> dict[str, float]:
    """The block's operations by stage, in running order."""
    totals: dict[str, float] = {}
    for node in cost.device:
        for name, formula in node.stages.items():
            totals[name] = totals.get(name, 0) + formula.value
    return totals


def latency_budget(latency: float | str | None) -> float | None:
    """Seconds, from a number of them or from a time such as `20ms`."""
    if latency is None:
        return None
    text = f"{latency}s" if isinstance(latency, int | float) else latency
    (amount,), unit = quantities([text]) or ([0], "")
    if not (unit and amount > 0):
        raise FlowbssError(
            f"the latency budget is {latency}.", "Give a time above zero with its unit, like 20ms."
        )
    return amount / 1000 if unit == "ms" else amount
