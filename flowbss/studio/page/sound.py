"""The players, with who spoke when, and the scores."""

import json
import secrets
from weakref import WeakValueDictionary

import numpy as np
from fastapi import Response
from markupsafe import Markup
from nicegui import app, ui

from ...signals import Real
from ..takes import Take
from . import room
from .bench import Bench, Heard
from .widgets import box, flag, markup, notice, panel, table

COLUMNS = 240  # of a waveform
TRACK = Markup(
    '<div class="track" data-track="{0}" data-seconds="{1}">'
    '<button type="button" data-key="{0}" aria-pressed="false" aria-label="{2}">{3}</button><div class="wave">'
    '<svg viewBox="0 -1 {1} 2" preserveAspectRatio="none" role="img" aria-label="{4}">{5}<path d="M{6}Z"/></svg>'
    "</div></div>"
)
_served = WeakValueDictionary[str, Take]()


@app.get("/sound/{key}/{track}")
def _sound(key: str, track: int) -> Response:
    wavs = list(take.wavs.values()) if (take := _served.get(key)) else []
    return (
        Response(wavs[track], media_type="audio/wav") if 0 <= track < len(wavs) else Response(status_code=404)
    )


def _peaks(sound: Real) -> Real:
    return np.array([np.abs(part).max(initial=0) for part in np.array_split(sound, COLUMNS)])


def tracks(take: Take, group: str) -> Markup:
    """Each sound's envelope, over the turns of its talker. The pinned take's mixture is the current one's."""
    peaks = np.array([_peaks(sound) for sound in (take.mixture, *take.talkers)])
    times, rows = np.linspace(0, take.seconds, COLUMNS), []
    for number, heights in enumerate(np.maximum(peaks / (peaks.max() or 1), 0.02)):
        outline = zip([*times, *times[::-1]], [*heights, *-heights[::-1]], strict=True)
        turns = [turn for turn in take.turns if turn.talker == number - 1]
        bar = Markup(
            '<rect x="{0:.2f}" y="-1" width="{2:.2f}" height="2"><title>{0:.1f} to {1:.1f} s</title></rect>'
        )
        bars = Markup().join(bar.format(turn.start, turn.end, turn.end - turn.start) for turn in turns)
        name = f"Talker {number}" if number else "Mixture"
        spoken = ", ".join(f"{turn.start:.1f} to {turn.end:.1f} s" for turn in turns)
        rows.append(
            TRACK.format(
                f"{group}-{number}",
                take.seconds,
                name if group == "now" else f"{name}, pinned",
                name,
                f"Speaks from {spoken}" if turns else "Waveform",
                bars,
                " ".join(f"{time:.3f},{height:.2f}" for time, height in outline),
            )
        )
    return Markup().join(rows if group == "now" else [Markup("<h3>Pinned</h3>"), *rows[1:]])


def build(bench: Bench) -> None:
    with panel("sound", "Sound") as (_, head), box("body stack"):
        room.build(bench, head)
        remark = ui.label().classes("notice").props("id=remark role=status")
        with box("stack") as result:
            players = {"now": markup(classes="tracks"), "pinned": markup(classes="tracks")}
            hint = ui.label().classes("quiet")
            scores = markup(classes="scores")
            notes = ui.label().classes("quiet").style("white-space: pre-line")
    loaded: dict[str, Heard | None] = dict.fromkeys(players)

    def load(group: str, heard: Heard | None) -> None:
        if heard is loaded[group]:
            return
        loaded[group], addresses = heard, []
        if heard:
            _served[key := secrets.token_hex(8)] = heard.take
            addresses = [f"sound/{key}/{number}" for number in range(len(heard.take.talkers) + 1)]
        players[group].set_content(tracks(heard.take, group) if heard else "")
        players[group].set_visibility(bool(heard))
        bench.client.run_javascript(f"players.load({json.dumps(group)}, {json.dumps(addresses)})")

    def show() -> None:
        load("now", bench.heard)
        load("pinned", bench.pinned)
        if bench.heard:
            take = bench.heard.take
            hint.set_text(f"{take.seconds:.3g} s. Shaded: who spoke when. Switch tracks as they play.")
            unscored = Markup(
                '<p class="quiet">There are no scores, since each talker alone is not known.</p>'
            )
            scores.set_content(table(take.scores) if take.scores else unscored)
            notice(notes, "\n".join(filter(None, [take.reason, *take.notes])))

    def mark() -> None:
        failed = bool(bench.failure) and not bench.current
        flag(result, "stale", not bench.current)
        kept = " This is the last good result." if bench.heard else ""
        notice(remark, bench.failure + kept if failed else "")

    mark()
    bench.sounded.append(show)
    bench.stepped.append(mark)
