"""A study as one web page."""

from functools import partial
from typing import Any

from ..cost.estimate import Budget
from ..signals.metrics import METRICS
from ..study.design import Study
from ..study.results import featured, verdict_of
from . import web
from .forks import begun
from .plotting import new_figure, rendered
from .report import graph_parts
from .studies import (
    Summary,
    counted,
    failures,
    featured_graph,
    figures_table,
    labelled,
    listed,
    recommendation,
)
from .study_plot import FrontPlot

ROWS = 200
PLOT = (4.5, 4)  # inches: at a phone's width, its letters keep their size


def _plot(study: Study, summary: Summary, metric: str) -> dict[str, Any]:
    """The picture holds no names. They stand beside it as text, which wraps and needs no font of ours."""
    plot, figure = FrontPlot(study, summary, metric), new_figure(*PLOT)
    plot.draw(figure.subplots())
    caption = f"{METRICS[metric].label} against load."
    return {
        "caption": caption,
        "image": web.drawing_image(rendered(figure, "svg"), caption),
        "key": plot.key(),
    }


def _sort_keys(study: Study, entry: dict[str, Any]) -> list[float | None]:
    """The number behind each cell of a variant's row, after its name."""
    quality = [entry[f"{study.metrics[0]}_{part}"] for part in ("gain", "difference", "low")]
    costs = [entry[key] for key in ("operations_per_second", "load", "peak_bytes")]
    return [*quality, *costs, verdict_of(study, entry).tightest.share, entry["failures"]]


def study_page(study: Study, summary: Summary) -> str:
    """The explorer holds the featured variant as its row costs it: for the same device, budget and input."""
    number = featured(study, summary)
    entry = summary[number]
    graph, budget = featured_graph(study, summary), Budget(study.load)
    with begun([partial(graph_parts, graph, budget=budget, stream=entry["stream"])]) as costed:
        plots = [_plot(study, summary, metric) for metric in study.measured]
        (explorer,) = costed()
    return web.page(
        "study.html",
        title=study.name,
        study=study,
        extent=f"{counted(len(study.variants), 'variant')} on {counted(len(study.scenes), 'scene')}",
        recommendation=recommendation(study, summary),
        plots=plots,
        table=figures_table(study, summary, ROWS),
        entries=[(n + 1, summary[n], _sort_keys(study, summary[n])) for n in listed(study, summary, ROWS)],
        failures=failures(summary, ROWS),
        featured=entry,
        featured_name=labelled(study, entry),
        **explorer,
    )
