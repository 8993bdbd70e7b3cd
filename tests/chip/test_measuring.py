"""The bookkeeping of `measure`, on a separator whose costs are known."""

from importlib.resources import files
from types import SimpleNamespace

import pytest

import flowbss as fb
from flowbss import export
from flowbss.chip import measuring
from flowbss.cost.profile import load_profile
from flowbss.views.measurements import measurement_table

HOP, BLOCK_HOPS, RATE, STATE = 500, 8, 8000, 100_000
TURN = 14 + 1 + 3  # cycles of the M4 for one turn of `spin`
HEADER = f"typedef struct {{ int hops, passes; char rest[{STATE - 8}]; }} separator_state;\n"
# Each pass is dearer than the last, until the store is full after three.
SOURCE = f"""#include "separator.h"
static inline void spin(int turns)
{{
    __asm__ volatile("1: vdiv.f32 s0, s1, s2; subs %0, #1; bne 1b" : "+r"(turns) : : "s0", "cc");
}}
void separator_init(separator_state *s) {{ s->hops = s->passes = 0; }}
int separator_process(separator_state *s, const float *in, float *out)
{{
    char stack[1000];
    __asm__ volatile("strb %1, [%0]" : : "r"(stack), "r"(0) : "memory");
    SEPARATOR_ENTER(1); spin(++s->hops == 3 ? 5000 : 1000); SEPARATOR_ENTER(-1);
    return s->hops % {BLOCK_HOPS} == 0;
}}
void separator_learn(separator_state *s)
{{
    char stack[3000];
    __asm__ volatile("strb %1, [%0]" : : "r"(stack), "r"(0) : "memory");
    SEPARATOR_ENTER(0); spin(10000 * (s->passes += s->passes < 3)); SEPARATOR_ENTER(-1);
}}
"""


@pytest.fixture
def graph(monkeypatch):
    sources = {path.name: path.read_text() for path in (files("flowbss.export") / "runtime").iterdir()}
    sizes = {
        "hop": HOP,
        "rate": RATE,
        "microphones": 2,
        "channels": 2,
        "talkers": 2,
        "block_hops": BLOCK_HOPS,
    }
    sources |= {"separator.h": HEADER, "separator.c": SOURCE}
    program = SimpleNamespace(files=sources, nodes=("ica", "stft"), **sizes)
    monkeypatch.setattr(export, "translate", lambda pipeline: program)
    return fb.load("mobile", {"stream.window": 1.5, "stream.block": 0.5})


def m4(**changes):
    return load_profile("cortex-m4f").model_copy(update=changes)


def test_the_figures_are_those_of_a_block_with_a_full_store(graph):
    data = graph.measure("cortex-m4f").as_dict()
    nodes, total = {node["id"]: node for node in data["nodes"]}, data["total"]
    assert nodes["ica"]["instructions"] == pytest.approx(30_000 * 3, rel=0.01)
    assert nodes["ica"]["cycles"] == pytest.approx(30_000 * TURN, rel=0.01)
    assert nodes["stft"]["cycles"] == pytest.approx(BLOCK_HOPS * 1000 * TURN, rel=0.01)
    assert nodes["istft"]["cycles"] == 0
    assert total["load"] == pytest.approx(38_000 * TURN / 168e6 / 0.5, rel=0.01)
    assert total["worst_process_cycles"] == pytest.approx(5000 * TURN, rel=0.01)
    assert total["state_bytes"] == STATE
    assert 0 <= total["ram_bytes"] - (STATE + 1000 + 104 + 3000) < 64
    assert total["fits"]

    cost = graph.cost("cortex-m4f", stream=True).as_dict()
    assert total["predicted_load"] == cost["total"]["load"]
    assert total["predicted_bytes"] == cost["total"]["peak_bytes"]
    for node in cost["nodes"]:
        assert nodes[node["id"]]["predicted_cycles"] == pytest.approx(node["cycles"], abs=1)


@pytest.mark.parametrize(
    ("changes", "budget", "exceeded"),
    [
        ({}, {"load": 0.005}, "load"),
        ({"internal_memory": 102e3}, {}, "memory"),
        ({"internal_memory": 50e3, "external_memory": 1e6}, {"internal": True}, "memory"),
        ({"clock": 1.42e6}, {}, "time for a hop"),
    ],
)
def test_each_budget_can_spoil_the_verdict(graph, changes, budget, exceeded):
    measured = graph.measure(m4(**changes), **budget)
    assert (measured.fits, measured.exceeded) == (False, [exceeded])
    verdict = measurement_table(measured).notes[-1]
    assert verdict.startswith("Does not fit") and exceeded.removeprefix("time ") in verdict


@pytest.mark.parametrize(("region", "links"), [(STATE, True), (STATE - 1, False)])
def test_the_state_is_linked_within_the_profiles_memory(graph, region, links):
    measured = graph.measure(m4(internal_memory=region))
    assert (measured.links, measured.state_bytes) == (links, STATE)
    assert measured.exceeded == ["memory"]  # the stack has no room


def test_nodes_that_did_not_run_are_named(graph):
    assert "may cost more: gate, covariance" in measurement_table(graph.measure("cortex-m4f")).markdown()


def test_external_memory_slows_it_as_it_slows_the_prediction(graph):
    inside, outside = (
        graph.measure(m4(internal_memory=size, external_memory=1e6, slowdown=3)) for size in (1e6, 50e3)
    )
    assert (outside.cycles, outside.instructions) == (3 * inside.cycles, inside.instructions)
    assert outside.fits and "taken 3 times" in measurement_table(outside).markdown()


@pytest.mark.parametrize("profile", ["c55x", m4(cores=2)])
def test_other_processors_are_refused(graph, profile):
    with pytest.raises(fb.FlowbssError, match=r"(?s)cannot be emulated.*cortex-m4f or cortex-m7"):
        graph.measure(profile)


def test_without_the_extra_it_says_what_to_install(graph, monkeypatch):
    monkeypatch.setattr(measuring, "find_spec", lambda name: name != "unicorn")
    with pytest.raises(fb.FlowbssError, match="`chip` extra"):
        graph.measure("cortex-m4f")


def test_hours_of_emulation_are_refused_at_once(graph):
    with pytest.raises(fb.FlowbssError, match="too long to emulate"):
        graph.set({"ica.iterations": 1000, "stream.window": 30}).measure("cortex-m4f")
