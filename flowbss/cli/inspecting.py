"""Commands that need no audio."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import FlowbssError
from ..graph.idle import idle_notes
from ..stream.streamed import changed
from ..study.scan import MAX_VALUES, RANGE_STEPS
from ..views import reference
from ..views.panel import Colouring
from . import common
from .common import open_graph, show

VARY = f"KEY=V1,V2,... (up to {MAX_VALUES} values) or KEY=FROM..TO (cut into at most {RANGE_STEPS} steps)."


def validate(
    graphs: common.GraphNames, settings: common.Settings = None, nodes: common.NodeFiles = None
) -> None:
    """Check graphs without running them."""
    common.use_nodes(nodes)
    faults = []
    for name in graphs:
        try:
            graph = open_graph(name, settings, None)
            show(f"{name} is valid: {reference.extent(graph.pipeline)}.")
        except FlowbssError as error:
            faults.append(str(error))
            continue
        for note in idle_notes(graph.pipeline):
            common.notice(note)
        try:
            if graph.pipeline.stream.set:
                changed(graph.pipeline, graph.pipeline.stream.set, "set")
        except FlowbssError as error:  # a variant for clips may inherit settings that no longer suit it
            common.notice(f"It cannot run on a stream: {error}")
    if faults:
        raise FlowbssError("\n".join(faults))


def render(
    graph: common.GraphName,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Ends in .svg, .png, .pdf or .dot.")
    ],
    profile: common.ProfileName = None,
    model: common.ModelName = "counted",
    colour: Annotated[Colouring, Option("--colour", "--color", help="What the colours show.")] = "operations",
    run: Annotated[
        Path | None, Option("--run", metavar="DIR", help="Colour by the times of this run.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="GRAPH", help="Draw this one beside it, marking differences.")
    ] = None,
    open: Annotated[
        list[str] | None,
        Option("--open", metavar="ID", help="Show the nodes of this nested graph, or of `all`."),
    ] = None,
    stream: common.Streamed = False,
    settings: common.Settings = None,
    nodes: common.NodeFiles = None,
) -> None:
    """Draw a graph, coloured by cost. A broken one is drawn too, with its faults marked."""
    opened = open_graph(graph, settings, nodes, strict=False)
    other = open_graph(against, None, None, strict=False) if against else None
    opened.render(
        output,
        profile=profile,
        model=model,
        colour="time" if run else colour,
        against=other,
        run=run,
        stream=stream,
        open=open or (),
    )
    show(f"Wrote {output}.")
    for problem in opened.pipeline.problems:
        common.notice(str(problem))


def chart(
    graphs: common.GraphNames,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Ends in .svg, .png or .pdf.")],
    vary: Annotated[list[str] | None, Option("--vary", metavar="KEY=VALUES", help=VARY)] = None,
    shares: Annotated[bool, Option("--shares", help="With --vary: shares per stage, not the load.")] = False,
    profile: common.ProfileName = None,
    model: common.ModelName = "counted",
    load: Annotated[float, Option("--load", help="The budget line, as a fraction of the processor.")] = 1,
    settings: common.Settings = None,
    nodes: common.NodeFiles = None,
) -> None:
    """Chart each stage's share of the cost, or the load against a setting."""
    from ..api import charts

    if vary and len(vary) > 1:
        raise FlowbssError("a chart varies one setting.", "Give --vary once, and fix the others with --set.")
    common.use_nodes(nodes)
    opened = [open_graph(name, settings, None, strict=False) for name in graphs]
    charts.chart(opened, output, vary[0] if vary else None, shares, profile, model, load)
    show(f"Wrote {output}.")


def lessons(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the pages.")],
    force: common.Force = False,
) -> None:
    """Build short pages that teach the method by eye and by ear."""
    from ..api.lessons import lessons as write_lessons

    with common.progress_bar() as progress:
        index = write_lessons(output, force, progress)
    show(f"Open {index} in a browser.\nThe voices are synthetic.")
