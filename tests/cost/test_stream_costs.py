"""What a stream is charged for, and for how many microphones."""

import pytest

import flowbss as fb
from flowbss.graph.costing import estimate


def test_a_new_array_brings_its_own_number_of_microphones():
    square = {"version": 1, "positions": [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0.1, 0.1, 0]]}
    with pytest.raises(fb.FlowbssError, match="2 microphones, not 4"):
        fb.load("mobile-instant", {"input.array": square})
    for name in ("array-plus", "babble", "meeting"):
        by_array, by_number = (
            fb.load(name, {key: n}) for key, n in (("input.array", square), ("input.microphones", 4))
        )
        assert by_array.cost().operations == by_number.cost().operations != fb.load(name).cost().operations


def test_a_stream_is_not_charged_for_leakage_while_one_talks():
    graph = fb.load("mobile-plus")
    assert all(each.holds and each.counted["mul"] for each in graph.audit(["leakage"], stream=True))
    alone = estimate(graph.pipeline, real={graph.pipeline.steps["leakage"].outputs[0]: {"leaking": 0}})
    assert [node.block.total.value for node in alone.nodes if node.id == "leakage"] == [0]


def test_a_stream_filters_the_frames_within_reach_again_for_each_hop():
    def per_second(stream):
        nodes = (
            fb.load("babble", {"wiener.updates": 3, "input.seconds": 100})
            .cost(stream=stream)
            .as_dict()["nodes"]
        )
        return next(node["operations_per_second"] for node in nodes if node["id"] == "apply")

    assert per_second(True) / per_second(False) == pytest.approx(3 + 1 + 3, rel=0.03)


def test_a_graph_for_a_pair_still_runs_on_two_microphones_of_an_array(tmp_path):
    fb.simulate("circle", tmp_path / "scene", set={"seconds": 1, "sample_rate": 8000, "room.rt60": 0.15})
    assert fb.load("mobile-plus").run_files(tmp_path / "scene", array="circle", mics=[0, 1]).live_mics == [
        0,
        1,
    ]
