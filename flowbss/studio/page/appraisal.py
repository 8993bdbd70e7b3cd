"""A draft's picture and costs, which need no sound."""

from collections.abc import Collection
from dataclasses import dataclass

from markupsafe import Markup

from ...cost.estimate import Estimate
from ...errors import FlowbssError
from ...graph.costing import estimate
from ...stream.streamed import with_stream
from ...views import web
from ...views.diagram import draw
from ...views.panel import Panel
from ..draft import Draft
from ..session import Budget


@dataclass(frozen=True)
class Appraisal:
    """Text that is no graph has no `panel`. A graph that cannot be costed has no `cost`, and a `refusal` says why."""

    draft: Draft
    panel: Panel | None = None
    drawing: Markup = Markup()
    cost: Estimate | None = None
    refusal: str = ""


def cost_of(draft: Draft, budget: Budget) -> Estimate:
    """As `flowbss cost` has it."""
    if draft.graph is None or draft.faults:
        raise FlowbssError("The graph has faults.", "They are marked in the YAML.")
    cost = draft.graph.cost(budget.profile, load=budget.load, stream=budget.stream)
    return with_stream(draft.graph.pipeline, cost)


def appraise(draft: Draft, budget: Budget, opened: Collection[str]) -> Appraisal:
    cost, refusal = None, ""
    try:
        cost = cost_of(draft, budget)
    except FlowbssError as error:
        refusal = str(error)
    if draft.graph is None:
        return Appraisal(draft, refusal=refusal)
    pipeline = draft.graph.pipeline
    try:
        panel = Panel(pipeline, cost if cost and not budget.stream else estimate(pipeline), open=opened)
        return Appraisal(draft, panel, web.drawing(draw(panel, compact=True).bytes("svg")), cost, refusal)
    except FlowbssError as error:
        return Appraisal(draft, cost=cost, refusal=refusal or str(error))
