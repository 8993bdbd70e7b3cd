"""The graph file format. Each node's own parameters are checked by its class."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ..documents import Model

MAX_NODES = 200
NODE_ID = r"[^\W\d][\w-]{0,63}"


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


class GraphFile(Model):
    """A flowbss graph."""

    version: Literal[1]
    extends: str | None = Field(None, description="The bundled graph or file that this one changes.")
    description: str = ""
    input: Input = Field(default_factory=Input)
    profile: str | dict[str, Any] = Field("arm-1ghz", description="A bundled profile, a file, or a profile.")
    nodes: dict[str, dict[str, Any]] = Field(max_length=MAX_NODES, description="By id.")
    output: str = Field(description="The node whose audio is the result.")
    stream: Streaming = Field(default_factory=Streaming)
