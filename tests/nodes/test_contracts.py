"""What every node promises, checked on every node."""

from functools import cache

import pytest

import flowbss as fb
from flowbss.graph.contracts import breaches
from support.mixtures import scene
from support.specimens import DECIDING, PRETRAINED, SPECIMENS, STREAMED, built_in, specimen

STEPS = [(name, id) for name in SPECIMENS for id in specimen(name).nodes]


@cache
def result(name):
    graph = specimen(name)
    source = graph.pipeline.input
    talkers = [{"direction": 100 * n - 50} for n in range(source.sources or 2)]
    array = (
        source.array
        if isinstance(source.array, str)
        else "circle"
        if source.array or (source.microphones or 2) > 2
        else "phone"
    )
    made = scene(array=array, seconds=1.01, talkers=talkers, sample_rate=source.sample_rate)
    return graph.run(made.mix, made.rate, made.images)


def test_every_node_has_a_specimen():
    assert {
        specimen(name).nodes[id].type for name, id in STEPS
    } | STREAMED | DECIDING | PRETRAINED == built_in()


@pytest.mark.parametrize("type", sorted(built_in()))
def test_documented(type):
    node = fb.node_types()[type]
    assert node.summary() and node.equation
    assert all(field.description for field in node.model_fields.values())


@pytest.mark.parametrize(("name", "id"), STEPS)
def test_contracts(name, id):
    if id not in result(name).job.pipeline.head.steps:
        result(name)[id]  # a finishing node runs when it is asked for
    job, values = result(name).job, result(name).trace.values
    assert list(breaches(job.pipeline, job.pipeline.steps[id], job.shape, values)) == []
