"""The graph file format. Each node's own parameters are checked by its class."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ..documents import Model

MAX_NODES = 1000  # with those of nested graphs
MAX_NESTING = 8  # graphs within graphs
MAX_BRANCHES = 256  # ways through a graph's choices
NODE_ID = r"[^\W\d][\w-]{0,63}"
OTHERWISE = "otherwise"  # the alternative for any name that a choice does not list


class Input(Model):
    """What the graph is costed for. A real recording's rate, length and channels take their place."""

    array: str | dict[str, Any] | None = Field(None, description="A bundled array, a file, or a geometry.")
    microphones: int | None = Field(
        None, ge=2, le=256, description="By default the array's, or else one for each talker and at least 2."
    )
    sample_rate: int = Field(8000, ge=8000, le=96000, description="In Hz.")
    seconds: float = Field(3, ge=0.5, le=1e6, description="The length of the costed block.")
    sources: Annotated[int, Field(ge=1, le=256)] | None = Field(
        None, description="The number of talkers. Without it, nodes that can count them do."
    )


class Streaming(Model):
    """How the graph runs on a live stream."""

    block: float = Field(0.5, ge=0.05, le=60, description="Seconds between learning passes.")
    window: float = Field(3, ge=0.5, le=60, description="Seconds of sound that a pass learns from.")
    forgetting: float = Field(
        0.9, ge=0.1, le=1, description="The weight that the past keeps after each block."
    )
    preferred: bool | None = Field(
        None,
        description="It is made for streams, and a study judges it so. By default, if a part works only there.",
    )
    set: dict[str, Any] = Field({}, description="Dotted settings that hold on a stream only.")
    memory: str = Field("store", description="The node type that adds what a graph needs to relearn.")
    nodes: dict[str, dict[str, Any] | None] = Field(
        {}, description="Changes to the nodes once it has done so."
    )


class Short(Model):
    """Settings for short recordings."""

    below: float = Field(gt=0, description="Seconds.")
    set: dict[str, Any] = Field(description="Dotted settings.")


class Nested(Model):
    """A graph as a node. Reading it lays its nodes out as `id.node`, and leaves a `Group` in its place."""

    graph: str = Field(description="A bundled graph or a file.")
    set: dict[str, Any] = Field({}, description="Dotted settings of its nodes.")
    wiring: dict[Literal["audio", "playback"], str] = Field(
        {}, alias="in", description="What it hears as `input` and as `input.playback`."
    )


class Group(Model):
    """A nested graph whose nodes are laid out as `id.node`. They name each other without the `id`."""

    name: str = Field("", description="The graph that it was read from.")
    wiring: dict[Literal["audio", "playback"], str] = Field(
        {}, alias="in", description="What it hears as `input` and as `input.playback`."
    )
    output: str
    outputs: dict[str, str] = {}


class Choosing(Model):
    """One of several values. Only the nodes that the picked one needs are run."""

    choose: str = Field(description="The node whose output picks.")
    among: list[str] | dict[str, str] = Field(
        min_length=1,
        description="The alternatives: node ids, or wires by name. `otherwise` takes any other name.",
    )
    pick: str | None = Field(None, description="Take this one, and ask no node.")


class GraphFile(Model):
    """A flowbss graph."""

    version: Literal[1]
    extends: str | None = Field(None, description="The bundled graph or file that this one changes.")
    description: str = ""
    input: Input = Field(default_factory=Input)
    profile: str | dict[str, Any] = Field("arm-1ghz", description="A bundled profile, a file, or a profile.")
    nodes: dict[str, dict[str, Any]] = Field(max_length=MAX_NODES, description="By id.")
    output: str = Field(description="The node whose audio is the result.")
    outputs: dict[str, str] = Field(
        {}, description="Further results by name. A run writes `turns`, `background` and `all_mics`."
    )
    short: list[Short] = Field([], description="Each that a recording is short enough for applies, in order.")
    stream: Streaming = Field(default_factory=Streaming)


# An id cannot be one of these. Stored graphs may have nodes that are called like the file's other keys.
RESERVED = tuple(key for key in GraphFile.model_fields if key not in ("outputs", "short"))


def is_group(spec: Any) -> bool:
    return isinstance(spec, dict) and "output" in spec and "type" not in spec


def is_choice(spec: Any) -> bool:
    return isinstance(spec, dict) and "type" not in spec and ("choose" in spec or "among" in spec)
