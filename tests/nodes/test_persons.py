"""The judge of separated outputs, and the choice that it serves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter, oaconvolve

import flowbss as fb
from flowbss.stream import long
from flowbss_nodes import Judge, KeepPersons, LevelTurns, LevelVoices, NetworkVoices, SpokenTurns
from flowbss_nodes.choice.floor import alone
from flowbss_nodes.metrics import measures
from flowbss_nodes.persons.clues import likeness, magnitudes, own_share
from flowbss_nodes.persons.pieces import PIECES, Pieces
from support.conversations import heard, response, speech
from support.mixtures import scene

RATE = 8000
LISTENERS = [LevelVoices, pytest.param(NetworkVoices, marks=pytest.mark.model)]


def audio(rows, sources=None):
    return fb.Audio(fb.Context(RATE, len(rows), sources), np.float32(rows), (0,) * len(rows))


def engine(samples, seed=0):
    rumble = lfilter([1], [1, -0.9], np.random.default_rng(seed).standard_normal(samples))
    return rumble / rumble.std() * (1 + 0.5 * np.sin(np.arange(samples) / RATE))


def echo(voice):
    tail = np.random.default_rng(1).standard_normal(RATE // 4) * np.exp(-np.arange(RATE // 4) / 400)
    late = oaconvolve(voice, tail)[: len(voice)]
    return 0.1 * late / late.std()


def judged(listener, rows, sources=None):
    voices = listener().run(audio=audio([np.sum(rows, axis=0)], sources))
    return Judge().run(audio=audio(rows, sources), voices=voices)


@pytest.mark.parametrize("listener", LISTENERS)
def test_people_are_kept_an_echo_is_joined_and_an_engine_is_left(listener):
    first, second = speech(8, RATE, 0)
    rows = np.array([0.3 * engine(len(first)), first, echo(first), 0.7 * second])
    persons = judged(listener, rows)
    assert persons.owners.tolist() == [-1, 1, 1, 3] and persons.together > 0.2
    kept = KeepPersons().run(audio=audio(rows), persons=persons).data
    np.testing.assert_allclose(kept, [rows[1] + rows[2], rows[3]], atol=1e-5)


@pytest.mark.model
@pytest.mark.parametrize("change", ["none", "quiet", "silence", "hiss"])
def test_a_louder_engine_is_not_the_talker_whatever_surrounds_them(change):
    rows = np.array([2 * engine(6 * RATE), speech(6, RATE, 2)[0]]) * (1e-4 if change == "quiet" else 1)
    if change in ("silence", "hiss"):
        around = 0.02 * (change == "hiss") * np.random.default_rng(0).standard_normal((2, 25 * RATE))
        rows = np.hstack([around, rows, around])
    persons = judged(NetworkVoices, rows)
    assert persons.owners.tolist() == [-1, 1] and persons.alone_in_noise


@pytest.mark.model
def test_one_who_moves_to_another_output_is_joined():
    voice = speech(9, RATE, 3)[0]
    gain = np.where(np.arange(len(voice)) < 5 * RATE, 0.9, 0.1)
    first, second = judged(NetworkVoices, [voice * gain, voice * (1 - gain)]).owners
    assert first == second >= 0


def test_a_given_number_is_obeyed():
    first, second = speech(4, RATE, 0)
    assert judged(LevelVoices, [first, 0.1 * engine(len(first))], 2).best.tolist() == [0, 1]
    one = judged(LevelVoices, [first, second], 1)
    assert len(one.best) == 1 and not one.alone_in_noise


@pytest.mark.parametrize(("odds", "doubts"), [(-3, 0), (0.5, 1)])
def test_a_lone_talker_is_in_doubt_if_a_second_output_may_be_a_person(odds, doubts):
    rows = speech(2, RATE, 0)
    persons = replace(judged(LevelVoices, rows), odds=np.array([20, odds]))
    notes = alone(LevelVoices().run(audio=audio(rows)), persons).notes
    assert sum("there may be 2" in note for note in notes) == doubts


def test_own_share_is_that_of_the_time_in_the_lead():
    loud, quiet = np.tile([1.0, 1e-9], 16), np.full(32, 1e-9)
    turns = np.array([np.r_[np.ones(16), quiet[:16]], np.r_[quiet[:16], np.ones(16)]])
    trace = 10 ** (-24 * 0.064 * np.arange(1, 17) / 10)
    assert own_share(turns) == pytest.approx(1 - trace.mean(), abs=1e-6)
    assert own_share(np.array([loud, 0.3 * np.roll(loud, 1)])) < 1e-6


def test_likeness_is_the_mean_correlation_of_the_bins():
    spectra = magnitudes(speech(3, RATE, 1), RATE)
    expected = np.mean([np.corrcoef(spectra[:, :, k])[0, 1] for k in range(spectra.shape[2])])
    assert likeness(spectra[0], spectra[::-1]) == pytest.approx([expected, 1], abs=1e-6)


def test_few_pieces_are_held_and_one_who_says_little_is_among_them():
    rows, pieces = speech(120, RATE, 0), Pieces()
    rows[1, : 90 * RATE] = rows[1, 93 * RATE :] = 0
    for chunk in np.array_split(rows, 17, axis=1):
        pieces.add(fb.Audio(fb.Context(RATE, 2), chunk, (0, 0), final=False))
        assert len(pieces.held) <= 2 * PIECES
    assert np.square(pieces.loudest(1)[0][1]).sum() == pytest.approx(np.square(rows[1]).sum(), rel=1e-4)


@pytest.mark.model
def test_turns_keep_to_where_a_voice_is_heard_unless_hardly_any_is():
    rows = np.array([np.r_[speech(9, RATE, 0)[0], engine(4 * RATE)], engine(13 * RATE)])
    turns = fb.Turns((fb.Turn(0, 0, 13), fb.Turn(1, 8, 9)))
    voices = NetworkVoices().run(audio=audio(rows[:, :RATE]))
    first, second = SpokenTurns().run(audio=audio(rows), voices=voices, turns=turns).turns
    assert first == pytest.approx((0, 0, 9), abs=0.4) and second == turns.turns[1]


@pytest.mark.parametrize("delay", [0, 0.13, 0.6])
def test_a_line_echo_is_no_turn_of_the_other_side(delay):
    far, near = speech(16, RATE, 0)
    far[9 * RATE :] = near[: 11 * RATE] = 0
    hiss = 1e-3 * np.random.default_rng(0).standard_normal((2, len(far)))
    call = audio(hiss + np.array([far, near + 0.3 * np.roll(far, round(delay * RATE))]))
    turns = LevelTurns().run(audio=replace(call, context=replace(call.context, sides=True))).turns
    own = [turn for turn in turns if turn.talker == 1]
    assert own[0].start > 10.9 and sum(turn.end - turn.start for turn in own) > 3


@pytest.mark.model
def test_a_side_that_only_rings_gets_a_note_and_no_turns():
    t = np.arange(12 * RATE) / RATE
    ring = (np.sin(2 * np.pi * 440 * t) + np.sin(2 * np.pi * 480 * t)) * (t % 6 < 2)
    hiss = 1e-3 * np.random.default_rng(0).standard_normal((len(t), 2))
    result = fb.choose(0.05 * (np.c_[speech(12, RATE, 0)[0], ring] + hiss), RATE).run()
    assert [note for note in result.notes if "No voice" in note] == [
        "No voice was heard in file 2, so it may hold no person."
    ]
    assert {turn.talker for turn in result.turns} == {0}


@pytest.mark.parametrize("level", [0, 0.03])
def test_hiss_or_silence_at_the_ends_spoils_neither_the_count_nor_the_learning(level):
    mix, images = heard(speech(8, RATE, 0), RATE, (-40, 35))
    around = level * mix.std() * np.random.default_rng(0).standard_normal((15 * RATE, 2))
    padded = fb.separate(np.vstack([around, mix, around]), RATE)[len(around) : -len(around)]
    scores = [measures.si_sdr(images[:, :, 0], talkers.T) for talkers in (fb.separate(mix, RATE), padded)]
    assert padded.shape[1] == 2 and (scores[1] > scores[0] - 1.5).all()


@pytest.mark.model
@pytest.mark.parametrize(("sources", "seconds"), [(None, 8), (1, 8), (None, 24), (1, 24)])
def test_a_talker_beside_an_engine_gets_one_clean_file(sources, seconds, tmp_path, monkeypatch):
    monkeypatch.setattr(long, "LONGEST_CLIP", 20)
    voice, noise = (
        oaconvolve(sound[:, None], response(degrees, RATE, 0.15), axes=0)[: len(sound)]
        for sound, degrees in ((speech(seconds, RATE, 2)[0], -40), (0.7 * engine(seconds * RATE), 35))
    )
    result = fb.choose(0.03 * (voice + noise), RATE, sources).run()
    assert result.sources.shape[1] == len(result.reference_mics) == 1 and bool(result.long) == (seconds > 20)
    assert "did not work" not in " ".join(result.notes)
    after, before = measures.sdr(voice[:, 0], [result.sources[:, 0], (voice + noise)[:, 0]])
    assert after > before + 5
    np.testing.assert_allclose(
        result.sources[:, 0] + result.background, 0.03 * (voice + noise)[:, 0], atol=1e-5
    )


@pytest.mark.model
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_two_at_once_in_an_echoing_room_are_two(seed):
    talkers = [{"direction": -50}, {"direction": 70}]
    made = scene("circle", sample_rate=RATE, seconds=8, seed=seed, talkers=talkers, **{"room.rt60": 0.6})
    choice = fb.choose(made.mix, RATE)
    assert choice.graph.name == "array-plus" and choice.run().sources.shape[1] == 2
