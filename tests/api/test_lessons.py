"""The lessons are built once, in a single test, and then read and worked through as a student would."""

import html
import json
import re
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
from mir_eval.separation import bss_eval_sources
from scipy.signal import correlate, stft
from typer.testing import CliRunner

import flowbss
from flowbss import FlowbssError
from flowbss.api.lessons import lessons
from flowbss.cli import app, inspecting
from flowbss.cores import one_core
from flowbss.export import translate
from flowbss.views import sounds, web

# Each page's runs from the worst SDR to the best, and the least step between them that its prose needs, in dB.
ORDER = {
    "1-mixing": (["Mixture", "2 ms frames", "32 ms frames", "128 ms frames"], 1),
    "2-ica": (["Mixture", "10 steps", "30 steps", "200 steps"], 1),
    "3-permutation": (["No permuter", "By direction", "Oracle"], 0),
    "4-scaling": (["No scaler", "Projection back"], 6),
    "5-determinant": (["Trace", "Determinant"], 0.5),
    "6-mask": (["Null beamformer", "Wiener mask"], 3),
    "7-array": (["16 dimensions", "6 dimensions", "6, in every bin"], 0.5),
    "8-cost": (["16 bins", "64 bins", "511 bins"], -0.3),
    "9-chip": (["Mixture", "Live, 128 ms"], 10),
    "10-conversation": (["Mixture", "Two seats", "Every seat"], 5),
    "11-speakerphone": (["Mixture", "Canceller alone", "Whole graph"], 0.5),
}
# What each answer says of its SDR: a run of the page, and the range of the difference from it.
ANSWERS = {
    "1-mixing": ("128 ms frames", -20, -2),
    "2-ica": ("200 steps", 0, 1.5),
    "3-permutation": ("By direction", -1, 1.5),
    "4-scaling": ("Projection back", -0.5, 0.5),
    "5-determinant": ("Determinant", -0.3, 1),
    "6-mask": ("Wiener mask", -1, 1),
    "7-array": ("6, in every bin", -6, -1),
    "8-cost": ("64 bins", -10, 0),
    "9-chip": ("Live, 128 ms", -1, 0.05),
    "10-conversation": ("Every seat", -15, -2),
    "11-speakerphone": ("Whole graph", -20, -2),
}


def element(page, id):
    return html.unescape(re.search(rf'id="{id}"[^>]*>(.*?)</', page, re.DOTALL)[1])


