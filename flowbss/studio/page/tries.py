"""Every try as a point of quality against load, and the pinned one beside the current one."""

import math
from collections.abc import Sequence
from difflib import ndiff
from hashlib import sha256

from markupsafe import Markup
from nicegui import ui

from ...views.table import Table
from ..session import Try
from .bench import Bench
from .widgets import box, button, markup, panel, table

WIDTH, HEIGHT = 280, 150
LEFT, RIGHT, TOP, BOTTOM = 30, 272, 16, 108
UNHEARD = 119  # the height of the tries that have no score for this sound
POINT = Markup(
    '<g class="{0}" role="button" tabindex="0" data-event="try" data-value="{1}" data-key="try {1}" aria-label="{2}" '
    'transform="translate({3:.1f} {4:.1f})"><title>{2}</title><circle class="reach" r="8"/><circle r="4"/></g>'
)
LINE = Markup('<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>')
TEXT = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>')
MOST_LINES = 4  # of a difference


def _key(each: Try) -> str:
    return sha256(each.text.encode(errors="replace")).hexdigest()[:12]


def _ticks(low: float, high: float) -> list[float]:
    """Up to six round numbers that span these."""
    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= (high - low) / 4)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _figures(each: Try | None) -> list[str]:
    load, quality = (each.load, each.quality) if each else (None, None)
    return ["–" if load is None else f"{load:.3g}", "–" if quality is None else f"{quality:+.1f} dB"]


def plot(tries: Sequence[Try], now: str, pinned: str | None, budget: float) -> Markup:
    gains = [each.quality for each in tries if each.quality is not None and math.isfinite(each.quality)]
    across = _ticks(0, 1.05 * max((each.load or 0 for each in tries), default=0) or budget)
    up = _ticks(min(gains, default=0) - 0.5, max(gains, default=10) + 0.5)

    def x(load: float) -> float:
        return LEFT + (RIGHT - LEFT) * load / across[-1]

    def y(gain: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (gain - up[0]) / (up[-1] - up[0])

    parts = [TEXT.format(0, 8, "start", "SDR gain, dB"), TEXT.format(RIGHT, HEIGHT - 3, "end", "Load")]
    for gain in up:
        parts += [
            LINE.format("", LEFT, y(gain), RIGHT, y(gain)),
            TEXT.format(LEFT - 5, y(gain) + 3, "end", f"{gain:g}"),
        ]
    parts += [TEXT.format(x(load), UNHEARD + 16, "middle", f"{load:g}") for load in across]
    if budget <= across[-1]:
        parts += [
            LINE.format("budget", x(budget), TOP - 4, x(budget), UNHEARD),
            TEXT.format(x(budget), 8, "middle", "budget"),
        ]
    if len(gains) < len(tries):
        parts.append(TEXT.format(LEFT - 5, UNHEARD + 3, "end", "?"))
    for number, each in sorted(enumerate(tries, 1), key=lambda pair: pair[1].text == now):
        if each.load is not None:
            classes = f"{'now' if each.text == now else ''} {'pinned' if each.text == pinned else ''}"
            name = "Try {}: load {}, gain {}".format(number, *_figures(each))
            height = y(each.quality) if each.quality is not None and each.quality in gains else UNHEARD
            parts.append(POINT.format(classes, _key(each), name, x(each.load), height))
    return Markup('<svg viewBox="0 0 {} {}" role="group" aria-label="Quality against load">{}</svg>').format(
        WIDTH, HEIGHT, Markup().join(parts)
    )


def comparison(pinned: Try, now: Try | None, text: str) -> Markup:
    change = ["–", "–"]
    if now and now.load is not None and pinned.load:
        change[0] = f"{now.load / pinned.load - 1:+.0%}"
    if now and now.quality is not None and pinned.quality is not None:
        change[1] = f"{now.quality - pinned.quality:+.1f} dB"
    rows = [["Pinned", *_figures(pinned)], ["Now", *_figures(now)], ["Change", *change]]
    lines = [each for each in ndiff(pinned.text.splitlines(), text.splitlines()) if each[0] in "+-"]
    lines = [" ".join(line.split()) for line in lines if not line.endswith(":")]
    shown = [*lines[:MOST_LINES], *([f"and {len(lines) - MOST_LINES} more"] if lines[MOST_LINES:] else [])]
    differences = Markup().join(
        Markup('<p class="mono quiet ellipsis">{}</p>').format(line) for line in shown
    )
    return table(Table("Pinned and now", ["", "Load", "SDR gain"], rows, "lrr")) + differences


def build(bench: Bench) -> None:
    session = bench.session
    with panel("tries", "Tries") as (_, head):
        with head, box("line push"):
            unpin = button("Unpin", lambda: bench.pin(False))
            pin = button("Pin this one", lambda: bench.pin(True), "push_pin")
        with box("setting"):
            points, beside = markup().props("id=plot"), markup().props("id=comparison")

    def show() -> None:
        text, pinned = bench.draft.text, session.pinned
        points.set_content(plot(session.tries, text, pinned.text if pinned else None, session.budget.load))
        now = next((each for each in session.tries if each.text == text), None)
        advice = Markup(
            '<p class="quiet">Each point is a graph that you tried. Choose one to go back to it. '
            "Pin one to hear and see the next beside it.</p>"
        )
        beside.set_content(comparison(pinned, now, text) if pinned else advice)
        unpin.set_visibility(bool(pinned))
        pin.set_enabled(bench.current and not (pinned and pinned.text == text))

    def go_back(key: str) -> None:
        if text := next((each.text for each in session.tries if _key(each) == key), None):
            bench.edit(lambda draft: draft.with_text(text))

    bench.tried.append(show)
    bench.edited.append(show)
    ui.on("try", lambda event: go_back(event.args))
