"""The finished C: the graph's functions and tables, the caller's struct, and the files around them."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import numpy as np

from ..errors import FlowbssError
from ..graph.pipeline import Pipeline
from ..graph.probe import nominal_context
from ..networks import refuse_export
from ..stream.runner import StreamRunner
from . import DEFAULT_NAME, scalars
from .calls import Calls
from .code import ROUTINE, WRITER, Block, Variable, Writer, comment, free_name, writer
from .driver import Driver
from .fourier import plan_source
from .layout import ARENAS, Layout, mentions, prune
from .printing import INDENT, WIDTH, Printer, declaration

ENDINGS = (
    "state",
    "init",
    "process",
    "learn",
    "active",
    "azimuth",
    "pcm",
    "pcm_init",
    "pcm_process",
)  # of the symbols in the header
PARTS = {
    "flow": "One hop through the frame nodes, and into the nodes that fold it in.",
    "hand_over": "The start of a pass: all that shares its state with a fold.",
    "learn_pass": "The rest of a pass. It touches nothing that `flow` does.",
    "adopt": "The results of a pass take the place of the last ones.",
    "start": "The first value of all state.",
}


@dataclass(frozen=True)
class Translation:
    """Where the C keeps each value: the blocks that run in each arena with its layout, and the struct's members."""

    writer: Writer
    driver: Driver
    arenas: dict[str, tuple[list[Block], Layout]]
    members: dict[Variable, str]


@dataclass(frozen=True)
class Program:
    """`nodes` are the ids by their numbers in SEPARATOR_ENTER, and `lag` the zeros that the output begins with."""

    name: str
    files: dict[str, str]
    translation: Translation = field(repr=False, compare=False)
    nodes: tuple[str, ...]
    rate: int
    hop: int
    microphones: int
    channels: int  # of the input: the microphones, and then the playback if the graph hears it
    talkers: int
    block_hops: int
    lag: int
    state_bytes: int
    notes: tuple[str, ...] = ()  # what an export did with files that the user had edited


def translate(pipeline: Pipeline, driver: type[Driver] = Driver, name: str = DEFAULT_NAME) -> Program:
    refuse_export(pipeline.steps.values())
    context = nominal_context(pipeline)
    runner = StreamRunner(pipeline, context.rate, context.microphones, None, list(range(context.microphones)))
    runner.listen_to(context.microphones if runner.pipeline.hears_playback else None)
    token = WRITER.set(Writer(calls := Calls()))
    try:
        writer().names.update([*PARTS, "phase_of", "set_phase", *(f"{name}_{ending}" for ending in ENDINGS)])
        parts = (graph := driver(runner, calls, name)).build() | {"start": writer().init}
        code, members, words, translation = _source(parts, graph, f"{name}_state")
    finally:
        WRITER.reset(token)
    figures = {
        "rate": context.rate,
        "hop": runner.hop,
        "microphones": context.microphones,
        "channels": graph.channels,
        "talkers": runner.talkers,
        "block_hops": runner.block_hops,
        "lag": _lag(runner, graph.channels),
        "state_bytes": 4 * (words + 2 + (2 * runner.talkers if graph.speaking else 0)),
    }
    runtime = filled_in(__package__, "runtime", {})
    renames = _runtime_renames(name, runtime["fb_runtime.h"])
    runtime[_runtime_file(name)] = renames + runtime.pop("fb_runtime.c")
    numbers = "\n".join(f"{n:>2} {id}" for n, id in enumerate(graph.ids))
    blanks = figures | {
        "name": name,
        "playback": int(runner.context.playback),
        "speaking": int(bool(graph.speaking)),
        "NAME": name.upper(),
        "runtime": _runtime_file(name),
        "renames": renames,
        "about": comment(
            f"{pipeline.name}\n\n{pipeline.description}\n\nWritten by `flowbss export`. Change the graph, not this file."
        ),
        "numbers": comment(f"The nodes' numbers:\n{numbers}"),
        "members": members,
        "code": code,
    }
    templates = filled_in(__package__, "templates", blanks)
    texts = {file.replace(DEFAULT_NAME, name): text for file, text in templates.items()}
    return Program(name, texts | runtime, translation, tuple(graph.ids), notes=(), **figures)


