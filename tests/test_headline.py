"""The script behind the README's table works, and the pages give the same figures."""

import importlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from mir_eval.separation import bss_eval_sources

from flowbss.scenes.speech import VOICES

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def headline():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "tests/benchmarks")
        return importlib.import_module("headline")


@pytest.fixture(scope="module")
def tiny(headline):
    grid = headline.grid(headline.peers.ssspy_fdica, 5, (2, 64))  # 2 ms is far shorter than the echoes
    return replace(headline.SETS[2], seconds=3, scenes=[(2, 0.15)], grids=[grid])


def tables(text):
    """Each table's rows, as dictionaries by heading."""
    for block in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heads, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines())
        yield [dict(zip(heads, row, strict=True)) for row in rows]


def summary(full):
    """The short table that follows from a full one."""
    starts = [index for index, row in enumerate(full) if row["Scenes"]]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        own, *others = full[start:end]
        best = max(others, key=lambda row: float(row["SDR gain"]))
        gains = {"`separate`": f"{own['SDR gain']} dB", "Best peer": f"{best['SDR gain']} dB"}
        gains["Count right"] = re.search(r"\d+ of \d+", own["Setting"])[0]
        yield {"Scenes": own["Scenes"], **gains, "Which": best["Method"]}


def test_the_readme_agrees_with_the_results_and_they_with_the_script(headline):
    readme, results = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/results.md"))
    (short,) = (table for table in tables(readme) if "Best peer" in table[0])
    assert short == list(summary(next(tables(results))))
    assert [row["Scenes"] for row in short] == [kind.title for kind in headline.SETS]
    assert headline.grid_table(headline.SETS) in results
    assert f"seed {headline.SEED}" in results


@pytest.mark.filterwarnings("ignore:mir_eval")
def test_the_command_gives_a_peer_its_best_setting_and_true_gain(headline, tiny, tmp_path, capsys):
    headline.main([str(VOICES), "--plot", str(tmp_path / "plot.svg")], [tiny])
    short, full, _ = tables(capsys.readouterr().out)
    assert short == list(summary(full))
    assert float(full[0]["SDR gain"]) > 5
    assert full[1]["Setting"] == "root Hann, 64 ms"
    assert "ssspy FDICA" in (tmp_path / "plot.svg").read_text(encoding="utf-8")

    ((mix, rate, images),) = headline.build(tiny, headline.readers(VOICES), (headline.SEED, 0))
    outputs = tiny.grids[0][1](mix, rate, 2)[0].T, mix[:, [0, 0]].T
    after, before = (bss_eval_sources(images[:, :, 0], each)[0].mean() for each in outputs)
    assert float(full[1]["SDR gain"]) == pytest.approx(after - before, abs=0.06)


@pytest.mark.parametrize(
    "layout", ["dev-clean/{reader}/{chapter}/{reader}-{chapter}-0000.flac", "f_{reader}-{chapter}-0000.flac"]
)
def test_each_talker_is_one_reader_whose_utterances_fill_the_scene(headline, tiny, layout, tmp_path):
    for reader in (1, 2, 3):
        for chapter in range(5):
            path = tmp_path / "speech" / layout.format(reader=reader, chapter=chapter)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".trans.txt").touch()
            soundfile.write(path, np.full(8000, reader / 8), 8000)
    voices = headline.readers(tmp_path / "speech")
    scene = headline.draw(replace(tiny, scenes=[(3, 0)]), 0, voices, (0,), tmp_path)
    said = sorted((8 * soundfile.read(path)[0]).tolist() for path in scene.voices())
    assert said == [[reader] * 3 * 8000 for reader in (1, 2, 3)]


def test_a_meeting_overlaps_as_real_ones_do(headline):
    assert headline.overlap([(0, 0, 4), (1, 3, 6), (0, 8, 12)]) == pytest.approx(0.1, abs=0.002)
    for seed in range(5):
        speaking = np.zeros((4, 30_000), bool)
        for talker, turns in enumerate(headline.meeting(np.random.default_rng(seed), 4, 30, 0.1, 0.3)):
            for start, end in turns:
                speaking[talker, round(1000 * start) : round(1000 * end)] = True
        assert 0.098 < (speaking.sum(0) > 1).sum() / speaking.any(0).sum() < 0.302
        assert speaking.sum(1).min() >= 1990


def test_too_few_readers_are_refused(headline, tmp_path, capsys):
    with pytest.raises(SystemExit):
        headline.main([str(tmp_path)])
    assert "12 readers are needed" in capsys.readouterr().err
