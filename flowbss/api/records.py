"""The record of each kind of result, and how to recognise the files of flowbss 0.1, which listed none."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..documents import dump, read_bytes
from ..errors import FlowbssError
from ..files import Record, opening
from ..graph.branches import branch, possible
from ..graph.format import is_group
from ..graph.pipeline import Pipeline
from ..node import node_types

OUR_PAGE = " · flowbss</title>"
OUR_ARRAYS = "version.npy"  # the first entry of every .npz that a run writes


def _marked(folder: Path, pattern: str, mark: str) -> Iterator[str]:
    return (path.name for path in folder.glob(pattern) if mark in opening(path))


def _run(folder: Path, record: dict[str, Any]) -> Iterator[str]:
    sources, graph = record.get("sources"), record.get("graph")
    if not (isinstance(sources, list) and isinstance(graph, dict) and "learning_passes" in record):
        return
    yield from (*map(str, sources), "run.json")
    yield from _marked(folder, "report.html", OUR_PAGE) if "costs" in record else ()
    saved = {"filters", *graph.get("nodes", ())}
    yield from (name for name in _marked(folder, "*.npz", OUR_ARRAYS) if name.partition(".")[0] in saved)
    if opening(folder / "graph.yaml") == dump(graph):
        yield "graph.yaml"
    if "demo, with synthetic voices" in str(record.get("input")):
        yield "graph.svg"


def _study(folder: Path, record: dict[str, Any]) -> Iterator[str]:
    variants = record.get("variants")
    if not (isinstance(variants, list) and variants and isinstance(variants[0], dict) and "study" in record):
        return
    yield from ("results.csv", "summary.csv", "summary.json", *_marked(folder, "report.html", OUR_PAGE))
    yield from (f"front-{key.removesuffix('_gain')}.svg" for key in variants[0] if key.endswith("_gain"))


def _lessons(folder: Path, record: dict[str, Any]) -> Iterator[str]:
    from ..scenes.folder import SCENE

    if OUR_PAGE not in opening(folder / "index.html"):
        return
    yield "index.html"
    for page in _marked(folder, "[1-8]-*.html", OUR_PAGE):
        yield from (page, page.removesuffix("html") + "yaml")
    for scene in folder.glob("scene-*/"):
        yield from (f"{scene.name}/{name}" for name in SCENE.recognise(scene, {}))


def _tables(page: str, title: str, folder: Path, record: dict[str, Any]) -> Iterator[str]:
    if (text := opening(folder / page)).startswith(f"**{title}"):
        yield from (page, *re.findall(r"^!\[Figure [\d.]+\]\((figure-[\d.]+svg)\)$", text, re.MULTILINE))


RUN = Record("run.json", _run)
STUDY = Record("summary.json", _study)
LESSONS = Record(".lessons.json", _lessons)
COSTS = Record(".costs.json", partial(_tables, "costs.md", "Table 2.3:"))
QUALITY = Record(".quality.json", partial(_tables, "quality.md", "Simulated scenes**"))


def _separating(types: dict[str, str]) -> dict[str, str]:
    """Without the nodes that finish the sound, such as muting, which a run may add."""
    finishing = {type for type, node in node_types().items() if node.finishing}
    return {id: type for id, type in types.items() if type not in finishing}


def recorded_times(path: Path, pipeline: Pipeline) -> dict[str, float]:
    """Each node's seconds in an earlier run of this graph, from its folder or its `run.json`."""
    path = path / "run.json" if path.is_dir() else path
    try:
        record = json.loads(read_bytes(path, 1 << 24))
        types = {id: str(node["type"]) for id, node in record["graph"]["nodes"].items() if not is_group(node)}
        times = {id: abs(float(seconds)) for id, seconds in record["timings"].items()}
    except FlowbssError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FlowbssError(
            f"{path} is not the record of a run.", "Name a folder that `flowbss run` wrote."
        ) from None
    ran = _separating(types)
    ways = (branch(pipeline, picks).steps.values() for picks in possible(pipeline, {}))
    if not any(ran == _separating({step.id: step.node.type for step in steps}) for steps in ways):
        raise FlowbssError(f"{path} is a run of another graph than {pipeline.name}.", "Run this one first.")
    return times
