import re
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np
import pytest

import flowbss as fb
from flowbss.graph.pipeline import Wire
from flowbss.views import web
from flowbss.views.pictures import pictures
from flowbss.views.pictures.choice import FAILED, GENERIC
from support.mixtures import scene


@cache
def run(graph, name="mobile"):
    made = scene(name, seconds=4)
    result = fb.load(graph).run(made.mix, made.rate, made.images)
    return result.job.pipeline, result._view.values  # with those of the nodes that run only on demand


def check_all(pipeline, values):
    for id in {wire.node for wire in values}:
        drawn = pictures(pipeline, values, id)
        assert drawn, id
        for caption, figure in drawn:
            check(pipeline, id, caption, figure)
            assert len(web.image(figure, caption)) < 80_000 * 4 / 3, id


def shows_data(axes):
    """An image of more than one colour, any finite line, area or bar, or words that say why there is none."""
    if axes.texts:
        return True
    if axes.images:
        return any(np.ptp(image.to_rgba(image.get_array()), axis=(0, 1)).any() for image in axes.images)
    return (
        any(np.isfinite(line.get_xydata()).all(axis=1).any() for line in axes.lines)
        or any(each.get_paths() for each in axes.collections)
        or any(bar.get_window_extent().size.all() for bar in axes.patches)
    )


def before(pipeline, id):
    """The types of this node and of all that it depends on."""
    if id not in pipeline.steps:
        return set()
    step = pipeline.steps[id]
    return {step.node.type}.union(*(before(pipeline, wire.node) for wire in step.wires.values()))


def check(pipeline, id, caption, figure):
    assert not caption.startswith((FAILED, GENERIC)), (id, caption)
    assert any(shows_data(axes) for axes in figure.axes if axes.get_xlabel() or axes.get_title()), id
    if re.search("well separated|after separation", caption):
        assert before(pipeline, id) & {"apply", "convolver", "turnwise.live", "echo.sides"}, (id, caption)
    if "ICA" in caption:
        assert any(each.rpartition(".")[2] == "ica" for each in pipeline.steps), (id, caption)


