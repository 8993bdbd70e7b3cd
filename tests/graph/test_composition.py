"""Graphs as nodes, choices and named outputs. The oracle is the same work done by plain graphs."""

import pickle
from collections.abc import Callable
from functools import cache

import numpy as np
import pytest

import flowbss as fb
from flowbss import registry
from flowbss.stream import long
from support.conversations import heard, speech

RATE = 8000


@pytest.fixture(autouse=True)
def own_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_types", fb.node_types())
    monkeypatch.chdir(tmp_path)


@cache
def mix(seconds=4):
    return heard(speech(seconds, RATE, 0), RATE, (-40, 35))[0]


def graph(nodes, rest="output: pair"):
    return fb.parse("version: 1\nnodes:\n  " + "\n  ".join(nodes) + f"\n{rest}\n", "my.yaml")


def write(name, *nodes, rest="output: a"):
    with open(name, "w") as file:  # noqa: PTH123
        file.write("version: 1\nnodes:\n  " + "\n  ".join(nodes) + f"\n{rest}\n")


def sources(made, sound=None):
    return made.run(mix() if sound is None else sound, RATE).sources


def test_each_copy_has_its_own_settings():
    both = graph(
        ["pair: {graph: mobile, set: {selector.bins: 16}}", "other: {graph: mobile, in: {audio: input}}"],
        "output: pair\noutputs: {second: other}",
    ).set({"other.ica.iterations": 5})
    result = both.run(mix(), RATE)
    alone = fb.load("mobile", {"selector.bins": 16}), fb.load("mobile", {"ica.iterations": 5})
    np.testing.assert_array_equal(result.sources, sources(alone[0]))
    np.testing.assert_array_equal(result["second"].data.T, sources(alone[1]))
    assert result["pair.selector"].sizes()["bins"] == 16 and not result.notes
    assert both.cost().operations == pytest.approx(sum(each.cost().operations for each in alone))
    np.testing.assert_array_equal(sources(fb.parse(both.to_yaml())), result.sources)


def test_a_nested_graph_hears_what_it_is_wired_to():
    write(
        "low.yaml",
        "stft: {type: stft, size: 256, band: 2000, in: {audio: input}}",
        "a: {type: istft, in: {spectra: stft}}",
    )
    write("both.yaml", "low: {graph: low.yaml}", "a: {graph: auxiva, in: {audio: low}}")
    nested = graph(["pair: {graph: both.yaml}"]).set({"pair.a.ica.iterations": 3})
    low = fb.load("low.yaml").run(mix(), RATE)["a"].data.T
    expected = sources(fb.load("auxiva", {"ica.iterations": 3}), low)
    assert np.linalg.norm(sources(nested) - expected) < 1e-2 * np.linalg.norm(expected)
    assert fb.parse(nested.to_yaml()).pipeline.steps == nested.pipeline.steps


@pytest.mark.parametrize("name", ["mobile-live", "mobile-instant"])
def test_a_nested_graph_streams_as_it_does_alone(name):
    nested, alone = graph([f"pair: {{graph: {name}}}"]), fb.load(name)
    for each in (nested, fb.parse(nested.to_yaml())):
        np.testing.assert_array_equal(each.stream(RATE).process(mix()), alone.stream(RATE).process(mix()))
    assert nested.cost(stream=True).load == pytest.approx(alone.cost(stream=True).load)


def test_a_variant_sets_swaps_and_removes_nested_graphs():
    write("base.yaml", "a: {graph: mobile}", "b: {graph: mobile-live}")
    write(
        "set.yaml",
        "a: {set: {selector.bins: 9}}",
        "a.ica: {iterations: 7}",
        "b: null",
        rest="extends: base.yaml",
    )
    made = fb.load("set.yaml")
    assert (made.nodes["a.selector"].bins, made.nodes["a.ica"].iterations) == (9, 7)
    assert all(id.startswith("a.") for id in made.streamed().nodes if "." in id)
    swapped = made.set({"a.ica.iterations": 2, "a.graph": "auxiva"})
    assert [*swapped.nodes] == [f"a.{id}" for id in fb.load("auxiva").nodes] and swapped.nodes[
        "a.ica"
    ].iterations == 2


def test_a_number_of_talkers_is_inherited_only_if_all_agree():
    assert graph(["pair: {graph: mobile}"]).pipeline.input.sources == 2
    assert graph(["pair: {graph: mobile}", "other: {graph: meeting}"]).pipeline.input.sources is None


