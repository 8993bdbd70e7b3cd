"""From a study file to its variants and scenes, all checked before any is run."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from .. import documents
from ..cost.estimate import Budget
from ..cost.profile import Profile, load_profile
from ..documents import Document
from ..errors import DocumentError, FlowbssError, Problem, suggest
from ..graph.check import check
from ..graph.costing import estimate
from ..graph.pipeline import Pipeline
from ..graph.read import override, read_graph
from ..signals.metrics import METRICS, STANDARD
from ..stream.streamed import made_for_streams, stream_estimate
from . import fingerprints
from .format import MAX_CASES, MAX_VARIANTS, GraphEntry, StudyFile
from .live import UNMEASURED
from .scenes import Form, SceneRef, scene_list


@dataclass(frozen=True)
class Variant:
    """A graph with settings, in a form that is small and travels to other processes."""

    name: str
    graph: str
    settings: dict[str, Any]
    text: str  # the resolved graph, as JSON
    steps: tuple[str, ...]  # a key for each node, equal wherever it and all before it are the same
    cost: dict[str, Any]  # for the graph's nominal input
    code: str
    document: Document  # before the settings, and shared by all variants of the graph
    costs: Mapping[Form | None, dict[str, Any]] = field(default_factory=dict)  # for the scenes that suit it
    live: bool = False  # it is costed and scored as a stream
    oracle: bool = False  # it needs each talker alone, which no device has
    metrics: Sequence[str] = ()  # those that its cases must give
    no_stream: str = ""  # in a study of streams, why this one is taken as a clip

    @cached_property
    def key(self) -> str:
        graph = json.loads(self.text)
        return fingerprints.digest(
            self.steps, graph["output"], graph.get("outputs"), self.live and graph["stream"]
        )

    def cost_on(self, scene: SceneRef) -> dict[str, Any]:
        return self.costs.get(scene.form, self.cost)

    def pipeline_on(self, scene: SceneRef) -> Pipeline:
        """The graph whose nominal cost is `cost_on(scene)`."""
        pipeline = check(override(self.document, self.settings))
        if "profile" in self.settings:  # a study has one device for all variants
            pipeline = check(override(pipeline.document, {"profile": check(self.document).profile_entry}))
        form = scene.form
        return _taking(pipeline, self.settings, form) if form and form in self.costs else pipeline


@dataclass(frozen=True)
class Study:
    """Each variant on each scene is a case."""

    name: str
    variants: Sequence[Variant]
    scenes: Sequence[SceneRef]
    metrics: Sequence[str] = STANDARD
    baseline: int = 0
    profile: str = ""
    load: float = 1
    description: str = ""
    varied: Sequence[str] = field(default_factory=list)
    stream: bool = False
    keep_audio: bool = False

    @property
    def measured(self) -> list[str]:
        """The metrics that its cases give."""
        return [metric for metric in self.metrics if not (self.stream and metric == UNMEASURED)]

    @property
    def cases(self) -> int:
        return len(self.variants) * len(self.scenes)

    @property
    def device(self) -> str:
        """The profile's name, without its folder."""
        return Path(self.profile).name


def make_variant(
    name: str,
    graph: str,
    document: Document,
    settings: Mapping[str, Any],
    profile: tuple[str, Profile] | None = None,
    budget: Budget | None = None,
    forms: Collection[Form] = (),
    live: bool = False,
    metrics: Sequence[str] = (),
) -> Variant:
    """Raises the graph's faults with these settings, if it has any."""
    pipeline = check(_scoring(override(document, settings), graph, metrics))
    if pipeline.problems:
        raise DocumentError(pipeline.problems)
    costing = stream_estimate if live else estimate
    cost = costing(pipeline, "counted", profile, budget).totals()
    costs: dict[Form | None, dict[str, Any]] = {}
    for form in forms:
        suited = _taking(pipeline, settings, form)
        if not suited.problems:
            with suppress(FlowbssError):  # its cases on such scenes will fail, with the reason
                costs[form] = (
                    cost if suited is pipeline else costing(suited, "counted", profile, budget).totals()
                )
    text = json.dumps({**pipeline.as_dict(), "profile": "arm-1ghz"})
    code = fingerprints.of_code(pipeline.as_dict())
    steps = _step_keys(pipeline, settings)
    oracle = bool(pipeline.oracles)
    due = [name for name in metrics if not (live and name == UNMEASURED)]
    return Variant(name, graph, dict(settings), text, steps, cost, code, document, costs, live, oracle, due)


