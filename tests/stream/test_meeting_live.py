"""A conversation as it happens: enrolment, turns and events."""

import json
from functools import cache

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import flowbss as fb
from flowbss.api.streaming import events_to
from flowbss.cli import app
from flowbss.signals.diarization import diarization_error
from flowbss.signals.turns import Event, TurnLog
from flowbss_nodes.meeting.register import Register
from flowbss_nodes.metrics import measures
from support.mixtures import grid, scene

RATE = 8000
DEGREES = (30, 150, -90)


@cache
def table(seconds=18):
    talkers = [
        {"direction": degrees, "distance": 1.0, "voice": voice}
        for degrees, voice in zip(DEGREES, ("low_1", "high_3", "low_5"), strict=True)
    ]
    settings = {"conversation__overlap": 0, "conversation__turn": 2.5, "seconds": seconds}
    return scene("meeting", array="square", sample_rate=RATE, talkers=talkers, **settings)


def streamed(mix, pieces=1, graph="meeting-live", **settings):
    stream, events = fb.load(graph, settings).stream(RATE, mix.shape[1]), []
    stream.on_event = events.append
    cuts = np.sort(np.random.default_rng(pieces).integers(len(mix), size=pieces - 1))
    sound = np.concatenate([*map(stream.process, np.split(mix, cuts)), stream.flush()])[stream.delay :]
    return stream, sound, events


@cache
def heard():
    return streamed(table().mix, **{"input.array": "square"})


def outputs_of(images, sound):
    return [int(measures.si_sdr(image[:, 0], sound[:, sound.any(axis=0)].T).argmax()) for image in images]


def test_frames_become_turns_and_events():
    active, azimuth = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 0, 0]], bool), np.full((2, 5), np.nan)
    azimuth[1] = 10, 20, 30, 40, 50
    log, events = TurnLog(), []
    for part in np.s_[:, :2], np.s_[:, 2:2], np.s_[:, 2:]:
        events += log.add(fb.Speaking(fb.Context(8, 2), active[part], azimuth[part], 8, 4), until=4.25)
    assert log.turns == [(0, 0, 1.5), (1, 0.5, 2.5), (0, 3.5, 4.25)]
    assert events + log.close() == [
        Event(0, 0, "start", None),
        Event(0.5, 1, "start", 20),
        Event(1.5, 0, "end", None),
        Event(2.5, 1, "end", 30),
        Event(3.5, 0, "start", None),
        Event(4.25, 0, "end", None),
    ]


def test_one_question_outlasts_an_hour_of_lecture_in_the_excerpt():
    register = Register(grid(np.arange(2), size=4096), 2, 3, 30)
    for first in range(0, 28000, 4):
        numbers = first + np.arange(4)
        register.add(np.zeros((4, 2, 2)), numbers)
        register.note("said", numbers, int(100 <= first < 124))
    notes = register.notes[: register.held]
    assert (notes["said"] == 1).sum() >= 18 and notes["number"][-1] == 27999


@pytest.mark.slow
def test_three_people_get_an_output_each_with_their_turns_and_directions():
    made, (stream, sound, events) = table(), heard()
    outputs = outputs_of(made.images, sound)
    assert stream.delay <= 0.75 * RATE and sound.shape == (len(made.mix), 8)
    assert sorted(outputs) == [0, 1, 2] and not sound[:, 3:].any()
    assert diarization_error(made.turns, stream.turns)["error"] < 0.2
    for image, output, degrees in zip(made.images, outputs, DEGREES, strict=True):
        assert measures.sdr(image[:, 0], sound.T[[output]])[0] > 8
        assert abs([event.direction for event in events if event.talker == output][-1] - degrees) <= 15


@pytest.mark.slow
def test_a_newcomers_first_second_goes_to_nobody_else():
    made, (_, sound, _) = table(), heard()
    for talker, output in enumerate(outputs_of(made.images, sound)):
        start = round(RATE * min(turn.start for turn in made.turns if turn.talker == talker))
        second = slice(start, start + RATE)
        others = np.delete(sound[second], output, axis=1)
        assert (others**2).sum() < 0.1 * (made.mix[second, 0] ** 2).sum()


