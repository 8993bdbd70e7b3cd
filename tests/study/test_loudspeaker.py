"""Studies of scenes with a loudspeaker."""

import pytest

import flowbss as fb
from flowbss.scenes import simulate

CALL = {"array": "phone", "room.rt60": 0, "seconds": 12, "talkers.1.turns": [[8, 9]]}


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True])
def test_a_study_ranks_by_the_echo_removed(tmp_path, stream):
    simulate("speakerphone", tmp_path / "call", CALL)
    (tmp_path / "study.yaml").write_text(
        "version: 1\ngraphs: speakerphone\nvary: {suppressor.depth: [0, 25]}\nscenes: [call]\n"
        f"metrics: [echo_removed, sdr]\nstream: {stream}\n"
    )
    shallow, deep = fb.sweep(tmp_path / "study.yaml", output=tmp_path / "out", workers=1).rows()
    assert deep["echo_removed_gain"] > shallow["echo_removed_gain"] + 1 > 15 and deep["sdr_gain"] > 5
