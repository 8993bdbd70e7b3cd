"""Whether the graph fits a device, and the three figures that every edit moves."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup
from nicegui import ui

from ...cost.verdict import Limit
from ...documents import bundled
from ...views import budgets, costs
from ...views.units import duration
from .bench import Bench
from .widgets import FIELD, box, button, flag, markup, named

FIGURE = Markup(
    '<div class="figure {}" id="{}"><div class="quiet">{}</div><b>{}</b> <span class="quiet">{}</span>{}</div>'
)
OWN = "as in YAML"


def _limit(limit: Limit, stale: bool) -> Markup:
    meter = Markup('<div class="meter"><i style="width: {:.1%}"></i></div>').format(min(limit.share, 1))
    classes = "stale" if stale else "over" if limit.share > 1 else ""
    name = f"{limit.name.capitalize()}, of {budgets.allowed(limit)}"
    return FIGURE.format(classes, limit.name, name, budgets.needed(limit), budgets.used(limit), meter)


def build(bench: Bench) -> None:
    def change(**changes: Any) -> None:
        bench.judge_by(replace(bench.session.budget, **changes))

    def set_load() -> None:
        if load.value and load.value > 0:
            change(load=load.value)

    budget = bench.session.budget
    with box("panel", "section").props("id=verdict aria-label=Verdict") as sheet:
        with box("said").props("role=status"):
            outcome = ui.label("Costing…").props("id=outcome")
            advice = ui.label().classes("quiet")
        with box("figures"):
            limits, quality = markup(classes="figures"), markup()
        with box("line wrap"):
            ui.select(
                list(dict.fromkeys([OWN, *bundled("profiles"), budget.profile or OWN])),
                label="Profile",
                value=budget.profile or OWN,
                on_change=lambda event: change(profile=None if event.value == OWN else event.value),
            ).props(f"{FIELD} options-dense").style("width: 8.6rem")
            load = ui.number("Load budget", value=budget.load, step=0.05, on_change=set_load)
            load.props(f"{FIELD} debounce=250").style("width: 6rem")
            load.validation = {"Above 0": lambda value: bool(value and value > 0)}
            ui.toggle(
                {False: "Clip", True: "Stream"},
                value=budget.stream,
                on_change=lambda event: change(stream=event.value),
            ).props("flat no-caps :ripple=false")
            with named(button("", icon="info_outline"), "The whole verdict"), ui.menu():
                whole = ui.label().classes("q-pa-md").style("white-space: pre-line; max-width: 34rem")

    def show_cost() -> None:
        cost, last = bench.appraisal.cost, bench.last_cost
        flag(sheet, "over", not (cost and cost.fits))
        if last:
            limits.set_content("".join(_limit(limit, not cost) for limit in last.verdict.limits))
        if not cost:
            outcome.set_text("No verdict.")
            advice.set_text(
                bench.appraisal.refusal + (" The figures are the last good ones." if last else "")
            )
            whole.set_text(bench.appraisal.refusal)
            return
        outcome.set_text(budgets.outcome(cost.verdict))
        worst = f"At worst ({cost.branch}). " if cost.branch else ""
        said = f"{worst}Attack {cost.attack} first. Latency {duration(cost.latency.value)}."
        advice.set_text(" ".join([said, *budgets.caveats(cost.verdict)]))
        whole.set_text("\n".join(costs.verdict(cost)))

    def show_quality() -> None:
        gain = bench.heard.take.quality if bench.heard else None
        figure = ("–", "") if gain is None else (f"{gain:+.1f}", "dB")
        quality.set_content(
            FIGURE.format("" if bench.current else "stale", "quality", "SDR gain", *figure, "")
        )

    bench.costed.append(show_cost)
    bench.stepped.append(show_quality)
