"""The study file format."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..documents import Model
from ..errors import suggest
from ..node import node_types
from ..signals.metrics import METRICS, STANDARD

MAX_VARIANTS, MAX_SCENES, MAX_CASES = 10_000, 10_000, 1_000_000
COLUMNS = [
    "variant",
    "graph",
    "scene",
    "scenes",
    "status",
    "reason",
    "reasons",
    "harms",
    "failures",
    "talkers",
    "outputs",
    "found",
    "lost",
    "miscounts",
    "diarization",
    "diarization_error",
    "operations",
    "operations_per_second",
    "load",
    "peak_bytes",
    "fits",
    "seconds",
    "version",
    "stream",
    "oracle",
    "audio",
    "pareto",
    "best",
    "comparable",
    "paired",
    "costed_on",
    "memory_budget",
]

Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Grid = dict[str, Annotated[list[Any], Field(min_length=1), Listed]]


def _known(name: str) -> str:
    node_types()  # packages declare measures as they load
    if name not in METRICS:
        raise ValueError(f"it is not a measure, or its file needs --nodes. {suggest(name, METRICS)[:-1]}")
    if name in COLUMNS or name.endswith(("_gain", "_mixture", "_worst", "_difference", "_low", "_high")):
        raise ValueError("it is the name of a column of the results. Rename the measure")
    return name


class GraphEntry(Model):
    """A graph with settings of its own."""

    graph: str = Field(description="A bundled graph or a file.")
    name: str | None = None
    set: dict[str, Any] = Field({}, description="Dotted settings.")
    vary: Grid = Field({}, description="Values for dotted settings. Every combination is run.")


class SceneEntry(Model):
    """A scene to simulate, once for each seed."""

    scene: str = Field(description="A bundled scene or a file.")
    name: str | None = None
    seeds: Annotated[int, Field(ge=1, le=MAX_SCENES)] | list[int] | None = Field(
        None, description="How many, from 0, or a list. By default, the scene's own."
    )
    set: dict[str, Any] = Field({}, description="Dotted settings, such as `room.rt60`.")


class StudyFile(Model):
    """Variants of graphs, each run on every scene."""

    version: Literal[1]
    description: str = ""
    graphs: Annotated[list[GraphEntry], Field(min_length=1), BeforeValidator(lambda v: _named(v, "graph"))]
    set: dict[str, Any] = Field({}, description="Dotted settings for all graphs.")
    vary: Grid = Field({}, description="A grid for all graphs.")
    scenes: Annotated[list[SceneEntry], Field(min_length=1), BeforeValidator(lambda v: _named(v, "scene"))]
    speech: str | None = Field(None, description="A folder of speech for all simulated scenes.")
    metrics: Annotated[list[Annotated[str, AfterValidator(_known)]], Field(min_length=1), Listed] = Field(
        list(STANDARD), description="The first one ranks the variants."
    )
    profile: str | None = Field(None, description="By default, the first graph's.")
    load: float = Field(1, gt=0, description="The budget, as a share of the processor.")
    stream: bool | None = Field(
        None,
        description="Score and cost the variants as they stream. By default, if a graph is made for streams.",
    )
    keep_audio: bool = Field(False, description="Store each case's separated talkers.")
    baseline: str | None = Field(
        None, description="A variant's name, or a graph's for its first. By default the first."
    )


def _named(entries: Any, key: str) -> Any:
    """A bare name stands for an entry with only that key, and one entry for a list."""
    entries = entries if isinstance(entries, list | tuple) else [entries]
    return [entry if isinstance(entry, dict) else {key: entry} for entry in entries]
