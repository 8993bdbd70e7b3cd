"""Every built-in node's declared cost against the operations that it executes."""

from bisect import bisect

import pytest

import flowbss as fb
from flowbss.graph import audit
from support.specimens import DECIDING, PRETRAINED, SPECIMENS, STREAMED, built_in, specimen


def path(node):
    """What decides which code a node runs. Its other numbers are sizes, which the audit varies."""
    return str({key: bool(value) if type(value) in (int, float) else value for key, value in node})


def distinct():
    """By specimen, the ids of the nodes that are the first of their type, path and inputs."""
    seen, found = set(), {}
    for name in SPECIMENS:
        graph = specimen(name)
        for id, step in graph.pipeline.steps.items():
            sources = tuple(graph.nodes[w.node].type for w in step.wires.values() if w.node in graph.nodes)
            size = bisect(
                [2, 8], graph.pipeline.microphones - 1
            )  # pairs and large arrays have their own kernels
            if (key := (step.node.type, path(step.node), sources, size)) not in seen:
                seen.add(key)
                found.setdefault(name, []).append(id)
    return found


CASES = distinct()


def test_no_node_goes_without_an_audit():
    audited = {
        node.type for name, ids in CASES.items() for id, node in specimen(name).nodes.items() if id in ids
    }
    assert audited | STREAMED | DECIDING | PRETRAINED == built_in()


@pytest.mark.parametrize("name", CASES)
def test_declared_within_a_tenth_of_counted(name, monkeypatch):
    """The largest size takes longer than the others together, so the dissertation's graph stands for all there."""
    sizes = audit.SIZES if name == "mobile" else audit.SIZES[:2]
    monkeypatch.setattr(audit, "SIZES", sizes)
    findings = specimen(name).audit(CASES[name])
    assert len(findings) == len(sizes) * len(CASES[name])
    assert [each for each in findings if not each.holds] == []


@pytest.mark.parametrize("name", ["mobile-live", "duet"])
def test_a_streams_own_nodes_too(name):
    graph = fb.load(name)
    ids = [id for id, node in graph.streamed().nodes.items() if node.type in STREAMED]
    findings = graph.audit(ids, stream=True)
    assert len(findings) == 3 * len(ids) >= 9 and all(finding.holds for finding in findings), findings
