"""The reference of the kinds of signal, made from their source."""

import dataclasses
import inspect
import re

from ..graph.plan import required_sizes
from ..node import node_types
from ..shapes import FACTS, SYMBOLS
from ..signals import Context, Grid, Images, Masked, Masks, Matrices, Separator, Signal
from .table import Table

FIELD = re.compile(r"^    (\w+): ([^=#\n]+?)(?: = [^#\n]*?)?(?:  # (.*))?$", re.MULTILINE)
HOOKS = set(vars(Signal))  # the same for every kind, and described in the guide


def known() -> dict[str, type]:
    """Every kind on a port of a known node, and the parts that they are made of."""
    kinds: set[type[Signal]] = {Masked, Masks, Matrices}
    for node in node_types().values():
        kinds |= {*node.outputs().values(), *(port.kind for port in node.inputs().values())}
    named: dict[str, type] = {
        kind.kind(): kind for kind in sorted(kinds - {Signal}, key=lambda k: (k.kind(), k.__module__))
    }
    return named | {part.__name__.lower(): part for part in (Context, Grid, Images)}


def _fields(kind: type) -> Table:
    """A field's meaning is the comment beside it, here or in a base."""
    written: dict[str, list[str]] = {}
    for base in reversed(kind.__mro__[:-1]):
        try:
            source = inspect.getsource(base)
        except (OSError, TypeError):  # defined at a prompt
            continue
        for name, type, comment in FIELD.findall(source):
            written[name] = [type.replace(" | ", " or "), comment or written.get(name, ["", ""])[1]]
    fields = sorted(dataclasses.fields(kind), key=lambda field: field.kw_only is True)
    rows = [[f.name, *written.get(f.name, ["", ""])] for f in fields if f.name != "notes"]
    return Table("", ["Field", "Type", "Meaning"], rows)


def _members(kind: type) -> list[str]:
    lines = []
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if name.startswith("_") or name in HOOKS or not inspect.isfunction(function) or not function.__doc__:
            continue
        arguments = ", ".join(a for a in inspect.signature(function).parameters if a not in ("self", "cls"))
        owner = kind.__name__ if isinstance(member, staticmethod | classmethod) else ""
        use = name if isinstance(member, property) else f"{name}({arguments})"
        lines.append(f"- `{owner}.{use}`: {' '.join(function.__doc__.split())}")
    return lines


def _imported(kind: type) -> str:
    """The engine's kinds are all exported. The others live beside their nodes."""
    own = kind.__module__.startswith("flowbss.")
    return f"fb.{kind.__name__}" if own else f"from {kind.__module__} import {kind.__name__}"


def entry(kind: type) -> str:
    """Markdown."""
    name, facts = kind.__name__.lower(), []
    if issubclass(kind, Signal):
        name = kind.kind()
        bases = [
            base.kind() for base in kind.__mro__[1:] if base in known().values() and issubclass(base, Signal)
        ]
        sizes = ", ".join(f"`{size}`" for size in dict.fromkeys((*kind.axes, *required_sizes(kind))))
        facts.append(f"- In Python: `{_imported(kind)}`.")
        if bases:
            facts.append(f"- Also has the members, and fits the ports, of {' and '.join(bases)}.")
        if kind.axes:
            facts.append(f"- Axes: {', '.join(kind.axes)}.")
        facts.append(f"- Its shape has the sizes {sizes}.")
        if issubclass(kind, Separator):
            facts.append(
                f"- `{kind.__name__}.planned(spectra, outputs)` gives that shape. `apply` needs the facts `aligned`, "
                "`scaled` and `complete`."
            )
    parts = [f"## {name}", inspect.cleandoc(kind.__doc__ or ""), _fields(kind).markdown().strip()]
    return "\n\n".join(filter(None, [*parts, "\n".join(facts + _members(kind))])) + "\n"


def reference() -> str:
    sizes = Table("", ["Size", "Symbol", "Meaning"], [[key, *said] for key, said in SYMBOLS.items()])
    facts = Table("", ["Fact", "Meaning"], [list(pair) for pair in FACTS.items()])
    head = (
        "# Kinds of signal\n\nMade from the source by `flowbss explain kinds > docs/kinds.md`. Fields are in the order "
        "of the constructor.\n\nA value travels on an edge, and its shape stands for it while a graph is planned and "
        "costed. A shape has sizes, such as `spectra.bins`, and facts. It keeps those of the shape that it was made "
        "from with `.but(size=...)`, `.given(fact)` and `.without(fact)`.\n"
    )
    tables = (table.markdown().strip() + "\n" for table in (sizes, facts))
    return "\n".join([head, *tables, *map(entry, known().values())])
