"""What a page or a notebook shows of a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from ..graph.pipeline import INPUT, Pipeline, Wire
from ..signals import Real, Signal
from ..signals.turns import Turn
from . import retelling, web
from .forks import gathered
from .scores import score_table
from .sounds import Card, cards
from .table import Table
from .timeline import clock
from .units import duration, si
from .verdict import verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEARD = 12  # seconds that a page embeds


class Block(NamedTuple):
    """The part of a long recording that the values are of."""

    pipeline: Pipeline  # as it ran
    starts: Mapping[Wire, float]  # of the sounds, in seconds
    relearned: bool


@dataclass(frozen=True)
class RunView:
    """What a page shows of a run. `mixture` and `talkers` (talker, sample) begin `start` seconds in."""

    pipeline: Pipeline
    record: Mapping[str, Any]  # as in run.json
    values: Mapping[Wire, Signal]
    mixture: Real
    talkers: Real
    start: float
    turns: Sequence[Turn]
    openings: Mapping[Turn, Real]  # the sound of the turns that the page holds
    opinions: Mapping[bool | None, int]  # how many passes the graph's own checks approved, and doubted
    block: Block | None = None

    def sounds(self) -> list[Card]:
        rate = self.record["input"]["rate"]
        named = {"Mixture": self.mixture} | {
            f"Talker {n}": talker for n, talker in enumerate(self.talkers, 1)
        }
        mixture, *talkers = cards(named, rate, self.start)
        end = self.start + len(self.mixture) / rate
        return [mixture, *(card._replace(remark=self._absence(n, end)) for n, card in enumerate(talkers))]

    def _absence(self, talker: int, end: float) -> str:
        """Why there is little to see or hear of a talker in the excerpt, if so."""
        own = [turn for turn in self.turns if turn.talker == talker]
        if not own:
            return "No speech was found in this output."
        if any(turn.start < end and turn.end > self.start for turn in own):
            return ""
        return f"Does not speak in this excerpt, and is first heard at {clock(own[0].start)}."

    @cached_property
    def _ran(self) -> Pipeline:
        return self.block.pipeline if self.block else self.pipeline

    @cached_property
    def _numberings(self) -> dict[str, retelling.Numbering]:
        return retelling.numberings(self._ran, self.values)

    def figures(self, id: str) -> list[tuple[str, Figure]]:
        """With the talkers in the files' order, and with the recording's times."""
        step = self._ran.steps.get(id)
        drawn = retelling.in_order(
            self._ran if step else self.pipeline, self.values, id, self._numberings.get(id)
        )
        if self.block and step:
            for axes in (
                axes for _, figure in drawn for axes in figure.axes if axes.get_xlabel() == retelling.TIME
            ):
                if not step.learns:
                    retelling.shift(axes, self.block.starts.get(step.outputs[0], self.block.starts[INPUT]))
                elif self.block.relearned:
                    axes.set_xlabel("Stored speech, s")
        return drawn

    def pictures(self, id: str) -> list[tuple[str, Markup]]:
        return [_embedded(caption, figure) for caption, figure in self.figures(id)]

    def all_pictures(self) -> dict[str, list[tuple[str, Markup]]]:
        ids = self.pipeline.steps
        return dict(zip(ids, gathered([partial(self.pictures, id) for id in ids]), strict=True))

    def summary(self) -> dict[str, Any]:
        source, metrics = self.record["input"], self.record["metrics"]
        seconds, heard = source["samples"] / source["rate"], len(self.mixture) / source["rate"]
        scored = "talkers" in (metrics or ())
        return {
            "record": self.record,
            "seconds": seconds,
            "excerpt": (self.start, self.start + heard) if heard < seconds else None,
            "block": self.block,
            "outcome": "" if scored else verdict(self.record, self.turns, self.opinions),
            "sounds": self.sounds(),
            "scores": metrics and score_table(metrics),
        }

    def measured(self, id: str) -> Table | None:
        if id not in self.record["timings"]:
            return None
        costs, held = self.record["costs"], self.record["memory"].get(id, 0)
        predicted = ["unknown"] * 3
        for node in costs["nodes"]:
            if node["id"] == id:
                predicted = [si(node["operations"]), duration(node["seconds"]), si(node["bytes"], "B")]
        rows = [
            [f"Predicted on {costs['profile']}", *predicted],
            ["Measured here", "", duration(self.record["timings"][id]), si(held, "B")],
        ]
        return Table("For this recording", ["", "Operations", "Time", "Memory"], rows, "lrrr")


def _embedded(caption: str, figure: Figure) -> tuple[str, Markup]:
    from .pictures.choice import failed

    try:
        return caption, web.image(figure, caption)
    except Exception as error:  # some faults of a user's picture show only as it is drawn
        caption, figure = failed(error)
        return caption, web.image(figure, caption)


def run_fragment(run: RunView) -> str:
    """For a notebook, which brings its own styles and may not run scripts."""
    return web.page("notebook.html", **run.summary(), nodes=run.all_pictures())
