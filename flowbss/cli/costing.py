"""Commands on cost."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Exit, Option

from ..cost.estimate import Estimate
from ..errors import FlowbssError
from ..graph.costing import estimate
from ..graph.found import parse_found
from ..graph.idle import idle_notes
from ..graph.pipeline import Pipeline
from ..stream.streamed import with_stream
from ..study.scan import latency_budget
from ..views import costs
from . import common
from .common import open_graph, show, show_json

Latency = Annotated[
    str | None,
    Option("--latency", metavar="TIME", help="The longest latency allowed, like 20ms. Implies --stream."),
]


def cost(
    graphs: common.GraphNames,
    profile: common.ProfileName = None,
    model: common.ModelName = "counted",
    settings: common.Settings = None,
    load: common.Load = 1,
    internal: common.Internal = False,
    stream: common.Streamed = False,
    latency: Latency = None,
    found: Annotated[
        list[str] | None,
        Option("--found", metavar="NODE.SIZE=N", help="A size that only a run finds, like people.outputs=2."),
    ] = None,
    check: Annotated[bool, Option("--check", help="Exit with status 1 unless every graph fits.")] = False,
    formulas: Annotated[
        bool, Option("--formulas", help="Also print the formulas and their symbols.")
    ] = False,
    format: Annotated[
        Literal["table", "json", "csv", "markdown"], Option("--format", help="How to print the costs.")
    ] = "table",
    json: common.Json = False,
    nodes: common.NodeFiles = None,
) -> None:
    """Give each node's cost on a device, the totals and a verdict. Several graphs stand side by side."""
    opened, longest = [open_graph(name, settings, nodes) for name in graphs], latency_budget(latency)
    live, estimates = stream or bool(longest), []
    if found and live:
        raise FlowbssError(
            "--found is for clips: a stream must have room for its largest sizes.", "Leave it out."
        )
    for each in opened:
        costed = each.cost(profile, model, load, internal, live)
        costed = replace(costed, budget=replace(costed.budget, latency=longest))
        estimates.append(
            with_stream(each.pipeline, _with_found(each.pipeline, costed, found) if found else costed)
        )
    notes = (note for each in opened for note in (*idle_notes(each.pipeline), *_array_notes(each.pipeline)))
    for note in dict.fromkeys(notes):
        common.notice(note)
    tables = [costs.cost_table(estimates[0]) if len(graphs) == 1 else costs.comparison(estimates)]
    tables = [costs.alternatives_table(each) for each in estimates if len(each.ways) > 1] + tables
    tables += [table for each in estimates if formulas for table in costs.formula_tables(each)]
    if json or format == "json":
        show_json(estimates[0].as_dict() if len(graphs) == 1 else costs.comparison_data(estimates))
    elif format == "csv":
        print(costs.cost_csv(estimates), end="")
    elif format == "markdown":
        print("\n".join(table.markdown() for table in tables), end="")
    else:
        show(*tables)
    if check and not all(each.fits for each in estimates):
        raise Exit(1)


def _with_found(pipeline: Pipeline, planned: Estimate, found: list[str]) -> Estimate:
    device = planned.profile_name, planned.profile
    return estimate(pipeline, planned.model, device, planned.budget, real=parse_found(pipeline, found))


def _array_notes(pipeline: Pipeline) -> list[str]:
    if not pipeline.array or len(pipeline.array.positions) == pipeline.microphones:
        return []
    count = len(pipeline.array.positions)
    return [f"The array has {count} microphones, but input.microphones has {pipeline.microphones} costed."]


def audit(
    graph: common.GraphName,
    only: Annotated[list[str] | None, Option("--node", metavar="ID", help="Audit only this node.")] = None,
    contracts: Annotated[
        bool, Option("--contracts", help="First run the contract tests on the nodes.")
    ] = False,
    stream: common.Streamed = False,
    settings: common.Settings = None,
    nodes: common.NodeFiles = None,
) -> None:
    """Count what each node really executes at small sizes, and hold its declared cost to within 10%."""
    opened = open_graph(graph, settings, nodes)
    if contracts:
        opened.check(only)
        print("The contracts hold.")
    findings = opened.audit(only, stream)
    show(costs.audit_table(findings), *costs.audit_lines(findings))
    if not all(finding.holds for finding in findings):
        raise Exit(1)