def curves(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def small_run(name):
    graph = fb.load(name)
    if name.startswith("dhma"):
        noise = np.random.default_rng(0).laplace(size=(20000, 60)) / 20
        result = graph.set({"ica.iterations": 2, "subspace.order": 12}).run(noise, 40000)
        return result.job.pipeline, result.trace.values
    return run(name, "circle" if name.startswith("array") else "mobile")


@pytest.mark.slow
def test_every_node_of_every_bundled_graph_has_a_picture_with_a_true_caption():
    """A type of node is drawn once for each set of kinds that it takes and gives, and not painted."""
    names = sorted(
        file.name[:-5] for file in files("flowbss_graphs").iterdir() if file.name.endswith(".yaml")
    )
    seen = set()
    names.remove("outputs")  # it separates nothing, and `separate` has its like
    for name in names:
        pipeline, values = small_run(name)
        for id, step in pipeline.steps.items():
            case = (
                step.node.type,
                *(type(values.get(wire)) for wire in (*step.wires.values(), *step.outputs)),
            )
            if case in seen or (step.node.needs_images and name.startswith("dhma")):
                continue
            seen.add(case)
            drawn = pictures(pipeline, values, id)
            assert drawn, (name, id)
            for caption, figure in drawn:
                check(pipeline, id, caption, figure)
    assert {"channels", "turnwise", "wiener", "permuter.hierarchical"} < {case[0] for case in seen}


def test_the_wiener_filters_picture_is_its_gain_at_equal_powers():
    pipeline, values = run("babble", "mobile")
    r = values[pipeline.steps["talkers"].outputs[0]].covariances
    expected = abs((r @ np.linalg.pinv(r.sum(axis=1))[:, None])[:, :, 0, 0]).T
    ((_, figure),) = pictures(pipeline, values, "wiener")
    drawn = np.array([line.get_ydata() for line in figure.axes[0].lines])
    np.testing.assert_allclose(drawn[:, 1:-1], expected[:, 1:-1], atol=0.01)


def test_a_black_spectrogram_says_why():
    pipeline, values = run("mobile")
    sound = values[pipeline.output]
    for gains, words in (([1, 0], [0, 1]), ([0, 0], [1, 1])):
        muted = replace(sound, data=sound.data * np.array(gains)[:, None])
        ((_, figure),) = pictures(pipeline, values | {pipeline.output: muted}, "istft")
        assert [len(axes.texts) for axes in figure.axes[:2]] == words


def test_sixty_microphones_and_their_coherence():
    noise = np.random.default_rng(0).laplace(size=(40000, 60)) / 20
    settings = {
        "ica.iterations": 3,
        "subspace.limit": 12,
        "all": {"type": "covariance", "in": {"spectra": "excerpt"}},
        "coherence": {"type": "coherence", "in": {"covariance": "all"}},
    }
    result = fb.load("dhma").set(settings).run(noise, 40000)
    pipeline, values = result.job.pipeline, result.trace.values
    check_all(pipeline, values)
    ((_, figure),) = pictures(pipeline, values, "selector")
    drawn, coherence = curves(figure)["On one face"], values[Wire("coherence", "coherence")]
    np.testing.assert_allclose(drawn.get_ydata(), coherence.measured[1, coherence.grid.usable], rtol=1e-3)


def test_one_talker_at_48_khz():
    made = scene(seconds=3, sample_rate=48000)
    result = fb.load("mobile-plus").set({"input.sources": 1}).run(made.images[0], made.rate)
    check_all(result.job.pipeline, result.trace.values)


def test_the_selector_shows_the_determinant_and_its_bins():
    pipeline, values = run("mobile")
    ((_, figure),) = pictures(pipeline, values, "selector")
    r = values[Wire("covariance", "covariance")].matrices[1:-1]
    determinant = (r[:, 0, 0] * r[:, 1, 1]).real - abs(r[:, 0, 1]) ** 2
    np.testing.assert_allclose(
        curves(figure)["Determinant"].get_ydata(), 5 * np.log10(determinant), atol=1e-3
    )
    chosen = values[Wire("selector", "selection")].grid.hertz
    np.testing.assert_allclose(1000 * curves(figure)["Chosen"].get_xdata(), chosen)


def test_the_permuter_shows_the_bins_that_it_swapped():
    pipeline, values = run("mobile")
    before = values[Wire("ica", "demixing")]
    order = np.tile([0, 1], (len(before.valid), 1))
    order[[3, 10, 11]] = [1, 0]
    caption, figure = pictures(
        pipeline, values | {Wire("permuter", "demixing"): before.take(order)}, "permuter"
    )[0]
    assert "3 of the 64" in caption
    np.testing.assert_allclose(1000 * figure.axes[0].lines[1].get_xdata(), before.grid.hertz[[3, 10, 11]])


def test_the_excerpt_counts_its_frames():
    pipeline, values = run("mobile")
    kept, frames = (values[Wire(id, "spectra")].data.shape[2] for id in ("excerpt", "stft"))
    assert kept < frames and f"{kept} of {frames}." in pictures(pipeline, values, "excerpt")[0][0]


def test_a_node_that_did_not_run_has_none():
    pipeline, values = run("mobile")
    assert (
        pictures(pipeline, {wire: value for wire, value in values.items() if wire.node != "ica"}, "ica") == []
    )
    assert pictures(pipeline, values, "nobody") == []


@dataclass(frozen=True, eq=False)
class Bare(fb.Signal):
    numbers: np.ndarray


class Drawn(Bare):
    def picture(self, figure):
        return f"{len(self.numbers)} numbers"


class Broken(Bare):
    def picture(self, figure):
        figure.subplots().set_title("$\\nosuchsymbol$")
        return "Never shown."


@pytest.mark.parametrize(
    "value, start",
    [
        (Bare(np.ones(3)), GENERIC),
        (Bare(np.ones((3, 4, 5), complex)), GENERIC),
        (Drawn(np.ones(3)), "3 numbers"),
        (Broken(np.ones(3)), FAILED),
    ],
)
def test_a_kind_of_the_users(value, start):
    pipeline, values = run("mobile")
    ((caption, figure),) = pictures(
        pipeline, values | {Wire("covariance", "covariance"): value}, "covariance"
    )
    assert caption.startswith(start) and "data:image/webp" in web.image(figure, caption)


@pytest.mark.parametrize("draws", [True, False])
def test_a_nodes_own_picture_comes_first_unless_it_declines(draws):
    pipeline, values = run("mobile")
    step = pipeline.steps["selector"]

    class Mine(type(step.node)):
        def picture(self, figure, covariance, out):
            return f"{len(out.grid.bins)} from {len(covariance.grid.bins)}" if draws else None

    mine = replace(pipeline, steps=pipeline.steps | {"selector": replace(step, node=Mine())})
    ((caption, _),) = pictures(mine, values, "selector")
    assert caption == "64 from 513" if draws else "determinant" in caption
