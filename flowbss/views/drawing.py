"""Laying a DOT picture out, with the Graphviz that pygraphviz bundles."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ..errors import FlowbssError
from ..files import staged_file
from .plotting import picture_format

SHIFTS = {"sub": "-20%", "super": "35%"}
_SHIFT = re.compile(r'^<text [^>]*baseline-shift="(sub|super)"')


@dataclass(frozen=True)
class Drawing:
    """A picture, as Graphviz DOT text."""

    dot: str

    def bytes(self, format: str) -> bytes:
        if format == "dot":
            return self.dot.encode()
        try:
            import pygraphviz
        except ImportError as error:
            fix = "Install the libraries it links (on Debian: apt install libx11-6 libglib2.0-0), or write .dot."
            raise FlowbssError(f"pygraphviz did not load: {error}.", fix) from None
        layout = pygraphviz.AGraph(string=self.dot)
        if format == "png":
            layout.graph_attr.update(dpi=120, size="100,100")
        with _quiet():
            drawn = bytes(layout.draw(format=format, prog="dot"))
        return _flowing(drawn.decode()).encode() if format == "svg" else drawn

    def save(self, path: str | Path) -> None:
        format = picture_format(path, ("svg", "png", "pdf", "dot"))
        with staged_file(Path(path)) as staged:
            staged.write_bytes(self.bytes(format))

    def _repr_svg_(self) -> str:
        return self.bytes("svg").decode()


def _flowing(svg: str) -> str:
    """Each line that has subscripts or superscripts, as one centred text.

    Graphviz places its pieces one by one, for its own font and for smaller scripts than it asks a browser for.
    """

    def joined(box: re.Match[str]) -> str:
        lines = []
        for _, group in groupby(
            box[0].split("\n"), lambda line: re.findall(r'^<text .*? y="(.*?)"', line) or line
        ):
            pieces = list(group)
            if any(_SHIFT.search(piece) for piece in pieces):
                outline = re.findall(r"(-?[\d.]+),-?[\d.]+", re.split("<text", box[0])[0])
                middle = (min(map(float, outline)) + max(map(float, outline))) / 2
                start = re.sub(
                    r'text-anchor="start" x=".*?"', f'text-anchor="middle" x="{middle:.2f}"', pieces[0]
                )
                pieces = [f"{start.partition('>')[0]}>{''.join(map(_span, pieces))}</text>"]
            lines += pieces
        return "\n".join(lines)

    return re.sub(r'<g [^>]*class="node">.*?</g>', joined, svg, flags=re.DOTALL)


def _span(piece: str) -> str:
    words, shift = piece.partition(">")[2].removesuffix("</text>"), _SHIFT.search(piece)
    return f'<tspan baseline-shift="{SHIFTS[shift[1]]}" font-size="80%">{words}</tspan>' if shift else words


@contextmanager
def _quiet() -> Iterator[None]:
    """The bundled Fontconfig prints complaints about a newer system's settings, straight to standard error."""
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