def _scoring(document: Document, graph: str, metrics: Sequence[str]) -> Document:
    """Its `metrics` nodes compute the measures that are functions. One that is a node must be in the graph."""
    nodes = document.data.get("nodes")
    if not isinstance(nodes, dict):  # the check says so
        return document
    types = {id: spec.get("type") for id, spec in nodes.items() if isinstance(spec, dict)}
    sources = {name: METRICS[name].source for name in metrics if METRICS[name].source}
    for needed in ["metrics", *(source.type for source in sources.values() if hasattr(source, "type"))]:
        if needed not in types.values():
            raise FlowbssError(f"{graph} has no {needed} node.", "Add one, so that it can be scored.")
    also = sorted(name for name, source in sources.items() if not hasattr(source, "type"))
    return (
        override(document, {f"{id}.also": also for id in types if types[id] == "metrics"})
        if also
        else document
    )


def _streaming(make: Callable[..., Variant]) -> Variant:
    """As a stream if it can be one. If not, it stays in the study as a clip, for reference."""
    try:
        return make(live=True)
    except DocumentError:
        raise
    except FlowbssError as error:
        return replace(make(), no_stream=error.message)


def keeps_together(graph: Mapping[str, Any]) -> bool:
    """Whether it is scored against the talkers' sum, so that their number is not its number of outputs."""
    return any(spec.get("type") == "metrics" and spec.get("together") for spec in graph["nodes"].values())


def _taking(pipeline: Pipeline, settings: Mapping[str, Any], form: Form) -> Pipeline:
    """With a scene's rate, talkers and microphones as its nominal input."""
    own, given = pipeline.input, {}
    if form.rate != own.sample_rate:
        given["input.sample_rate"] = form.rate
    fixed = "input.sources" in settings or keeps_together(pipeline.document.data)
    if own.sources and form.talkers not in (0, 1, own.sources) and not fixed:
        given["input.sources"] = form.talkers
    if form.channels != pipeline.microphones or ("input.sources" in given and not pipeline.array):
        given["input.microphones"] = form.channels
    return check(override(pipeline.document, given)) if given else pipeline


def _step_keys(pipeline: Pipeline, settings: Mapping[str, Any]) -> tuple[str, ...]:
    """The input's first. A scene brings its own geometry and number of talkers, unless the settings fix them."""
    given = {"array": pipeline.array and pipeline.array.model_dump(), "sources": pipeline.input.sources}
    source = {key: value if f"input.{key}" in settings else bool(value) for key, value in given.items()}
    heard = fingerprints.digest(fingerprints.of_engine(), source, pipeline.short)
    return tuple(fingerprints.of_steps(pipeline, heard).values())


def load_study(name: str | Path, changes: Mapping[str, Any] | None = None) -> Study:
    """A bundled study or a file. `changes` replace its top-level keys; paths in them must be absolute."""
    path = documents.locate(name, "studies")
    document = documents.read(path)
    document.data.update(changes or {})
    return make_study(document, path.parent)


