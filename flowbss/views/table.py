"""One table, shown in a terminal or written as Markdown or LaTeX."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..errors import printable

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderResult

LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {sign: f"{{{sign}}}" for sign in "[]*`"}
LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"}
LONGEST_CELL = 24  # letters. Longer text may wrap, or it would push the other columns out of sight
NAMES_SHARE = 0.25  # of a line of LaTeX, for the columns that wrap
LATEX_TABLE = r"""%% Needs \usepackage{booktabs}.
\begin{table}
  \centering%s
  \caption{%s}
  \begin{tabular}{%s}
    \toprule
%s
    \midrule
%s
    \bottomrule
  \end{tabular}
\end{table}
"""


@dataclass(frozen=True)
class Table:
    """Cells are plain text, never markup. `align` has an `l` or `r` for each column."""

    title: str
    header: list[str]
    rows: list[list[str]]
    align: str = ""
    footer: list[str] = field(default_factory=list)  # a last row, such as totals
    notes: list[str] = field(default_factory=list)  # lines below the table. Empty ones are left out

    def __post_init__(self) -> None:
        self.notes[:] = filter(None, self.notes)

    def _right(self, column: int) -> bool:
        return self.align[column : column + 1] == "r"

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> "RenderResult":
        from rich import box
        from rich.table import Table as Grid
        from rich.text import Text

        def text(cell: str, style: str = "") -> Text:
            return Text(printable(cell), style)

        if self.title:
            yield text(self.title, "bold")
        if stacked := self._stacked(options.max_width):
            yield from (text(*line) for line in stacked)
        else:
            grid = Grid(box=box.SIMPLE, show_footer=bool(self.footer), show_edge=False, padding=(0, 1, 0, 0))
            for column, name in enumerate(self.header):
                foot = text(self.footer[column] if self.footer else "")
                grid.add_column(
                    text(name), foot, justify="right" if self._right(column) else "left", overflow="fold"
                )
            for row in self.rows:
                grid.add_row(*map(text, row))
            yield grid
        yield from map(text, self.notes)

    def _stacked(self, room: int) -> list[tuple[str, str]]:
        """Lines and their styles, with each name above its figures. Empty if the names have room beside them."""
        rows = [*self.rows, self.footer] if self.footer else self.rows
        head = [list(words) for words in zip_longest(*map(str.split, self.header), fillvalue="")]
        names, *widths = [max(map(len, column)) for column in zip(*head, *rows, strict=True)] or [0]
        beside = min(names, LONGEST_CELL) + sum(widths) + 2 * len(widths)
        if set(self.align[1:]) != {"r"} or beside < room:
            return []
        gap = " " if sum(widths) + 2 * len(widths) > room else "  "

        def figures(row: list[str]) -> str:
            return gap.join(map(str.rjust, row[1:], widths))

        lines = [(figures(words), "bold") for words in head]
        return lines + [line for row in rows for line in ((row[0], "bold"), (figures(row), ""))]

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            return f"| {' | '.join(map(markdown_text, cells))} |"

        rule = "".join("|--:" if self._right(column) else "|---" for column in range(len(self.header))) + "|"
        rows = [line(self.header), rule, *map(line, self.rows)]
        if self.footer:
            rows.append(line(self.footer))
        title = [f"**{markdown_text(self.title)}**"] if self.title else []
        return "\n\n".join([*title, "\n".join(rows), *map(markdown_text, self.notes)]) + "\n"

    _repr_markdown_ = markdown

    def latex(self) -> str:
        """A `table` for the package booktabs, with the title and the notes as its caption."""

        def line(cells: list[str]) -> str:
            texts = [
                rf"\parbox[t]{{{NAMES_SHARE / len(long):.2f}\linewidth}}{{\raggedright {text}\strut}}"
                if column in long
                else text
                for column, text in enumerate(map(latex_text, cells))
            ]
            return f"    {' & '.join(texts)} \\\\"

        long = {column for row in self.rows for column, cell in enumerate(row) if len(cell) > LONGEST_CELL}
        columns = "".join("r" if self._right(column) else "l" for column in range(len(self.header)))
        sentences = [f"{self.title}.", *self.notes] if self.title else self.notes
        header, size, body = line(self.header), r"\small", [line(row) for row in self.rows]
        if long:  # a word on each line, to leave the names their share
            stacks = (r"\\".join(map(latex_text, name.split())) for name in self.header)
            header = "    " + " & ".join(rf"\shortstack{{{stack}}}" for stack in stacks) + r" \\"
            size += r"\setlength{\tabcolsep}{3pt}"
        if self.footer:
            body += [r"    \midrule", line(self.footer)]
        return LATEX_TABLE % (size, " ".join(map(latex_text, sentences)), columns, header, "\n".join(body))


def latex_text(text: str) -> str:
    """Text that TeX only prints. A bracket or a star could otherwise become an argument of the line break before it."""
    text = "".join(LATEX.get(letter, letter) for letter in " ".join(printable(text).split()))
    return re.sub(r"(?<=-)(?=-)", "{}", re.sub(r"(?<!\S)-(?=\d)", "$-$", text))


def markdown_text(text: str) -> str:
    """Text that no Markdown reader takes for markup. An underscore inside a word is harmless."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(printable(text).split()))
