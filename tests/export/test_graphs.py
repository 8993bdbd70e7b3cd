"""Bundled graphs as C: the same talkers as Python's, node by node, and safe on any input."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

import flowbss as fb
from flowbss.export import translate
from support.conversations import gain_between, heard, speech, streamed
from support.exported import SANITIZED, built, node_errors

RATE = 8000
SMALL = {"stream.set": {"stft.size": "64ms", "selector.bins": 32}, "stream.window": 1.5}


@cache
def talk():
    return heard(speech(6.144, RATE, 1), RATE, (-40, 35))


def gain(talkers, mics, mix, images):
    orders = (talkers, mics), (talkers[:, ::-1], mics[::-1])
    return max(gain_between(y, mix, images, 3 * RATE, None, at) for y, at in orders)


@pytest.mark.parametrize(("name", "settings"), [("mobile", {}), ("mobile-plus", SMALL)])
@pytest.mark.slow
def test_each_node_matches_on_the_inputs_it_had_in_c(name, settings, tmp_path):
    graph = fb.load(name, settings)
    errors = node_errors(graph, talk()[0], tmp_path)
    assert {key.partition(".")[0] for key in errors} >= {
        "stft",
        "gate",
        "store",
        "ica",
        "filler",
        "tracker",
        "istft",
    }
    errors.pop("ica.convergence")  # with signs, the last steps are a rattle that depends on the last bit
    errors.pop("speaking.azimuth", None)  # NaN on both sides, without a geometry
    for key, each in errors.items():
        assert np.median(each) < (0.05 if key.startswith("ica") else 0.002), key


@pytest.mark.parametrize(("name", "compiler"), [("mobile-live", "gcc"), ("mobile-instant", "clang")])
@pytest.mark.slow
def test_it_separates_as_python_does_and_survives_any_input(name, compiler, tmp_path):
    graph, (mix, images), rng = fb.load(name), talk(), np.random.default_rng(0)
    program = translate(graph.pipeline)
    run = built(program, tmp_path, SANITIZED if compiler == "gcc" else "-O1", compiler)
    (ours, mics), theirs = streamed(graph, mix, RATE), run(mix)[0]
    python, c = (gain(y, mics, mix, images) for y in (ours, theirs))
    assert python > 8 and abs(c - python) < 0.5 and theirs.shape == ours.shape
    assert 1 <= graph.cost("cortex-m7", stream=True).peak_bytes / program.state_bytes <= 1.15

    second = mix[: 2 * RATE]
    bad = [
        0 * second,
        np.nan * second,
        np.sign(rng.standard_normal(second.shape)),
        1e30 * second,
        1e-25 * second,
    ]
    after = run(np.concatenate([*bad, second[:, [0, 0]], mix, mix[:-77]]))[0]
    assert np.isfinite(after).all() and len(after) == 12 * RATE + 2 * len(mix) - 77
    assert gain(after[77 - len(mix) :], mics, mix[:-77], images[:, :-77]) > 6


@pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")
def test_the_folder_builds_and_checks_itself_and_keeps_what_is_not_its_own(tmp_path):
    text = "*/ #error ??/\\\n#error @code@ /* \\"
    graph = fb.load("mobile-live", {"description": text, "stream.set.selector.bins": 16})
    graph.export(tmp_path)
    example = (tmp_path / "README.md").read_text("utf-8").split("```c")[1].split("```")[0]
    (tmp_path / "example.c").write_text(example, "utf-8")
    done = subprocess.run(
        ["make", "CFLAGS=-O0 -Werror", "test", "example.o"], cwd=tmp_path, capture_output=True
    )
    assert done.stdout.count(b"Passed") == 4 and not done.returncode, done
    wrong = subprocess.run("./check expected.f32 < input.f32", shell=True, cwd=tmp_path, capture_output=True)
    assert wrong.returncode and b"FAILED" in wrong.stdout
    with pytest.raises(fb.FlowbssError, match="already holds results"):
        graph.export(tmp_path)
