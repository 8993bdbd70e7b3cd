"""Separation with no settings: the graph `separate`, with whatever it chose as a graph of its own."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from .. import documents
from ..audio import Recording, as_recording
from ..capture import capture
from ..errors import FlowbssError
from ..graph.check import check
from ..graph.format import Choosing
from ..graph.nesting import lifted
from ..graph.pipeline import Pipeline
from ..graph.read import override, read_graph
from ..graph.run import Progress
from ..signals import Real
from ..stream.deciding import Decision, decide
from .graph import Graph, chosen_mics
from .result import Extras, Result
from .running import run_decided, write_decided

MOST_TALKERS = 64


@dataclass(frozen=True)
class Chosen:
    """A graph for one recording, and why."""

    decision: Decision

    @property
    def graph(self) -> Graph:
        return Graph.of(self.decision.pipeline)

    @property
    def reason(self) -> str:
        return self.decision.reason

    def run(self, progress: Progress | None = None) -> Result:
        return run_decided(self.decision, progress)

    def run_into(
        self, folder: Path, extras: Extras | None = None, progress: Progress | None = None
    ) -> Result:
        return write_decided(self.decision, folder, extras, progress)


def choose_for(
    recording: Recording,
    sources: int | None = None,
    set: Mapping[str, Any] | None = None,
    linear: bool = False,
    progress: Progress | None = None,
    model: str | Path | None = None,
) -> Chosen:
    """`linear` keeps to graphs with filters to export. Settings of the nodes of `separate` apply before it
    chooses, as does the number of talkers, and all others to the graph that it chose."""
    settings = dict(set or {})
    if sources not in (None, given := settings.pop("input.sources", sources)):
        raise FlowbssError("--sources and --set input.sources disagree.", "Give one of them.")
    if given is not None and (
        not isinstance(given, Integral) or isinstance(given, bool) or not 1 <= int(given) <= MOST_TALKERS
    ):
        fix = f"Give a whole number from 1 to {MOST_TALKERS}, or none to count them."
        raise FlowbssError(f"the number of talkers is {given!r}.", fix)
    found = capture(recording)
    pipeline = _separate(None if given is None else int(given), linear, None if model is None else str(model))
    before = {key: value for key, value in settings.items() if _is_own(pipeline, key)}
    decision = decide(Graph.of(pipeline).set(before).pipeline if before else pipeline, found, progress)
    decision = _as_chosen(decision, recording.rate)
    if after := {key: value for key, value in settings.items() if key not in before}:
        decision = replace(decision, pipeline=Graph.of(decision.pipeline).set(after).pipeline, ids={})
    reason = f"{decision.reason} Then set {', '.join(settings)}." if settings else decision.reason
    return Chosen(replace(decision, reason=reason))


def _is_own(pipeline: Pipeline, setting: str) -> bool:
    """A choice has only its own few keys, so `talkers.sharpness` means the node of that name in `babble`."""
    id, *keys = setting.split(".")
    if id in pipeline.choices and keys:
        return keys[0] in Choosing.model_fields
    return id in pipeline.steps or id in pipeline.nests


@lru_cache(maxsize=16)
def _separate(sources: int | None, linear: bool, model: str | None) -> Pipeline:
    settings: dict[str, Any] = {"input.sources": sources, "floor.linear": linear}
    if linear:  # nothing judges the outputs then
        settings["pair.counter.counts"] = True
    if model:
        settings |= {f"{id}.model": model for id in ("model", "network", "sample_network")}
    graph = Graph.of(check(override(read_graph("separate"), settings)))
    graph.validate()
    return graph.pipeline


def _as_chosen(decision: Decision, rate: int) -> Decision:
    """The bundled graph that was picked becomes the outermost, so that its nodes have their usual ids."""
    steps, nests = decision.pipeline.steps, decision.pipeline.nests
    nest = decision.chosen[-1] if decision.chosen else ""
    bundled = list(nests) == [nest] and nests[nest].name in documents.bundled("graphs")
    if not bundled or any(f"{nest}.{id}" in steps for id in steps):
        return decision
    pipeline = _lifted(decision.pipeline, nest, rate, len(decision.found.channels))
    ids = {id: now.removeprefix(f"{nest}.") for id, now in decision.ids.items()}
    return replace(decision, pipeline=pipeline, ids=ids)


@lru_cache(maxsize=32)
def _lifted(pipeline: Pipeline, nest: str, rate: int, microphones: int) -> Pipeline:
    given = {
        "input.sample_rate": rate,
        "input.microphones": microphones,
        "input.sources": pipeline.input.sources,
    }
    document = lifted(pipeline.document, nest, read_graph(pipeline.nests[nest].name))
    return Graph(override(document, given)).pipeline


def choose(
    audio: ArrayLike,
    rate: float,
    sources: int | None = None,
    mics: Sequence[int] | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | Path | None = None,
    playback: int | None = None,
) -> Chosen:
    """What `separate` would run: its `graph` and `reason`. `run()` gives the whole result."""
    return choose_for(
        replace(as_recording(audio, rate), mics=chosen_mics(mics), playback=playback),
        sources,
        set,
        model=model,
    )


def separate(
    audio: ArrayLike,
    rate: float,
    sources: int | None = None,
    mics: Sequence[int] | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | Path | None = None,
    playback: int | None = None,
) -> Real:
    """The talkers (sample, talker) in `audio` (sample, channel), as heard at the first live microphone.

    Without `sources` they are counted. `mics` are the channels to use, from 0, and `set` changes the chosen
    graph. `model` names the network's file, or is `none` to go without. `playback` is the channel
    that a loudspeaker in the room played, from 0.
    The choice is logged to `flowbss` as information, and doubts about the result as warnings.
    """
    log, choice = logging.getLogger("flowbss"), choose(audio, rate, sources, mics, set, model, playback)
    log.info(choice.reason)
    result = run_decided(choice.decision, brief=True)
    for note in result.notes:
        log.warning(note)
    return result.sources
