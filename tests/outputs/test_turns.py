"""Turns as an RTTM file."""

import numpy as np
import pytest

from flowbss.outputs.turns import rttm
from flowbss.signals.turns import Turn

TRUTH = [(0, 1, 5), (1, 4, 9), (2, 11, 13), (0, 12, 18), (1, 19, 19.6)]


@pytest.mark.parametrize(
    ("name", "id"),
    [("takes/my  call\n2.wav", "my_call_2"), ("会議\u3000a.flac", "会議_a"), ("", "recording")],
)
def test_pyannote_reads_the_file(tmp_path, name, id):
    from pyannote.database.util import load_rttm

    (tmp_path / "a.rttm").write_text(rttm([Turn(*turn) for turn in TRUTH], name), encoding="utf-8")
    read = load_rttm(tmp_path / "a.rttm")[id].itertracks(yield_label=True)
    assert [(label, span.start, round(span.end, 3)) for span, _, label in read] == [
        (f"source_{talker + 1}", start, end) for talker, start, end in TRUTH
    ]


@pytest.mark.parametrize(
    ("name", "id"), [("काम.wav", "काम"), ("कीम.wav", "कीम"), ("Re\u0301union 2.wav", "R\u00e9union_2")]
)
def test_the_file_id_keeps_combining_marks(name, id):
    assert rttm([Turn(0, 0, 1)], name).split()[1] == id


def test_rounding_takes_no_turn_past_its_end():
    for start, end in np.sort(np.random.default_rng(0).uniform(0, 100, (300, 2))):
        first, length = map(float, rttm([Turn(0, start, end)], "a").split()[3:5])
        assert first == pytest.approx(start, abs=5e-4) and end - 1e-3 < first + length <= end
