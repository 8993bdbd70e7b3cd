"""What can be taken away. Each waits for its work, so call it in a thread."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

from ..api.graph import Graph
from ..confinement import confined
from ..errors import FlowbssError
from .takes import Take

if TYPE_CHECKING:
    from .draft import Draft


def talkers_zip(take: Take) -> bytes:
    """The files that `flowbss run` writes, or `flowbss stream` for a take that streamed."""
    return bytes(take.ask("talkers"))


def report_html(take: Take) -> str:
    """The page of `flowbss run --report`. A stream has none, so it is always of the graph as a clip."""
    return str(take.ask("report"))


def c_zip(draft: Draft) -> bytes:
    """The files that `flowbss export` writes. A graph that does not export is refused as it is there."""
    with confined(draft.folder), TemporaryDirectory(prefix=".flowbss-", dir=draft.folder) as scratch:
        sound_graph(draft).export(scratch)
        return zipped(Path(scratch))


def sound_graph(draft: Draft) -> Graph:
    """The draft's graph, unless it has a fault."""
    for fault in draft.faults:
        raise FlowbssError(fault.message, fault.fix)
    assert draft.graph
    return draft.graph


def zipped(folder: Path) -> bytes:
    """Without the hidden records, which serve only the folder that they were written in."""
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("[!.]*")):
            archive.write(path, path.relative_to(folder))
    return file.getvalue()
