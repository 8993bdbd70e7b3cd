"""Running a graph on made-up input, to count or time its nodes without a recording."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ..errors import FlowbssError
from ..signals import Audio, Context, Images
from .branches import branch, possible
from .check import check, sized
from .costing import estimate
from .execute import Execution, Trace
from .pipeline import Pipeline
from .plan import PLANNED_TALKERS, input_shape, plan
from .read import override

SYLLABLES = 11  # and gaps between them, each second
# Some alternatives are only for a pair, for an array, or for a short recording.
OTHER_INPUTS = [{"input.microphones": n, "input.seconds": seconds} for seconds in (30, 2) for n in (2, 6)]
MAX_VALUES = 50_000_000  # samples times microphones


def nominal_context(pipeline: Pipeline) -> Context:
    microphones = round(input_shape(pipeline).microphones.value)
    return Context(
        pipeline.input.sample_rate,
        microphones,
        pipeline.input.sources,
        pipeline.array,
        playback=pipeline.hears_playback,
    )


def parameters(pipeline: Pipeline) -> dict[tuple[str, str, str], float]:
    """The values that the nodes of any branch declare as symbols, by node, parameter and symbol."""
    pipeline = sized(pipeline, pipeline.input.seconds)
    ids, cost = {id(step.node): step.id for step in pipeline.steps.values()}, estimate(pipeline)
    declared = {
        (ids[id(symbol.origin[0])], symbol.origin[1], symbol.name): symbol.value
        for each in (cost.branches or {"": cost}).values()
        for symbol in each.formula.parameters()
        if symbol.origin and id(symbol.origin[0]) in ids
    }
    return dict(sorted(declared.items()))


def _branches(pipeline: Pipeline) -> Iterator[Pipeline]:
    """Those for its own input, and then for others. Those with the evidence for their choices come last."""
    for asking, settings in product((False, True), [{}, *OTHER_INPUTS]):
        graph = check(override(pipeline.document, settings))
        if not graph.problems:
            yield from (branch(graph, picks, asking) for picks in possible(graph, plan(graph).shapes))


def covering(pipeline: Pipeline, ids: Collection[str]) -> Iterator[tuple[Pipeline, list[str]]]:
    """Graphs without choices, which can be run, each with its share of these nodes. A choice itself runs nothing."""
    left = [id for id in ids if id not in pipeline.choices]
    for plain in _branches(pipeline) if pipeline.choices else [pipeline]:
        if own := [id for id in left if id in plain.steps]:
            yield plain, own
        if not (left := [id for id in left if id not in own]):
            return
    raise FlowbssError(
        f"{left[0]} is in no alternative that this input allows.", "Set another input, or name other nodes."
    )


def noise_talkers(context: Context, samples: int, images: bool) -> Audio:
    """Bursts of noise, each talker through its own short random filters."""
    rng, mics = np.random.default_rng(samples), context.microphones
    talkers = context.sources or min(mics, PLANNED_TALKERS)
    if samples * mics > MAX_VALUES:
        raise FlowbssError("the graph's input is too long to try out.", "Lower input.seconds.")
    levels = 0.03 + np.maximum(0, np.sin(np.arange(samples) / 110 + 2.4 * np.arange(talkers)[:, None]))
    mix, kept = 0.01 * rng.standard_normal((mics, samples), np.float32), []
    for dry in levels * rng.standard_normal((talkers, samples)):
        image = np.array(
            [np.convolve(dry, taps, "same") for taps in rng.standard_normal((mics, 4))], np.float32
        )
        mix += image
        if images:
            kept.append(image)
    played = rng.standard_normal((1, samples), np.float32) if context.playback else None
    if played is not None:
        mix += rng.standard_normal((mics, 1), np.float32) * played  # its echo
    return Audio(context, mix, tuple(range(mics)), Images.of(kept), played=played)


def probe(pipeline: Pipeline, audio: Audio) -> Trace:
    """Run every node whose inputs there are."""
    run = Execution()
    run.advance((s for s in pipeline.steps.values() if audio.images or not s.node.needs_images), audio)
    return run.trace


def warmed(pipeline: Pipeline, run: Execution) -> Audio:
    """Stream noise through a graph until its memory is full, and give the block that comes next."""
    context, stream = nominal_context(pipeline), pipeline.stream
    size, blocks = round(stream.block * context.rate), math.ceil(2 * stream.window / stream.block) + 4
    audio = noise_talkers(context, size * blocks, True)
    # After a pause they take turns by the syllable, so that every talker has onsets, and a place, of their own.
    turns, syllables = np.divmod(np.arange(size * blocks) * SYLLABLES // context.rate, 2)
    images = list(audio.images)
    nearest = np.arange(context.microphones)[:, None] % len(images)
    loud = [(turns % len(images) == n) * np.where(nearest == n, 1, 0.3) for n in range(len(images))]
    data = audio.data - sum(0.9 * (1 - gain) * each for gain, each in zip(loud, images, strict=True))
    data = data * np.where(syllables * turns, 1, 0.1)
    audio = replace(audio, data=data.astype(np.float32), images=Images(), final=False)
    *past, last = (audio.between(first, first + size) for first in range(0, size * blocks, size))
    run.outputs = round(plan(pipeline).shapes[pipeline.output].channels.value)
    for block in past:
        run.advance(pipeline.steps.values(), block)
    run.trace.seconds.clear()
    return last


def timings(pipeline: Pipeline, stream: bool = False) -> dict[str, float]:
    """Each node's seconds on this computer: for a block, or the better of two runs on the nominal input."""
    if stream:
        run = Execution(relearns=True)
        run.advance(pipeline.steps.values(), warmed(pipeline, run))
        return run.trace.seconds
    audio = noise_talkers(nominal_context(pipeline), round(input_shape(pipeline).samples.value), images=False)
    times: dict[str, float] = {}
    for picks in possible(pipeline, plan(pipeline).shapes):
        for _ in range(2):
            for id, seconds in probe(branch(pipeline, picks, asking=True), audio).seconds.items():
                times[id] = min(seconds, times.get(id, seconds))
    return times
