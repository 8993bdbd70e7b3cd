"""What all plots share: a figure without pyplot, colours, plain text, and saving."""

from __future__ import annotations

import logging
import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import FlowbssError, printable
from ..files import staged_file

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
GREY = "#BBBBBB"
LONGEST_LABEL = 60
LEGEND_LINES = 6  # for one entry
ADD_A_FONT = "To draw them, add a font that has them to `font.family` in your matplotlibrc."
# Without a date, the same figure gives the same bytes.
METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}


def new_figure(width: float, height: float) -> Figure:
    """In inches. It belongs to no window and to no global state."""
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=150, layout="constrained")


def plain(text: str) -> str:
    """Users' text as a label: on one line, of a length that fits, and never mathtext."""
    line = " ".join(printable(text).split())
    if len(line) > LONGEST_LABEL:
        line = f"{line[: LONGEST_LABEL // 2]}…{line[-LONGEST_LABEL // 2 :]}"
    return line.replace("$", r"\$")


def wrapped(text: str) -> str:
    """Like `plain`, but on several lines, since names may differ anywhere."""
    lines = textwrap.wrap(" ".join(printable(text).split()), LONGEST_LABEL, break_on_hyphens=False)
    if len(lines) > LEGEND_LINES:
        lines[LEGEND_LINES - 2 : -1] = ["…"]
    return "\n".join(lines).replace("$", r"\$")


def undrawable(text: str) -> set[str]:
    """The letters that none of matplotlib's chosen fonts has."""
    from matplotlib import font_manager, rcParams

    fonts = (font_manager.FontProperties(family=[family]) for family in rcParams["font.family"])
    lacking = {letter for letter in text if not letter.isascii()}
    for font in map(font_manager.get_font, map(font_manager.findfont, fonts)):
        lacking = {letter for letter in lacking if not font.get_char_index(ord(letter))}
    return lacking


def spell(text: str) -> str:
    """With its code, such as `\\u643a`, for each letter that would be drawn as a box."""
    return text.translate({ord(letter): ascii(letter)[1:-1] for letter in undrawable(text)})


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Beside the axes. Labels are set afterwards, since matplotlib drops any that starts with `_`."""
    handles = [handle for handle, _ in entries]
    box = axes.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(wrapped(label))


def picture_format(path: str | Path, known: Sequence[str] = tuple(METADATA)) -> str:
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in known:
        endings = f".{', .'.join(known[:-1])} or .{known[-1]}"
        raise FlowbssError(f"cannot tell the format of {path}.", f"End its name in {endings}.")
    return format


def rendered(figure: Figure, format: str) -> bytes:
    """An SVG holds its text as text, which its viewer draws in whatever font has the letters."""
    from matplotlib import rc_context

    style = {
        "svg.hashsalt": "flowbss",
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }  # publishers refuse Type 3
    content = BytesIO()
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(content, format=format, metadata=METADATA[format])
    return content.getvalue()


def save(figure: Figure, path: str | Path) -> None:
    """Write SVG, PNG or PDF, by the file's suffix."""
    from matplotlib.text import Text

    format = picture_format(path)
    with staged_file(Path(path)) as staged:
        staged.write_bytes(rendered(figure, format))
    if format != "svg" and undrawable("".join(text.get_text() for text in figure.findobj(Text))):
        logging.getLogger("flowbss").warning(
            "The font lacks some letters in %s, which an SVG would show. %s", Path(path).name, ADD_A_FONT
        )