def make_study(document: Document, folder: Path = Path()) -> Study:
    """Paths in the document are relative to `folder`."""
    file = document.validate(StudyFile)
    count = sum(math.prod(map(len, (file.vary | entry.vary).values())) for entry in file.graphs)
    if count > MAX_VARIANTS:
        message = f"the grid has {count:,} variants, more than the limit of {MAX_VARIANTS:,}."
        raise document.refuse(("vary",), message, "Vary fewer settings at once.")
    with _blaming(document, "scenes"):
        scenes = scene_list(file.scenes, folder, file.speech, MAX_CASES // count)
    graphs = []
    for number, entry in enumerate(file.graphs):
        with _blaming(document, "graphs", number):
            graphs.append(read_graph(documents.locate(entry.graph, "graphs", folder)))
    first = check(graphs[0])
    profile, device = (first.profile_name, first.profile), first.profile_entry
    if file.profile:
        profile, device = (file.profile, load_profile(file.profile, folder)), file.profile
        if file.profile not in documents.bundled("profiles"):
            device = str(documents.locate(file.profile, "profiles", folder).resolve())
    entries = [
        (entry, override(graph, {"profile": device}))
        for entry, graph in zip(file.graphs, graphs, strict=True)
    ]
    stream = file.stream
    if stream is None:  # one way for all, since a clip's figures cannot be compared with a stream's
        stream = any(_made_for_streams(graph, file.set | entry.set) for entry, graph in entries)
    metrics = list(dict.fromkeys(file.metrics))
    if stream and metrics[0] == UNMEASURED:  # the next one ranks
        metrics = [*(metrics[1:] or STANDARD[:1]), metrics[0]]
    forms = {scene.form for scene in scenes if scene.form}
    variants, problems = [], dict[tuple[str, str], Problem]()
    for number, (entry, graph) in enumerate(entries):
        place, label = (
            document.place("graphs", number),
            entry.name or Path(entry.graph).name.removesuffix(".yaml"),
        )
        for name, settings in _grid(file, entry, label, folder):
            make = partial(
                make_variant, name, label, graph, settings, profile, Budget(file.load), forms, metrics=metrics
            )
            try:
                variants.append(_streaming(make) if stream else make())
            except FlowbssError as error:
                for fault in getattr(error, "problems", [Problem(place, error.message, error.fix)]):
                    where = place if fault.place.startswith("--set") else fault.place
                    problems.setdefault(
                        (place, fault.message), Problem(where, f"in {name}, {fault.message}", fault.fix)
                    )
    if problems:
        raise DocumentError(list(problems.values()))
    if all(variant.no_stream for variant in variants):
        raise FlowbssError(variants[0].no_stream, "Study it on clips, with --no-stream or `stream: false`.")
    varied = list(dict.fromkeys(key for entry in file.graphs for key in file.vary | entry.vary))
    name, baseline = (
        Path(document.name).name.removesuffix(".yaml"),
        _baseline(document, file.baseline, variants),
    )
    return Study(
        name,
        variants,
        scenes,
        metrics,
        baseline,
        profile[0],
        file.load,
        file.description,
        varied,
        stream,
        file.keep_audio,
    )


@contextmanager
def _blaming(document: Document, *keys: str | int) -> Iterator[None]:
    """A fault that has no place of its own is laid at these keys."""
    try:
        yield
    except DocumentError:
        raise
    except FlowbssError as error:
        raise document.refuse(keys, error.message, error.fix) from None


def _baseline(document: Document, wanted: str | None, variants: Sequence[Variant]) -> int:
    names = [variant.name for variant in variants]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        fix = "Give each a `name`, and no value twice."
        raise document.refuse(("graphs",), f"two variants are called {repeated[0]}.", fix)
    for choices in (names, [variant.graph for variant in variants]):
        if wanted in choices:
            return choices.index(wanted)
    if wanted:
        raise document.refuse(("baseline",), f"no variant is called {wanted}.", suggest(wanted, names[:50]))
    return 0


def _made_for_streams(graph: Document, settings: Mapping[str, Any]) -> bool:
    own = {key: value for key, value in settings.items() if key == "stream.preferred"}
    return made_for_streams(check(override(graph, own)))


def _grid(
    file: StudyFile, entry: GraphEntry, label: str, folder: Path
) -> Iterator[tuple[str, dict[str, Any]]]:
    grid = file.vary | entry.vary
    for values in product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        words = (
            f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in point.items()
        )
        settings = file.set | entry.set | point
        if isinstance(array := settings.get("input.array"), str):
            settings["input.array"] = str(documents.locate(array, "arrays", folder))
        yield " ".join([label, *words]), settings