def test_loops_and_depth_are_refused_with_the_chain():
    write("one.yaml", "a: {graph: two.yaml}")
    write("two.yaml", "b: {type: channels}", rest="extends: one.yaml")
    with pytest.raises(fb.FlowbssError, match=r"loop: one.yaml -> two.yaml -> one.yaml"):
        fb.load("one.yaml")
    for level in range(10):
        write(
            f"{level}.yaml",
            f"a: {{graph: {level + 1}.yaml}}" if level < 9 else "a: {type: channels, in: {audio: input}}",
        )
    assert [*fb.load("1.yaml").nodes] == [".".join("a" * 9)]
    with pytest.raises(fb.FlowbssError, match=r"more than 8 deep: 0.yaml -> 1.yaml .* -> 9.yaml"):
        fb.load("0.yaml")


def test_a_graph_that_multiplies_is_refused():
    for level in range(6):
        write(
            f"{level}.yaml",
            *(f"{id}: {{graph: {f'{level + 1}.yaml' if level < 5 else 'mobile'}}}" for id in "abcdefgh"),
        )
    with pytest.raises(fb.FlowbssError, match=r"over 1000 nodes|more than 256 files"):
        fb.load("0.yaml")


CHOOSING = [
    "a: {graph: duet}",
    "b: {graph: auxiva}",
    "size: {type: choice.input, by: seconds, least: {a: 0, b: 3}}",
]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["pair: {graph: mobil}"], r"my.yaml:3:10: mobil is neither.*\n.*mobile"),
        (
            ["pair: {graph: mobile, set: {icaa.iterations: 3}}"],
            r"my.yaml:3:31: .*no node pair.icaa.*\n.*pair.ica",
        ),
        (["pair: {graph: mobile, set: {ica.iterations: -1}}"], r"my.yaml:3:31: pair.ica.iterations is -1"),
        (["pair: {graph: mobile, set: {input.sources: 3}}"], "no input of its own"),
        (["pair: {graph: mobile, sett: {}}"], r"pair.sett is not a known key"),
        (["pair: {graph: mobile, in: {audio: nowhere}}"], "wired to nowhere"),
        (["pair: {graph: mobile, in: {audio: pair}}"], "form a cycle"),
        (["pair: {graph: outputs, in: {audio: pair}}"], "wired to itself"),
        ([*CHOOSING, "pair: {choose: size, among: [a, c]}"], "pair.c is wired to c"),
        ([*CHOOSING, "pair: {choose: a, among: [a, b]}"], "pair.choose needs choice, but a gives audio"),
        ([*CHOOSING, "pair: {choose: size, among: {a: a, b: b.stft}}"], "chooses among audio and spectra"),
        ([*CHOOSING, "pair: {choose: size, among: [a, b], pick: c}"], "no alternative c"),
        ([*CHOOSING, "pair: {choose: size, among: [a]}"], "no alternative b"),
        ([*CHOOSING, "pair: {among: [a]}"], "pair.choose is missing"),
    ],
)
def test_a_fault_is_named(nodes, message):
    with pytest.raises(fb.FlowbssError, match=message):
        graph(nodes)


def test_only_the_picked_alternative_runs():
    made = pickle.loads(pickle.dumps(graph([*CHOOSING, "pair: {choose: size, among: [a, b]}"])))
    for seconds, name, id in ((2, "duet", "a"), (4, "auxiva", "b")):
        result = made.run(mix(seconds), RATE)
        np.testing.assert_array_equal(
            result.sources,
            sources(fb.load(name, {"input.sources": made.pipeline.input.sources}), mix(seconds)),
        )
        assert {key.partition(".")[0] for key in result.as_dict()["timings"]} == {id, "size"}
        assert result.reason.startswith(f"Chose {name} ")
    assert "a.stft" in made.set({"pair.pick": "a"}).run(mix(), RATE).trace.seconds


def counting(asks):
    class Asker(fb.Node):
        type = "asker"

        def run(
            self, audio: fb.Context, first: Callable[[], fb.Audio], second: Callable[[], fb.Turns]
        ) -> fb.Choice:
            asks.append((audio.seconds, first().data.shape[1] / RATE))
            return fb.Choice("a")

        def plan(self, audio):
            return audio

        def cost(self):
            return fb.Ops(mul=1)

    nodes = [
        "a: {graph: auxiva}",
        "b: {graph: meeting}",
        "asker: {type: asker, in: {first: a, second: b.activity.turns}}",
    ]
    return graph([*nodes, "pair: {choose: asker, among: [a, b]}"])


