"""The studio's one page. Each panel has a file, and they meet only on the `Bench`."""

from importlib.resources import files

from nicegui import ui

from ..session import Session
from . import bar, graph, node, sound, text, tries, verdict
from .bench import Bench
from .widgets import box


async def build(session: Session) -> None:
    own = files(__name__)
    for sheet in (files("flowbss.views") / "templates" / "style.css", own / "studio.css"):
        ui.add_head_html(f"<style>{sheet.read_text(encoding='utf-8')}</style>")
    for script in (own / "gestures.js", own / "players.js"):
        ui.add_head_html(f"<script>{script.read_text(encoding='utf-8')}</script>")
    ui.add_head_html('<link rel="icon" href="data:,">')
    bench = Bench(session)
    with box("studio"):
        bar.build(bench)
        verdict.build(bench)
        graph.build(bench)
        with box("side"):
            node.build(bench)
            text.build(bench)
        with box("side"):
            sound.build(bench)
            tries.build(bench)
    await bench.client.connected()
    ui.run_javascript("followScheme()")
    if session.notice:
        ui.notify(session.notice)
    bench.refresh()
