"""What the author of a node meets: short ways to build values, and mistakes laid at the right node."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import flowbss as fb
from flowbss import registry
from flowbss.audio import as_recording
from flowbss.capture import capture
from flowbss.cost.counting import count
from flowbss.graph.run import prepare
from flowbss.stream.long import run_long
from flowbss.study.cases import _Shared
from support.mixtures import scene

DOCS = Path(__file__).parents[1] / "docs"
GRAPH = """version: 1
input: {microphones: 2, sample_rate: 8000, sources: 2}
nodes:
  stft: {type: stft, size: 128, in: {audio: input}}
  mine: {type: mine, in: {spectra: stft}}
  %s
  metrics: {type: metrics, in: {audio: istft}}
output: istft
"""
FLOWING = "istft: {type: istft, in: {spectra: mine}}"
APPLIED = (
    "apply: {type: apply, in: {spectra: stft, separator: mine}}\n  istft: {type: istft, in: {spectra: apply}}"
)
MASK = np.linspace(0, 1, 65, dtype=np.float32)[:, None, None]


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    types = {name: n for name, n in fb.node_types().items() if n.__module__.startswith("flowbss_nodes")}
    monkeypatch.setattr(registry, "_types", types)


@pytest.fixture(scope="module")
def made():
    return scene(seconds=3, sample_rate=8000)


def flowing(change):
    registry._types.pop("mine", None)

    class Mine(fb.FrameNode):
        type = "mine"

        def step(self, state: None, spectra: fb.Spectra) -> fb.Spectra:
            return change(spectra)

        def plan(self, spectra):
            return spectra

        def cost(self):
            return fb.Ops()

    return fb.parse(GRAPH % FLOWING)


def identity(spectra):
    return fb.Matrices.of(spectra, np.tile(np.eye(2), (65, 1, 1)))


def ready(spectra):
    return fb.Separator.planned(spectra).given("aligned", "scaled")


def learning(value=identity, shape=ready):
    registry._types.pop("mine", None)

    class Mine(fb.Node):
        type = "mine"

        def run(self, spectra: fb.Spectra) -> fb.Separator:
            return value(spectra)

        def plan(self, spectra):
            return shape(spectra)

        def cost(self):
            return fb.Ops()

    return fb.parse(GRAPH % APPLIED)


def unmasked(spectra):
    return replace(spectra, data=MASK * spectra.data)


def test_images_left_behind_give_sound_but_no_score(made):
    right = flowing(lambda s: s.filtered(lambda x: MASK * x)).run(made.mix, made.rate, made.images)
    np.testing.assert_allclose(sum(right["mine"].images), MASK * sum(right["stft"].images), atol=1e-4)
    wrong = flowing(unmasked).run(made.mix, made.rate, made.images)
    np.testing.assert_array_equal(wrong["istft"].data, right["istft"].data)
    assert right.metrics and not wrong.metrics
    assert any("mine changed the sound" in note and "filtered" in note for note in wrong.notes)


@pytest.mark.parametrize("function", [abs, lambda x: x * (abs(x) > abs(x[:, ::-1]))])
def test_a_function_that_is_not_linear_gives_no_score(made, function):
    result = flowing(lambda s: s.filtered(function)).run(made.mix, made.rate, made.images)
    assert not result.metrics and any("must be linear" in note for note in result.notes)


def test_a_long_file_is_not_scored_either(made):
    pipeline = flowing(unmasked).pipeline
    job = prepare(
        pipeline, as_recording(np.tile(made.mix, (12, 1)), made.rate, np.tile(made.images, (12, 1)))
    )
    trace = run_long(job, lambda block: None)[1].trace
    assert not any(isinstance(value, fb.Scores) for value in trace.values.values())
    assert any("mine changed the sound" in note for note in trace.notes)


def test_a_study_says_why_it_has_no_score(made):
    pipeline = flowing(unmasked).pipeline
    recording = as_recording(made.mix, made.rate, made.images)
    variant = SimpleNamespace(steps=["input", *pipeline.steps])
    with pytest.raises(fb.FlowbssError, match="Nothing is scored: mine changed the sound"):
        _Shared(capture(recording), Counter()).run(variant, pipeline, None)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda s: s, "mine: its `plan` gives no size `outputs`"),
        (lambda s: None, "mine: its `plan` returns NoneType"),
        (lambda s: s.but(outputs=s.talkers), "mine: a shape has no size called talkers"),
        (lambda s: ready(s).without("complete"), "mine: it covers every bin"),
        (lambda s: ready(s).without("scaled"), 'If mine sees to that itself, add `.given."scaled"'),
        (lambda s: ready(s).without("aligned").given("alligned"), 'It has "alligned"'),
    ],
)
def test_a_faulty_plan_is_named(shape, message):
    with pytest.raises(fb.FlowbssError, match=message):
        learning(shape=shape).validate()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda s: s.data, "mine: it returned ndarray"),
        (lambda s: fb.Matrices(s.grid, np.ones((2, 2, 65)), (0, 0)), "mine: its matrices are"),
        (lambda s: fb.Masks.of(s, abs(s.data).T), "mine: its masks are"),
    ],
)
def test_a_faulty_value_is_named(made, value, message):
    with pytest.raises(fb.FlowbssError, match=message):
        learning(value).run(made.mix, made.rate)


def test_a_run_notes_a_value_that_is_not_as_planned(made):
    result = learning(shape=lambda s: ready(s).but(outputs=3)).run(made.mix, made.rate)
    assert any(note.startswith("mine: its `plan` says outputs = 3, but it gave 2") for note in result.notes)


def spoiling(spectra):
    spectra.data[0] += 1
    return identity(spectra)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda: flowing(unmasked), "not the talkers' images"),
        (lambda: flowing(lambda s: s.filtered(lambda x: x.cumsum(axis=2))), "how the input is cut"),
        (lambda: learning(spoiling), "changed its input `spectra`"),
        (lambda: learning(lambda s: fb.Matrices.of(s, np.random.default_rng().random((65, 2, 2)))), "Seed"),
        (lambda: learning(lambda s: fb.Matrices.of(s, np.full((65, 2, 2), np.nan))), "not finite"),
        (lambda: learning(shape=lambda s: ready(s).but(outputs=3)), "outputs = 3"),
    ],
)
def test_check_finds_each_breach(graph, message):
    with pytest.raises(fb.FlowbssError, match=f"mine: .*{message}"):
        graph().check()


def test_masks_from_an_array_or_a_function(made):
    def louder(x):
        return 1.0 * (abs(x) >= abs(x[:, ::-1]))

    for value in (lambda s: fb.Masks.of(s, louder), lambda s: fb.Masks.of(s, louder(s.data))):
        result = learning(value).run(made.mix, made.rate)
        x = result["stft"].data
        np.testing.assert_allclose(result["apply"].data, louder(x) * x[:, :1])
        np.testing.assert_array_equal(result["mine"].on(result["stft"]), louder(x))


MASKING = """import numpy as np
import flowbss as fb