def test_evidence_is_computed_once_and_only_if_asked_for(monkeypatch):
    made, runs, ica = counting(asks := []), [], fb.node_types()["ica.auxiliary"]
    fb.load("auxiva")
    monkeypatch.setattr(
        ica,
        "run",
        lambda self, spectra, selection=None, run=ica.run: runs.append(1) or run(self, spectra, selection),
    )
    result = made.run(mix(), RATE)
    assert (
        asks == [(4, 4)]
        and runs == [1]
        and not any(id.startswith("b.") for id in result.as_dict()["timings"])
    )
    with pytest.raises(fb.FlowbssError, match=r"pair.pick=NAME"):
        made.stream(RATE)
    assert made.set({"pair.pick": "a"}).stream(RATE).talkers == 2


def test_a_stream_asks_for_a_pick_only_where_there_is_a_choice():
    graph = fb.load("separate", {"meeting.voices.pick": "fallback"})
    with pytest.raises(
        fb.FlowbssError, match=r"separated.pick=NAME. The names are babble, meeting, sides, together"
    ):
        graph.streamed()
    assert "pair.ica" in graph.set({"separated.pick": "together"}).streamed().nodes


def test_a_long_recordings_evidence_is_a_sample(monkeypatch):
    monkeypatch.setattr(long, "LONGEST_CLIP", 10)
    monkeypatch.setattr(long, "SAMPLED", 6)
    result = counting(asks := []).run(mix(14), RATE)
    assert asks == [(14, 6)] and result.long
    np.testing.assert_array_equal(
        result.sources, sources(fb.load("auxiva", {"input.sources": None}), mix(14))
    )


def test_the_cost_is_that_of_the_worst_way():
    made = counting([])
    cost, source = made.cost(), {"input": made.pipeline.input.model_dump(exclude_none=True)}
    auxiva, meeting = (fb.load(name, source).cost() for name in ("auxiva", "meeting"))
    last = [node.id for node in meeting.nodes].index("activity")
    evidence = sum(node.block.total.value for node in meeting.nodes[: last + 1])
    assert cost.load == max(each.load for each in cost.branches.values())
    assert cost.branches["a"].operations == pytest.approx(auxiva.operations + evidence + 1)
    assert cost.branches["b"].operations == pytest.approx(auxiva.operations + meeting.operations + 1)


def test_short_recordings_have_their_settings_unless_the_user_sets_them():
    short = "short: [{below: 6, set: {stft.size: 192ms}}, {below: 3, set: {stft.size: 128ms}}]"
    write("brisk.yaml", "ica: {iterations: 4}", rest=f"extends: mobile-plus\n{short}")
    nested = graph(["pair: {graph: brisk.yaml}"])

    def size(made, seconds):
        return made.run(mix(seconds), RATE)["pair.stft"].grid.size

    assert [size(fb.parse(nested.to_yaml()), seconds) for seconds in (2, 4, 6)] == [1024, 1536, 2160]
    assert size(nested.set({"pair.stft.size": 512}), 2) == 512
    with pytest.raises(fb.FlowbssError, match=r"stft.size"):
        nested.set({"short": [{"below": 1, "set": {"pair.stft.size": "huge"}}]})


@pytest.mark.parametrize("longest", [45, 10])
def test_a_graphs_own_background_is_the_one_that_is_written(monkeypatch, longest):
    monkeypatch.setattr(long, "LONGEST_CLIP", longest)
    nodes = ["pair: {graph: auxiva}", "same: {type: channels, in: {audio: input}}"]
    result = graph(nodes, "output: pair\noutputs: {background: same}").run(mix(14), RATE)
    np.testing.assert_allclose(result.background, mix(14)[:, 0], atol=1e-6)


@pytest.mark.parametrize("id", ["short", "outputs"])
def test_a_node_may_be_called_like_these_keys(id):
    made = fb.load("auxiva", {id: {"type": "channels", "in": {"audio": "input"}}, "stft.in.audio": id})
    assert made.set({f"{id}.most": 3}).streamed().nodes[id].most == 3
