"""A checked graph: run it, cost it, draw it."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import documents
from ..audio import Reading, Recording, as_recording, open_recording
from ..capture import Microphones, capture
from ..cost.estimate import Budget, CostModel, Estimate
from ..cost.profile import Profile, load_profile
from ..documents import Document
from ..errors import DocumentError, FlowbssError, suggest
from ..export import DEFAULT_NAME
from ..files import staged_file, staged_folder
from ..graph.check import check, sized
from ..graph.costing import estimate
from ..graph.execute import Execution
from ..graph.pipeline import Pipeline
from ..graph.read import override, read_graph, resolve
from ..graph.run import Progress
from ..graph.schedule import structure
from ..node import Node
from ..stream.deciding import decide
from ..stream.streamed import block_shape, stream_estimate, streamable, streamed
from .records import RUN, recorded_times
from .result import Extras, Result
from .running import run_decided, write_decided

if TYPE_CHECKING:
    from ..chip.measurement import Measurement
    from ..export import Program
    from ..graph.audit import Finding
    from ..stream.live import Stream
    from ..views.drawing import Drawing
    from ..views.panel import Colouring

Source = str | Path | Sequence[str | Path]


class Graph:
    """Made by `load`, `parse` or a `Builder`. In a notebook it shows as its picture."""

    def __init__(self, document: Document, strict: bool = True) -> None:
        self.pipeline = check(document)
        if strict:
            self.validate()
            sized(self.pipeline, 0)  # raises the faults of its settings for short recordings

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Graph":
        graph = cls.__new__(cls)
        graph.pipeline = pipeline
        return graph

    @property
    def name(self) -> str:
        return self.pipeline.name

    @property
    def nodes(self) -> dict[str, Node]:
        """By id, in running order."""
        return {id: step.node for id, step in self.pipeline.steps.items()}

    def validate(self) -> None:
        """Raise all the graph's faults together, if it has any."""
        if self.pipeline.problems:
            raise DocumentError(self.pipeline.problems)

    def set(self, settings: Mapping[str, Any]) -> "Graph":
        """A copy with dotted settings changed, like `{"selector.bins": 32}`."""
        return Graph(override(self.pipeline.document, settings))

    @property
    def paths(self) -> list[Path]:
        """The files that it was read from."""
        names = {place.rsplit(":", 2)[0] for place in self.pipeline.document.places.values()}
        return [Path(name) for name in sorted(names) if not name.startswith("--set ")]

    def run(
        self,
        audio: ArrayLike,
        rate: float,
        images: ArrayLike | None = None,
        progress: Progress | None = None,
        mics: Sequence[int] | None = None,
        playback: int | None = None,
    ) -> Result:
        """Separate `audio` (sample, channel), or only its channels `mics`, counted from 0.

        With `images` (talker, sample, channel) it is also scored. `playback` is the channel that a loudspeaker played.
        """
        return self.run_recording(
            replace(as_recording(audio, rate, images), mics=chosen_mics(mics), playback=playback), progress
        )

    def run_recording(
        self,
        recording: Recording,
        progress: Progress | None = None,
        found: Microphones | None = None,
        begun: Execution | None = None,
    ) -> Result:
        """`found` is what `capture` made of the recording, and `begun` what this graph has computed of it."""
        self.validate()
        return run_decided(decide(self.pipeline, found or capture(recording), progress), progress, begun)

    def run_into(
        self,
        folder: Path,
        recording: Recording,
        extras: Extras | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Run, writing straight into an existing folder. `run_files` is the safe way."""
        self.validate()
        return write_decided(decide(self.pipeline, capture(recording), progress), folder, extras, progress)

    def run_files(
        self,
        inputs: Source,
        output: str | Path | None = None,
        array: str | Path | None = None,
        force: bool = False,
        progress: Progress | None = None,
        extras: Extras | None = None,
        mics: Sequence[int] | None = None,
        reading: Reading | None = None,
        parts: bool = False,
        playback: int | None = None,
    ) -> Result:
        """Separate an audio file, several mono files or a scene folder, and write the results to `output`.

        The geometry is `array` or a setting of `input.array`, or else a scene folder's, or else the graph's.
        With `parts`, the files are consecutive parts of one recording.
        """
        paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
        recording = open_recording(paths, reading_with(reading, mics, parts, playback))
        chosen = self.pipeline.document.place("input", "array").startswith("--set input.array")
        if array is None and self.pipeline.array and not chosen and (paths[0] / "array.yaml").is_file():
            array = paths[0] / "array.yaml"
        # The run plans for the recording's live microphones, which may be fewer than the array has.
        geometry = {"input.array": str(array), "input.microphones": self.pipeline.input.microphones}
        graph = self.set(geometry) if array else self
        if output is None:
            return graph.run_recording(recording, progress)
        names = (extras or Extras()).names
        with staged_folder(Path(output), RUN, names, force, [*recording.paths, *self.paths]) as folder:
            return graph.run_into(folder, recording, extras, progress)

    def stream(
        self,
        rate: float,
        channels: int | None = None,
        mics: Sequence[int] | None = None,
        playback: int | None = None,
    ) -> "Stream":
        """A causal separator for chunks of any size. By default it has the graph's number of microphones."""
        from ..stream.live import Stream

        self.validate()
        return Stream(streamable(self.pipeline), rate, channels, chosen_mics(mics), playback)

    def streamed(self) -> "Graph":
        """The graph that really streams, with its gate, store and tracker."""
        self.validate()
        return Graph(streamed(self.pipeline).document)

    def to_networkx(self) -> Any:
        """A `MultiDiGraph` of node ids, with `type` and `operations` on each, and an edge keyed by each port."""
        graph = structure(self.pipeline)
        operations = {node.id: node.block.total.value for way in self.cost().ways for node in way.nodes}
        for id, facts in graph.nodes(data=True):
            facts["operations"] = operations.get(id, 0)
        return graph

    def cost(
        self,
        profile: str | Path | Profile | None = None,
        model: CostModel = "counted",
        load: float = 1,
        internal: bool = False,
        stream: bool = False,
    ) -> Estimate:
        """The cost on a profile (by default the graph's), against a budget of `load` and of memory."""
        self.validate()
        if not 0 < load < float("inf"):
            raise FlowbssError(f"the load budget is {load}.", "Give a fraction of the processor, like 0.25.")
        return (stream_estimate if stream else estimate)(
            self.pipeline, model, _named(profile), Budget(load, internal)
        )

    def export(self, folder: str | Path, force: bool = False, name: str = DEFAULT_NAME) -> "Program":
        """Write C99 for it as it streams, at its `input`'s rate, with build files and test vectors.

        Its files and symbols begin with `name`. The result's `notes` say what became of files that you had edited.
        """
        from .exporting import write_c

        self.validate()
        return write_c(self.pipeline, Path(folder), force, name)

    def measure(
        self,
        profile: str | Path | Profile | None = None,
        load: float = 1,
        internal: bool = False,
        progress: Progress | None = None,
    ) -> "Measurement":
        """Its C on an emulated core, beside the prediction for a stream. It needs the `chip` extra."""
        from ..chip.measuring import measure

        return measure(self.pipeline, self.cost(profile, load=load, internal=internal, stream=True), progress)

    def check(self, ids: Sequence[str] | None = None) -> None:
        """Run the contract tests on these nodes (by default all), and raise an error that lists every breach."""
        from ..graph.contracts import check_contracts

        self.validate()
        for id in set(ids or ()) - set(self.nodes):
            raise FlowbssError(f"{self.name} has no node {id}.", suggest(id, self.nodes))
        check_contracts(self.pipeline, ids or list(self.nodes))

    def audit(self, ids: Sequence[str] | None = None, stream: bool = False) -> list["Finding"]:
        """Count what these nodes (by default all) execute at three small sizes, beside their declared costs."""
        from ..graph.audit import audit

        self.validate()
        order = list((self.streamed() if stream else self).nodes)
        for id in set(ids or ()) - set(order):
            raise FlowbssError(f"{self.name} has no node {id}.", suggest(id, order))
        findings = audit(streamed(self.pipeline) if stream else self.pipeline, ids or order, stream)
        return sorted(findings, key=lambda finding: order.index(finding.id))

    def draw(
        self,
        profile: str | Path | Profile | None = None,
        model: CostModel = "counted",
        colour: "Colouring" = "operations",
        against: "Graph | None" = None,
        run: str | Path | None = None,
        stream: bool = False,
        open: str | Sequence[str] = (),
    ) -> "Drawing":
        """The picture, coloured by operations, memory, time or cycles. A broken graph has its faults marked.

        Times are those of the `run` folder, or else measured now on noise. Cycles are those of `measure`, for
        the graph as it streams. The graph `against` is drawn beside this one, with the differences marked.
        A nested graph is one box, unless `open` has its id or is `"all"`.
        """
        from ..graph.probe import timings
        from ..views.diagram import TITLES, draw
        from ..views.panel import Panel, check_opened

        if colour not in TITLES:
            raise FlowbssError(f"a picture cannot be coloured by {colour}.", suggest(colour, TITLES))
        if run and against:
            raise FlowbssError(
                "a run holds the times of one graph only.", "Leave it out, and both are timed now."
            )

        def panel(graph: Graph) -> Panel:
            if colour == "cycles":
                return Panel.of(graph.measure(profile))
            pipeline = (graph.streamed() if stream else graph).pipeline
            source = block_shape(pipeline) if stream else None
            cost = estimate(pipeline, model, _named(profile), source=source)
            if colour != "time":
                return Panel(pipeline, cost, source=source)
            graph.validate()
            return Panel(
                pipeline,
                cost,
                recorded_times(Path(run), pipeline) if run else timings(pipeline, stream),
                source,
            )

        opened = [open] if isinstance(open, str) else open
        own, *other = (replace(panel(graph), open=opened) for graph in (self, against) if graph)
        check_opened(opened, own, *other)
        return draw(own, other[0] if other else None, colour)

    def render(self, path: str | Path, **options: Any) -> None:
        """Write the picture as SVG, PNG, PDF or DOT, by the file's suffix."""
        self.draw(**options).save(path)

    def to_yaml(self) -> str:
        """A graph file that stands alone, with every default spelled out."""
        self.validate()
        return documents.dump(self.pipeline.as_dict())

    def save(self, path: str | Path) -> None:
        with staged_file(Path(path)) as staged:
            staged.write_text(self.to_yaml(), encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.draw()._repr_svg_()

    def __repr__(self) -> str:
        return f"<Graph {self.name}: {', '.join(self.nodes)}>"


def chosen_mics(mics: Sequence[int] | None) -> tuple[int, ...] | None:
    """Any sequence of whole numbers as a tuple. Whether the recording has them is checked when it is captured."""
    try:
        return None if mics is None else tuple(map(operator.index, mics))
    except TypeError:
        raise FlowbssError(
            f"mics is {mics!r:.40}.", "Give a list of channels counted from 0, like [0, 2]."
        ) from None


def reading_with(
    reading: Reading | None, mics: Sequence[int] | None, parts: bool = False, playback: int | None = None
) -> Reading:
    reading = reading or Reading()
    return replace(
        reading,
        mics=chosen_mics(reading.mics if mics is None else mics),
        parts=parts or reading.parts,
        playback=reading.playback if playback is None else playback,
    )


def _named(profile: str | Path | Profile | None) -> tuple[str, Profile] | None:
    if isinstance(profile, Profile):
        return "the given profile", profile
    return None if profile is None else (str(profile), load_profile(profile))


def load(graph: str | Path, set: Mapping[str, Any] | None = None, strict: bool = True) -> Graph:
    """A bundled graph or a file, with dotted settings changed. Unless `strict`, a broken one loads too."""
    return Graph(override(read_graph(graph), set or {}), strict)


def parse(text: str, name: str = "graph") -> Graph:
    """A graph from YAML text."""
    document = documents.parse(text, name)
    if not isinstance(document.data, dict):
        raise document.refuse((), "the text holds no `key: value` pairs.", "Start it with `version: 1`.")
    return Graph(resolve(document))
