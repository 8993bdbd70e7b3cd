"""A run as one web page, with its graph and costs."""

import inspect
from functools import partial
from typing import Any

from ..chip.measurement import Measurement
from ..cost.estimate import Budget
from ..graph.branches import branch, labelled, possible
from ..graph.check import check, sized
from ..graph.costing import estimate, untimed
from ..graph.found import Found, unplanned
from ..graph.pipeline import INPUT, Pipeline, Step
from ..graph.plan import plan
from ..graph.read import override
from ..graph.reuse import reusing
from ..lazy import uncollected
from ..signals import Audio
from . import mathml, web
from .diagram import draw
from .explorer import Explorer, explorer
from .forks import begun
from .measurements import measurement_table
from .panel import Panel
from .reference import ports
from .run_view import RunView
from .timeline import timeline
from .units import setting
from .uses import Use


def _section(step: Step, shown: Explorer, run: RunView | None) -> dict[str, Any]:
    node = step.node
    return {
        "id": step.id,
        "type": node.type,
        "paragraphs": [" ".join(part.split()) for part in inspect.cleandoc(node.__doc__ or "").split("\n\n")],
        "equation": node.equation and mathml.equation(node.equation),
        "ports": ports(type(node)),
        "parameters": ", ".join(f"{key} = {setting(value)}" for key, value in node.model_dump().items()),
        "formulas": shown.formulas[step.id],
        "on_device": node.on_device,
        "measured": run and run.measured(step.id),
    }


def _as_recorded(run: RunView) -> tuple[Pipeline, Found]:
    """The run's graph with the recording as its `input`, and the sizes that the run found in it."""
    graph, source, heard = run.pipeline, run.record["input"], run.values.get(INPUT)
    own = {
        "sample_rate": graph.input.sample_rate,
        "seconds": graph.input.seconds,
        "microphones": graph.microphones,
    }
    real = {
        "sample_rate": source["rate"],
        "seconds": source["samples"] / source["rate"],
        "microphones": len(run.record["live_mics"]),
    }
    settings: dict[str, Any] = {f"input.{key}": value for key, value in real.items() if value != own[key]}
    if isinstance(heard, Audio) and heard.context.array and heard.context.array != graph.array:
        settings["input.array"] = heard.context.array  # its live microphones
    recorded = check(override(graph.document, settings))
    sizes = {wire: value.sizes() for wire, value in run.values.items()}
    return recorded, unplanned(recorded, untimed(sizes) if run.block else sizes)


def _worst(pipeline: Pipeline, stream: bool) -> Pipeline:
    """The plain graph whose figures `flowbss cost` gives."""
    if stream:
        return pipeline
    pipeline, name = sized(pipeline, pipeline.input.seconds), estimate(pipeline).branch
    picks = labelled(possible(pipeline, plan(pipeline).shapes))[name]
    return branch(pipeline, picks, asking=True)


@reusing()
def graph_parts(
    pipeline: Pipeline, run: RunView | None = None, budget: Budget | None = None, stream: bool = False
) -> dict[str, Any]:
    """What `explorer.html` takes, but for a run's pictures. A run is costed for its recording."""
    pipeline, found = _as_recorded(run) if run else (_worst(pipeline, stream), None)
    use = Use(pipeline, stream, found or {})
    shown = explorer(use, budget)
    graph = {key: getattr(pipeline, key) for key in ("name", "description", "input", "stream", "microphones")}
    return {
        "graph": graph,
        "use": "run" if run else "stream" if stream else "clips",
        "explorer": shown,
        "nodes": [_section(step, shown, run) for step in use.running.steps.values()],
        "pictures": {},
    }


def _chip(measured: Measurement) -> dict[str, Any]:
    """The picture stands in an image, so that its names do not meet those of the explorer's."""
    picture = draw(Panel.of(measured), colour="cycles").bytes("svg")
    description = "The graph as it streams, coloured by each node's share of the modelled cycles."
    return {"table": measurement_table(measured), "picture": web.drawing_image(picture, description)}


def run_page(run: RunView, measured: Measurement | None = None) -> str:
    """The graph is costed on another core from the start, while this one imports matplotlib."""
    with uncollected(), begun([partial(graph_parts, run.pipeline, run)]) as costed:
        parts = run.summary() | {
            "title": run.record["input"]["name"],
            "chip": measured and _chip(measured),
            "timeline": timeline(run.turns, run.openings, run.record),
        }
        pictures = run.all_pictures()
        return web.page("run.html", **parts | costed()[0] | {"pictures": pictures})
