"""Charts of what graphs cost."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..cost.estimate import CostModel, Estimate
from ..cost.profile import Profile
from ..documents import Document
from ..errors import FlowbssError
from ..study.scan import parse_vary, scan, stages
from ..views.cost_charts import load_chart, shares_chart
from ..views.plotting import picture_format, save
from ..views.units import setting
from .graph import Graph
from .graph import load as load_graph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_GRAPHS = 20
MAX_BARS = 400


def chart(
    graphs: Graph | str | Path | Sequence[Graph | str | Path],
    output: str | Path | None = None,
    vary: str | tuple[str, Iterable[Any]] | None = None,
    shares: bool = False,
    profile: str | Path | Profile | None = None,
    model: CostModel = "counted",
    load: float = 1,
) -> Figure:
    """Shares per stage, with a bar for each graph. The figure is also written to `output`, if given.

    `vary` is like `"selector.bins=8..256"` or `("selector.bins", [16, 32, 64])`. The chart is then the load
    against that setting or, with `shares`, a bar for each value.
    """

    def cost(document: Document) -> Estimate:
        return Graph(document).cost(profile, model, load)

    if output is not None:
        picture_format(output)
    given = [graphs] if isinstance(graphs, Graph | str | Path) else graphs
    if not 0 < len(given) <= MAX_GRAPHS:
        raise FlowbssError(f"there are {len(given)} graphs to chart.", f"Give from 1 to {MAX_GRAPHS}.")
    opened = [graph if isinstance(graph, Graph) else load_graph(graph, strict=False) for graph in given]
    documents = [graph.pipeline.document for graph in opened]
    if vary is None:
        bars = [(each.graph, stages(each)) for each in map(cost, documents)]
        figure = shares_chart(f"Shares of {model} cost", bars)
    else:
        key, values = parse_vary(vary) if isinstance(vary, str) else (vary[0], list(vary[1]))
        if profile is not None and key.partition(".")[0] == "profile":
            raise FlowbssError(f"--profile overrides every value of {key}.", "Leave --profile out.")
        if shares and len(opened) * len(values) > MAX_BARS:
            raise FlowbssError(f"that is more than {MAX_BARS} bars.", "Give fewer graphs or values.")
        scans = [scan(document, key, values, cost) for document in documents]
        if shares:
            bars = [
                (f"{each.graph}, {setting(value)}" if len(scans) > 1 else setting(value), stages(each))
                for one in scans
                for value, each in zip(one.values, one.costs, strict=True)
            ]
            title = (
                f"Shares of {model} cost" if len(scans) > 1 else f"Shares of {model} cost in {opened[0].name}"
            )
            figure = shares_chart(title, bars, key)
        else:
            figure = load_chart(scans)
    if output is not None:
        save(figure, output)
    return figure
