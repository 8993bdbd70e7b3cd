"""Whether a graph fits a device. Estimates, measurements and studies are all judged here."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Limit(NamedTuple):
    """What a graph needs of one budget: a share of the processor, bytes or seconds."""

    name: Literal["load", "memory", "latency", "time for a hop"]
    needed: float
    allowed: float

    @property
    def share(self) -> float:
        return self.needed / self.allowed


@dataclass(frozen=True)
class Verdict:
    """A verdict for clips may come with the one for the same graph on a live `stream`."""

    device: str
    limits: tuple[Limit, ...]
    fixed_point: bool = False  # the figures presume a port
    stream: "Verdict | None" = None
    links: bool = True  # False where a linker found no room, whatever the counted bytes say

    def __getitem__(self, name: str) -> Limit:
        return {str(limit.name): limit for limit in self.limits}[name]

    @property
    def exceeded(self) -> list[Limit]:
        return [limit for limit in self.limits if limit.needed > limit.allowed]

    @property
    def fits(self) -> bool:
        return self.links and not self.exceeded

    @property
    def tightest(self) -> Limit:
        return max(self.limits, key=lambda limit: limit.share)