@pytest.mark.slow
def test_the_cuts_do_not_matter_and_run_agrees():
    (stream, sound, events), (_, again, told) = (
        heard(),
        streamed(table().mix, 300, **{"input.array": "square"}),
    )
    assert np.array_equal(sound, again) and events == told
    result = fb.load("meeting-live").run(table().mix, RATE)
    assert result.sources.shape[1] == 3 and diarization_error(stream.turns, result.turns)["error"] < 0.03


@pytest.mark.slow
def test_the_given_number_is_obeyed():
    stream, sound, _ = streamed(table().mix, **{"input.sources": 2})
    assert sound.shape[1] == 2 and any("some share one" in note for note in stream.notes)


@pytest.mark.slow
def test_people_keep_their_outputs_when_a_microphone_dies():
    made = table(30)
    mix = made.mix.copy()
    mix[16 * RATE :, 2] = 0
    stream, sound, _ = streamed(mix)
    assert stream.runner.live == [0, 1, 3]
    before, after = np.s_[: 16 * RATE], np.s_[19 * RATE :]
    assert outputs_of(made.images[:, after], sound[after]) == outputs_of(
        made.images[:, before], sound[before]
    )
    assert diarization_error(made.turns, stream.turns)["error"] < 0.2


@pytest.mark.slow
def test_the_command_writes_events_that_match_the_rttm_and_no_unused_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", table().mix, RATE, "FLOAT")
    words = ["stream", "meeting-live", tmp_path / "a.wav", "-o", out := tmp_path / "out", "--array", "square"]
    assert CliRunner().invoke(app, [*map(str, words), "--events", str(tmp_path / "e")]).exit_code == 0
    names = ["source_1.wav", "source_2.wav", "source_3.wav"]
    assert sorted(path.name for path in out.glob("*.wav")) == names
    assert json.loads((out / "run.json").read_text())["sources"] == names
    np.testing.assert_allclose(soundfile.read(out / names[2])[0], heard()[1][:, 2], atol=1e-6)
    events = [json.loads(line) for line in (tmp_path / "e").read_text().splitlines()]
    assert list(events[0]) == ["time", "talker", "event", "direction"]
    starts = [(each["time"], f"source_{each['talker']}") for each in events if each["event"] == "start"]
    lines = map(str.split, (out / "talkers.rttm").read_text().splitlines())
    assert starts == [(float(line[3]), line[7]) for line in lines] and len(events) == 2 * len(starts)


@pytest.mark.slow
def test_a_graph_without_speaking_gets_turns_and_directions_from_its_levels():
    talkers = [{"direction": 40, "voice": "low_1"}, {"direction": -40, "voice": "high_3"}]
    made = scene("meeting", sample_rate=RATE, seconds=24, talkers=talkers)
    stream, sound, events = streamed(made.mix, graph="mobile-plus", **{"input.array": "phone"})
    whole = fb.node_types()["turns"]().run(audio=fb.Audio(fb.Context(RATE, 2), sound.T, (0, 0))).turns
    assert diarization_error(whole, stream.turns)["error"] < 0.2
    last = {event.talker: event.direction for event in events}
    np.testing.assert_allclose(sorted(last.values()), [-40, 40], atol=25)


def test_silence_enrols_nobody():
    stream, sound, events = streamed(np.zeros((2 * RATE, 2), np.float32))
    assert sound.shape == (2 * RATE, 8) and not sound.any() and stream.turns == events == []


def test_events_are_flushed_at_once_and_replace_nothing_unasked(tmp_path):
    stream, path = fb.load("meeting-live").stream(RATE), tmp_path / "events"
    with events_to(stream, path):
        stream.on_event(Event(1.23456, 0, "start", None))
        assert path.read_text() == '{"time": 1.235, "talker": 1, "event": "start", "direction": null}\n'
    for force, others, message in ((False, [], "exists"), (True, [path], "needs")):
        with pytest.raises(fb.FlowbssError, match=message), events_to(stream, path, force, others):
            pass
    assert path.stat().st_size
