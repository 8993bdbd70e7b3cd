"""The YAML, with its faults marked."""

import asyncio

from markupsafe import Markup
from nicegui import ui

from ...errors import printable
from .bench import Bench
from .widgets import markup, panel

PAUSE = 0.3  # seconds without a key, after which typing counts as one edit
FAULT = Markup('<p class="fault"><b>Line {}.</b> {} <span class="quiet">{}</span></p>')


def build(bench: Bench) -> None:
    agreed = bench.draft.text  # what the editor and the draft last had in common

    async def typed() -> None:
        text = editor.value
        await asyncio.sleep(PAUSE)
        if text == editor.value:
            take_typing()

    def take_typing() -> None:
        nonlocal agreed
        if editor.value != agreed:
            agreed = editor.value
            bench.push(bench.draft.with_text(agreed))

    def follow() -> None:
        """Only an edit made elsewhere is written to the editor, so typing is never overwritten."""
        nonlocal agreed
        if bench.draft.text != agreed:
            editor.value = agreed = bench.draft.text

    def mark() -> None:
        faults, last = bench.appraisal.draft.faults, editor.value.count("\n") + 1
        lines = [min(max(fault.line, 1), last) for fault in faults]
        marks = [{"kind": "line", "line": line, "class": "faulty"} for line in sorted(set(lines))]
        # An update of the element would also send its text, which lags behind whoever is typing.
        editor.run_method("setDecorations", marks)
        listed.set_content(
            "".join(
                FAULT.format(line, printable(fault.message), printable(fault.fix))
                for line, fault in zip(lines, faults, strict=True)
            )
        )

    with panel("yaml", "YAML") as (_, head):
        with head:
            ui.label("Only what differs. Esc, then Tab, leaves the editor.").classes("quiet push")
        editor = ui.codemirror(agreed, on_change=typed, language="YAML", indent="  ", line_wrapping=True)
        listed = markup().props("id=faults role=alert")

    ui.on("scheme", lambda event: editor.set_theme("githubDark" if event.args else "githubLight"))
    bench.settling.append(take_typing)
    bench.edited.append(follow)
    bench.costed.append(mark)