def _lag(runner: StreamRunner, channels: int) -> int:
    """The samples that the nodes hold back when whole hops come. Their `delay` also allows for gathering those."""
    hops = range(-(-runner.delay // runner.hop))
    return sum(
        runner.hop - len(runner.step(np.zeros((runner.hop, channels), np.float32), None)) for _ in hops
    )


def filled_in(package: str, folder: str, blanks: Mapping[str, object]) -> dict[str, str]:
    """The files of a package's folder, with each @blank@ filled in."""
    return {
        path.name: re.sub(r"@(\w+)@", lambda found: str(blanks[found[1]]), path.read_text(encoding="utf-8"))
        for path in files(package).joinpath(folder).iterdir()
        if path.is_file()
    }


def _runtime_file(name: str) -> str:
    return "fb_runtime.c" if name == DEFAULT_NAME else f"{name}_runtime.c"


def _runtime_renames(name: str, header: str) -> str:
    """Macros that give this export's copy of the runtime symbols of its own.

    Two exports then link side by side, even if different releases wrote them.
    """
    if name == DEFAULT_NAME:
        return ""
    functions = re.findall(r"^(?!static|typedef|extern)\w[\w *]*?\b((?:fb|c)_\w+)\(", header, re.MULTILINE)
    lines = [f"#define {function} {name}_{function}\n" for function in functions]
    return "/* This export's own copy of the runtime, so that others link beside it. */\n" + "".join(lines)


def _source(parts: dict[str, Block], graph: Driver, state: str) -> tuple[str, str, int, Translation]:
    """The functions, the members of the struct `state`, how many words those are, and where each value is."""
    w = writer()
    prune(list(parts.values()), {graph.output, graph.active, graph.azimuth})
    functions = {
        name: [*(b for b in block.walk() if isinstance(b, Block) and b.function), block]
        for name, block in parts.items()
    }
    owners = {block: _own_variables(block) for blocks in functions.values() for block in blocks}
    users = Counter(variable for variables in owners.values() for variable in variables)
    shared = [v for v in users if v.home == "state" or (v.home == "auto" and users[v] > 1)]
    names: dict[Variable, str] = {}
    for variable in (v for v in shared if v.home == "state" or v.shape is None):
        names[variable] = free_name(
            f"{variable.node}_{variable.hint.removeprefix(variable.node)}",
            {"phase", "hops", "hop", "pass", "active", "azimuth", *names.values()},
        )
    runs = {"hop": [parts["flow"]], "pass": [parts[name] for name in list(PARTS)[1:]]}
    layouts = {arena: Layout(blocks, shared) for arena, blocks in runs.items()}
    in_struct = {variable: f"s->{name}" for variable, name in names.items()}
    known = in_struct | {
        graph.input: "in",
        graph.output: "out",
        graph.active: "s->active",
        graph.azimuth: "s->azimuth",
    }
    for block in (block for blocks in functions.values() for block in blocks[:-1]):
        block.function = w.unique(block.function)
    texts, printers = [], []
    for name, blocks in functions.items():
        arena, extra = ("hop", ", const float *in, float *out") if name == "flow" else ("pass", "")
        for block in blocks:
            printers.append(printer := Printer(layouts[arena], known, f"s->{arena}_"))
            body = printer.body(block)
            body = body if re.search(r"\bs(->|\))", body) else f"{INDENT}(void)s;\n{body}"
            parameters = f"{state} *s" if block.function else f"{state} *s{extra}"
            head = f"static void {block.function or name}({parameters})"
            texts.append(f"{comment(block.comment or PARTS[name])}\n{head}\n{{\n{body}}}\n")
    members = [f"{INDENT}{declaration(variable, name)};" for variable, name in names.items()]
    words = sum(variable.words for variable in names)
    for arena, layout in layouts.items():
        members += [
            f"{INDENT}{ARENAS[kind]} {arena}_{kind}[{size}];" for kind, size in layout.sizes.items() if size
        ]
        words += sum(layout.sizes.values())
    code = _complete(printers, "\n".join(texts))
    arenas = {arena: (runs[arena], layouts[arena]) for arena in runs}
    return code, "\n".join(members), words, Translation(w, graph, arenas, in_struct)


def _own_variables(block: Block) -> dict[Variable, None]:
    """Those of one C function, in order."""
    found = dict.fromkeys(mentions(block))
    for each in (*block.body, *filter(None, [block.otherwise])):
        if not isinstance(each, Block):
            found |= dict.fromkeys(mentions(each))
        elif not each.function:
            found |= _own_variables(each)
    return found


def _complete(printers: list[Printer], text: str) -> str:
    """These functions after the tables and kernels that they need."""
    w, called = writer(), set(map(int, ROUTINE.findall(text)))
    for routine in reversed(w.routines.values()):
        if routine.number in called:
            called.update(map(int, ROUTINE.findall(routine.text)))
    routines = [each for each in w.routines.values() if each.number in called]
    versions, names = Counter[str](), {}
    for routine in routines:
        versions[routine.name] += 1
        version = versions[routine.name]
        names[routine.number] = f"{routine.name}_{version}" if version > 1 else routine.name
    used = {table for user in (*printers, *routines) for table in user.tables}  # type: ignore[attr-defined]
    text = ROUTINE.sub(
        lambda found: names[int(found[1])], "\n".join([*(each.text for each in routines), text])
    )
    try:
        plans = [plan_source(f"fft_{size}", size) for size in sorted(w.transforms) if f"&fft_{size}," in text]
    except FlowbssError as error:
        raise FlowbssError(f"the graph cannot be exported: {error.message}", error.fix) from None
    return "\n".join([*plans, *(_table(table) for table in w.tables.values() if table in used), text])


def _table(table: Variable) -> str:
    def braced(values: Any) -> str:
        if np.ndim(values):
            return f"{{{', '.join(map(braced, values))}}}"
        return braced([values.real, values.imag]) if np.iscomplexobj(values) else scalars.text(values)

    rows = re.findall(rf"\S.{{0,{WIDTH - 10}}}(?:,|$)", braced(table.table)[1:-1])
    return "\n".join(
        [f"static {declaration(table, table.hint)} = {{", *(INDENT + row for row in rows), "};\n"]
    )