def tables(page):
    return [
        {
            row[0]: row[1:]
            for line in body.split("<tr>")
            if (row := [html.unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", line)])
        }
        for body in re.findall(r"<tbody>(.*?)</tbody>", page, re.DOTALL)
    ]


def command(line):
    program, *words = line.split()
    outcome = CliRunner().invoke(app, words, catch_exceptions=False)
    assert (program, outcome.exit_code) == ("flowbss", 0), outcome.output
    return outcome.output


def prose(page):
    words = re.sub(r"<(style|script|pre)\b.*?</\1>|<[^>]*>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(words).split())


def said(page, sentence):
    """The numbers that stand in the page where the sentence has a #."""
    found = re.search(re.escape(sentence).replace(r"\#", r"(-?\d+(?:\.\d+)?)"), prose(page))
    assert found, sentence
    return [float(number) for number in found.groups()]


def record(number):
    return json.loads(Path(f"try-{number}/run.json").read_text())


def sound(path):
    return soundfile.read(path)[0]


def talkers(scene, count=2):
    return np.array([sound(f"{scene}/image_{number + 1}.wav") for number in range(count)])


def level(line, low, high):
    x, y = line.get_data()
    return y[(low < x) & (x < high)].mean()


def check_links(pages):
    names = [f"{name}.html" for name in ORDER]
    assert set(pages) == {*names, "index.html"}
    for name, page in pages.items():
        assert len(page.encode()) < 3e6 and "synthetic" in page and page.count("<audio") >= 3
        assert not re.search(r"\\|[_^]\{", prose(page)), f"{name} shows LaTeX"
        targets = set(re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page))
        assert targets == set(names) if name == "index.html" else "index.html" in targets <= set(pages)
    for first, second in pairwise(names):
        assert f'rel="next" href="{second}"' in pages[first]
        assert f'rel="prev" href="{first}"' in pages[second]


def check_sounds(page, heard):
    """Each run's player holds talker 1, at that talker's level, under the score of its row."""
    scene = re.search(r"talkers of (scene[-\w]+)", page)[1]
    images = np.array([sound(path)[:, 0] for path in sorted(Path(scene).glob("image_*.wav"))])
    images = images.sum(axis=0, keepdims=True) if "against the sum" in page else images
    for label, row in list(tables(page)[0].items())[1:]:
        played = heard[f"{label}: SDR {row[0]} dB"]
        assert f"<b>{label}: SDR {row[0]} dB</b>" in page
        assert np.std(played) == pytest.approx(np.std(images[0]), rel=1e-3)
        likeness = [abs(correlate(image, played)).max() for image in images]
        assert float(row[0]) < 3 or np.argmax(likeness) == 0, label


def streamed_sdr(number):
    """By mir_eval, after the first 3 s."""
    outputs = np.array([sound(f"try-{number}/source_{n}.wav")[24000:] for n in (1, 2)])
    images, mics = talkers("scene-phone")[:, 24000:], record(number)["reference_mics"]
    truths = [images[:, :, mic] for mic in mics]
    own = [truth[abs(truth @ output).argmax()] for truth, output in zip(truths, outputs, strict=True)]
    return np.mean([bss_eval_sources(*pair)[0] for pair in zip(own, outputs, strict=True)])


def check_exercise(name, page):
    assert page.count("<math") == page.count('<div class="equation">') > 0
    sdr = {label: float(row[0]) for label, row in tables(page)[0].items()}
    order, step = ORDER[name]
    assert all(sdr[better] - sdr[worse] >= step for worse, better in pairwise(order)), (name, sdr)

    graph, answer, number = Path(f"{name}.yaml"), element(page, "answer"), name.partition("-")[0]
    assert element(page, "studio") == f"flowbss studio --lesson {number}"
    lines = zip(graph.read_text().splitlines(), answer.splitlines(), strict=True)
    assert sum(old != new for old, new in lines) == 1
    commands = {line.split()[1]: line for line in element(page, "commands").splitlines()}
    if "export" in commands:  # the page shows the C of the graph as it was
        command(commands.pop("export"))
    assert "cost" not in commands or "Does not fit" in command(commands["cost"])
    graph.write_text(answer)
    for verb, line in commands.items():
        output = command(line)
        assert verb != "cost" or "\nFits " in output
    measured = streamed_sdr(number) if "stream" in commands else record(number)["metrics"]["sdr"]["mean"]
    assert measured == pytest.approx(float(element(page, "sdr").split()[0]), abs=0.06), name
    run, low, high = ANSWERS[name]
    assert low < measured - sdr[run] < high, name


def check_mixing(page, response):
    bins = np.fft.rfft(np.random.default_rng(0).normal(size=1024))
    assert said(page, "A frame of # samples gives # bins") == [1024, len(bins)]
    assert said(page, "becomes # easy ones") == [np.count_nonzero(bins.imag)]
    milliseconds, decibels = response.axes[1].collections[0].get_paths()[0].vertices.T
    echoes = milliseconds[decibels > -60]
    assert milliseconds[decibels.argmax()] == pytest.approx(1000 / 343, abs=0.3)  # from 1 m
    assert (echoes < 32).mean() < 0.5 < (echoes < 128).mean()
    few, many = said(page, "only # frames to learn from, where there were #")
    assert many / few == pytest.approx(8, rel=0.1)
    power = (talkers("scene-phone")[:, : 5 * 8192, 0].reshape(2, 5, -1) ** 2).mean(axis=2)
    assert (power > 0.1 * power.mean()).all(), "both speak in every long frame"


def check_ica(page, one_bin, steps):
    before, after = (np.vstack([marks.get_offsets() for marks in axes.collections]) for axes in one_bin.axes)
    assert np.corrcoef(before.T)[0, 1] > 0.95 and np.corrcoef(after.T)[0, 1] < 0.2
    assert said(page, "It holds # frames") == [len(before)]
    *_, median = lines = [line.get_ydata() for line in steps.axes[0].lines]
    assert "every line runs to the end" in prose(page) and "a line ends" not in prose(page)
    assert all(len(line) == 200 and np.isfinite(line).all() for line in lines)
    assert median[0] - median[50] > 15 and abs(median[50] - median[-1]) < 3
    # Even the matrices that are fitted to the truth leave as much.
    x, truth = (
        stft(each.T, nperseg=1024)[2] for each in (sound("scene-phone/mix.wav"), talkers("scene-phone")[0])
    )
    left = sum(np.linalg.lstsq(x[:, k].T, truth[0, k])[1].sum() for k in range(513))
    assert 10 * np.log10((abs(truth[0]) ** 2).sum() / left) < said(page, "The SDR is # dB")[0] + 1


def check_permutation(page, owners):
    shares = [axes.collections[0].get_offsets()[:, 1] for axes in owners.axes]
    unsolved, solved, oracle = (min((share < 0.5).sum(), (share >= 0.5).sum()) for share in shares)
    assert said(page, "leads in # of the # bins") == [unsolved, 511] == [unsolved, len(shares[0])]
    assert said(page, "direction leaves #. Even the oracle leaves #") == [solved, oracle]
    assert unsolved > 150 and 30 > solved >= oracle > 0
    assert said(page, "finds only # dB")[0] < 1.5


def check_scaling(page, spectra):
    alone, unscaled, scaled = (level(line, 0.1, 1) - level(line, 2.5, 3.5) for line in spectra.axes[0].lines)
    assert alone > 15 and abs(scaled - alone) < 2 and abs(unscaled) < alone / 2
    assert float(tables(page)[0]["No scaler"][1]) > 10
    microphone = sound("scene-phone/mix.wav")[:, 0]
    total = sound("try-4/source_1.wav") + sound("try-4/source_2.wav")
    assert np.std(total - microphone) < 0.02 * np.std(microphone)


def check_determinant(page, criteria):
    middles = []
    for curve, marks in (axes.lines for axes in criteria.axes):
        assert sorted(marks.get_ydata()) == sorted(curve.get_ydata())[-16:]
        middles.append(1000 * np.median(marks.get_xdata()))
    assert said(page, "choice is # Hz, and that of the determinant's is # Hz") == pytest.approx(
        middles, abs=0.5
    )
    uniform, trace, determinant = map(float, tables(page)[1]["Mean"])
    assert uniform < determinant < uniform + 1.5 and abs(determinant - trace) < 0.5


def check_mask(page, spectra, gains):
    alone, beam, mask = spectra.axes[0].lines
    for band, error in (((0.1, 0.2), -1), ((2.5, 3.5), 1)):
        assert error * (level(beam, *band) - level(alone, *band)) > 5
        assert abs(level(mask, *band) - level(alone, *band)) < 3
    assert said(page, "talkers at #° and #°") == pytest.approx([-45, 45], abs=10)
    first, second = (axes.images[0].get_array().mean(axis=0) for axes in gains.axes[:2])
    sides = [len(first) // 4, -len(first) // 4]
    assert np.diff(first[sides]) * np.diff(second[sides]) < -(15**2)
    assert min(said(page, "the SIRs are # dB and # dB")) > 10


def check_array(page, eigenvalues, coherence):
    shares = 10 ** (eigenvalues.axes[0].lines[0].get_ydata() / 10)
    assert said(page, "dimensions hold #%")[0] == pytest.approx(100 - 100 * shares[6:].sum(), abs=0.5)
    across, _, on_one, _ = coherence.axes[0].lines
    assert level(across, 0, 0.5) > 0.8 > 0.6 > level(across, 1.5, 3) and level(on_one, 1.5, 3) > 0.8 > level(
        on_one, 6, 8
    )
    price, short = said(page, "and loses # dB")[0], said(page, "still # dB short of every bin")[0]
    assert price > short > 0 and said(page, "Reversing gains # dB") == pytest.approx([price - short])
    reversed_bins, bins = said(page, "with # bins where there were #")
    assert reversed_bins < bins and said(page, "ICA in # bins, not all #") == [bins, 511]
    blind, lost, low = said(page, "only # dB, because it loses a talker in # of the # low bins")
    assert blind < float(tables(page)[0]["6, in every bin"][0]) - price / 2 and lost > low / 2


def check_cost(page, shares):
    drawn = [bar.get_width() for bar in shares.axes[0].containers[0]]
    full, few = said(
        page, "all 511 bins that have a phase, of the STFT's 513, ICA is #% of the work. In 16 bins it is #%"
    )
    assert [full, few] == pytest.approx(drawn[::2], abs=0.06) and full > 90 > 60 > few
    verdicts = tables(page)[1].values()
    assert [row[-1] for row in verdicts] == ["no", "yes", "yes"]
    memory = [float(row[1].removesuffix(" kB")) for row in verdicts]
    assert min(memory) > max(0.9 * max(memory), *said(page, "has # kB of fast"))


def check_chip(page, learning, memory):
    delays, loads, sizes, fits = zip(*tables(page)[1].values(), strict=True)
    graph = flowbss.load("9-chip.yaml")
    assert delays == ("32 ms", "128 ms", "512 ms") and record(9)["delay_samples"] == 0.128 * 8000
    assert loads == tuple(sorted(loads, reverse=True)) and fits == ("no", "yes", "no")
    stored, rest = (np.array([bar.get_width() for bar in bars]) for bars in memory.axes[0].containers)
    assert [f"{size:.0f} kB" for size in stored + rest] == list(sizes)
    assert list(stored + rest < memory.axes[0].lines[0].get_xdata()[0]) == [False, True, False]
    assert stored[:-1] / stored[1:] == pytest.approx(4, rel=0.05) and rest[2] > 2.5 * rest[1]
    blocks = learning.axes[0].patches[-1].get_data().values
    assert abs(blocks[0]) < 1 and blocks[6:].min() > 6
    added = {"gate", "store", "tracker", "onsets", "second", "speaking", "handover"}
    assert added == set(graph.streamed().nodes) - set(graph.nodes)
    answer, start, short = (
        graph.set(change).cost(stream=True)
        for change in ({}, {"ica.iterations": 10}, {"ica.iterations": 10, "stft.size": "32ms"})
    )
    assert start.hotspot == "ica" and max(start.device, key=lambda node: node.values.value).id == "store"
    assert short.loads["ica"] == pytest.approx(4 * start.loads["ica"], rel=0.1)
    assert (answer.peak_bytes, answer.delay.value) == pytest.approx((start.peak_bytes, 0.128), rel=0.005)
    assert graph.cost().profile.emulate, "measure can take the file as it is"
    c, python = element(page, "c"), element(page, "python")
    assert c in Path("try-9-c/separator.c").read_text()
    assert python in Path(sys.modules[type(graph.nodes["filler"]).__module__].__file__).read_text()
    assert all(
        re.search(rf"\b{name}\b", code) for name in ("first", "second", "p1", "p2") for code in (c, python)
    )
    assert (python.count("for "), c.count("for ")) == (2, 1)
    assert f"k < {said(page, 'a plain #,')[0]:.0f};" in c
    struct, needed = said(page, "one struct of # kB")[0], said(page, "of the # kB that the graph needs")[0]
    assert 0.87 * needed < struct < needed


def check_conversation(page, ripples, likeness, timelines):
    spoken = np.zeros((3, 20_000), bool)
    for fields in map(str.split, Path("scene-table/truth.rttm").read_text().splitlines()):
        start, length = (round(1000 * float(field)) for field in fields[3:5])
        spoken[int(fields[7]) - 1, start : start + length] = True
    solo = 100 * (spoken.sum(axis=0) == 1).sum() / spoken.any(axis=0).sum()
    assert said(page, "Here, #% of the time") == pytest.approx([solo], abs=0.1) and solo > 75
    assert said(page, "the graph finds #.") == said(page, "That gives #.") == [3]
    assert sound("scene-table/mix.wav").shape[1] == 2
    fits = [np.polynomial.Polynomial.fit(*line.get_data(), 1) for line in ripples.axes[0].lines]
    assert np.argsort([fit(1000) for fit in fits])[1] == 0, "talker 1 sits between the others"
    left = [
        line.get_ydata() - fit(line.get_xdata())
        for line, fit in zip(ripples.axes[0].lines, fits, strict=True)
    ]
    assert np.std(left, axis=1).min() > 3 and abs(np.corrcoef(left) - np.eye(3)).max() < 0.4
    rows = [[bool(row.get_paths()) for row in axes.collections] for axes in timelines.axes]
    assert [sum(row) for row in rows] == [3, 2, 3]
    crowded, alone = said(page, "whose SDR is # dB, against # dB")
    assert crowded < alone - 6 and alone > 17
    two, every = ([float(cell.removesuffix("%")) for cell in row] for row in tables(page)[1].values())
    assert two[0] > 10 > every[3] and every[2] < 2
    error = 100 * record(10)["metrics"]["diarization"]["error"]
    assert [every[3], *said(page, "error stays at #%")] == pytest.approx([error] * 2, abs=0.11)


def check_speakerphone(page, levels, speaking):
    mix, echo = sound("scene-call/mix.wav"), sound("scene-call/echo.wav")
    assert mix.shape[1] == 3 and np.std(echo) > 2 * np.std(talkers("scene-call").sum(axis=0)[:, :2])
    assert said(page, "spans # ms, or # taps") == [256, 256 * 16]
    alone, whole = said(page, "alone removes # dB, and the whole graph # dB")
    microphone, *outputs = (line.get_ydata() for line in levels.axes[1].lines)
    far = np.r_[105:137, 180:192]  # tenths of a second, by the scene's turns
    falls = [
        10 * np.log10(np.sum(10 ** (microphone[far] / 10)) / np.sum(10 ** (y[far] / 10))) for y in outputs
    ]
    assert [alone, whole] == pytest.approx(falls, abs=2.5) and whole > alone + 5 > 25
    assert (microphone - outputs[1])[3:6].min() < whole - 15, "the far end is heard at first"
    active = speaking.axes[0].images[0].get_array()[0]
    near, echoed = (
        active[round(a * len(active) / 22) : round(b * len(active) / 22)] for a, b in ((15, 17), (11, 13.5))
    )
    assert near.mean() > 0.9 and echoed.mean() < 0.1


def build(monkeypatch):
    """With no compiler and no emulator. Gives the figures by their captions, and the sounds by their labels."""
    figures, heard, programs, image, cards = {}, {}, {}, web.image, sounds.cards

    def one_card(labelled, rate):
        """Encoding is slow and has tests of its own. The sounds of a set are all of one length, so one stands for all."""
        heard.update(labelled)
        [card] = cards(dict([next(iter(labelled.items()))]), rate)
        return [card._replace(label=label) for label in labelled]

    def kept(figure, caption):
        if not caption.startswith("Spectrogram"):
            figures.setdefault(caption, []).append(figure)
        return image(figure, caption)

    def once(pipeline, name=None):
        key = repr(pipeline.as_dict())
        return programs.get(key) or programs.setdefault(key, translate(pipeline))

    for module in ("exporting", "lessons.chip"):
        monkeypatch.setattr(import_module(f"flowbss.api.{module}"), "translate", once)
    with monkeypatch.context() as bare, one_core():  # a fork would keep its figures
        bare.setattr(web, "image", kept)
        bare.setattr(sounds, "cards", one_card)
        bare.setenv("PATH", "")
        for name in ("capstone", "elftools", "unicorn", "ziglang"):
            bare.setitem(sys.modules, name, None)
        inspecting.lessons(Path())
    return figures, heard


@pytest.mark.filterwarnings("ignore:mir_eval.separation:FutureWarning")
@pytest.mark.slow
def test_the_lessons_tell_the_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figures, heard = build(monkeypatch)
    pages = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html")}
    check_links(pages)
    for name in ORDER:
        page = pages[f"{name}.html"]
        check_sounds(page, heard)
        check_exercise(name, page)
        captions = map(html.unescape, re.findall(r'<img [^>]*alt="(?!Spectrogram)([^"]*)"', page))
        globals()[f"check_{name.partition('-')[2]}"](page, *(figures[caption].pop(0) for caption in captions))


def test_an_edited_exercise_is_not_replaced_unasked(tmp_path):
    (tmp_path / "2-ica.yaml").write_text("mine")
    with pytest.raises(FlowbssError, match="--force"):
        lessons(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("2-ica.yaml", "mine")]
