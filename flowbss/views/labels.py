"""The text and colours of a picture, as Graphviz HTML labels."""

import re
import textwrap
from collections.abc import Iterable
from html import escape

from ..errors import printable
from ..formula import Formula

OUTSIDE, FAULT, CHANGE, INK, WHITE = "#eef0f3", "#c4003a", "#0b5fc2", "#1c2128", "#ffffff"
# Lightness alone carries the scale, so it also reads in grey and with any colour blindness.
SCALE = (  # shares from and to, their fill, and the ink that reads on it
    (0, 0.01, "#fffbea", INK),
    (0.01, 0.05, "#fde9a8", INK),
    (0.05, 0.15, "#fbc15e", INK),
    (0.15, 0.4, "#ec8229", INK),
    (0.4, 1, "#9e3003", WHITE),
)


def shade(share: float) -> tuple[str, str]:
    return next((fill, ink) for low, _, fill, ink in reversed(SCALE) if max(share, 0) >= low)


def text(words: str, width: int = 44) -> str:
    """Users' text, in which Graphviz would otherwise expand tags and backslash codes."""
    lines = textwrap.wrap(printable(words[:400]), width) or [" "]
    return "<br/>".join(escape(line).replace("\\", "&#92;&#92;") for line in lines)


def strong(words: str, colour: str, width: int = 44) -> str:
    return f'<font color="{colour}"><b>{text(words, width)}</b></font>'


def heading(words: str, size: int) -> str:
    return f'<font point-size="{size}"><b>{text(words, 60)}</b></font>'


def leading(formula: Formula) -> str:
    """Its largest term, cut short where it would make a box wide."""
    return textwrap.shorten(formula.text(1, formula.names()), 44, placeholder=" …")


def typeset(formula: str) -> str:
    formula = re.sub(r"\^(\d+)", r"<sup>\1</sup>", escape(formula).replace("log2", "log_2"))
    return re.sub(r"_([A-Za-z0-9]+)", r"<sub>\1</sub>", formula)


def stack(rows: Iterable[str], ink: str = INK, note: str = "") -> str:
    """A label of rows. A `note` goes below them on white, so that its colour reads on any fill."""
    cells = [row if row.startswith("<table") else f'<font color="{ink}">{row}</font>' for row in rows if row]
    body = "".join(f"<tr><td>{cell}</td></tr>" for cell in cells)
    last = f'<tr><td bgcolor="#ffffff">{note}</td></tr>' if note else ""
    return f'<<table border="0" cellspacing="0" cellpadding="1">{body}{last}</table>>'


def swatches(title: str) -> str:
    cells = "".join(
        f'<td bgcolor="{fill}"><font color="{ink}">{low:.0%} to {high:.0%}</font></td>'
        for low, high, fill, ink in SCALE
    )
    return f'<table border="0" cellspacing="2" cellpadding="3"><tr><td>{title}</td>{cells}</tr></table>'