class Mine(fb.Node):
    type = "mine"
    def run(self, spectra: fb.Spectra) -> fb.Masks:
        masks = 0.5 * spectra.data.real
        return fb.Masks.of(spectra, %s)
    def plan(self, spectra):
        return fb.Masks.planned(spectra, 2).given("aligned", "scaled")
    def cost(self):
        return fb.Ops()
"""


def masking(folder, masks):
    (folder / "mine.py").write_text(MASKING % masks, encoding="utf-8")
    (folder / "mine.yaml").write_text(GRAPH % APPLIED, encoding="utf-8")
    fb.load_nodes(folder / "mine.py")
    return fb.load(folder / "mine.yaml")


def test_the_audit_counts_a_users_node_line_by_line(tmp_path):
    finding = masking(tmp_path, "masks + 1").audit(["mine"])[-1]
    points = finding.sizes["bins"] * finding.sizes["channels"] * finding.sizes["frames"]
    assert not finding.holds and finding.counted == {"mul": points, "add": points, "other": 0, "div": 0}
    assert {line[:2]: (each["mul"], each["add"]) for line, each in finding.lines.items()} == {
        "7:": (points, 0),
        "8:": (0, points),
    }


def test_the_audit_names_the_line_that_it_cannot_count(tmp_path):
    with pytest.raises(fb.FlowbssError, match="in line 8, it calls cbrt"):
        masking(tmp_path, "np.cbrt(masks)").audit(["mine"])


def test_an_error_in_a_users_file_is_laid_at_its_line(made, tmp_path):
    with pytest.raises(ValueError, match="broadcast") as raised:
        masking(tmp_path, "masks + masks.T[:3]").run(made.mix, made.rate)
    assert registry.blame(raised.value).startswith(f"{tmp_path / 'mine.py'}:8: ValueError")
    assert not registry.blame(ValueError())


def test_a_graph_with_no_microphones_has_one_for_each_talker():
    assert fb.load("auxiva", {"input.sources": 3}).pipeline.microphones == 3


def test_a_random_start_is_free():
    def start():
        return 2 * np.random.default_rng(0).uniform(0.1, 1, 5) + np.random.rand(5)

    assert count(start) == {"mul": 5, "add": 5, "other": 0, "div": 0}


def test_the_guides_method_separates(made, tmp_path):
    page = (DOCS / "writing-a-node.md").read_text(encoding="utf-8")
    code, graph = (re.search(rf"(# iva\.{end}\n.*?)```", page, re.DOTALL)[1] for end in ("py", "yaml"))
    (tmp_path / "iva.py").write_text(code, encoding="utf-8")
    fb.load_nodes(tmp_path / "iva.py")
    assert fb.parse(graph).run(made.mix, made.rate, made.images)["metrics"].summary()["sir"]["gain"] > 8


def test_the_reference_of_kinds_is_current():
    written = (DOCS / "kinds.md").read_text(encoding="utf-8")
    assert written == fb.explain("kinds"), "Run: flowbss explain kinds > docs/kinds.md"
    assert "(bin, microphone, output)" in fb.explain("demixing")
