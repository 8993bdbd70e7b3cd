"""Fit the weights of `persons` again, and print them as nodes/persons/judge.py holds them. It needs the network.

python tests/benchmarks/fit_persons.py SPEECH_FOLDER [--scenes 300] [--seed 21] [--cache FOLDER]
"""

import argparse
import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from counting import positions
from scipy import signal
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import expit

import flowbss as fb
from flowbss.scenes import Scene, render_scene
from flowbss_nodes.activity.voices_network import NetworkVoices
from flowbss_nodes.metrics import measures
from flowbss_nodes.persons.judge import WEIGHTS, candidates, log_odds
from flowbss_nodes.persons.pieces import Pieces

RATE = 16000
AUDIBLE = -9  # dB of SI-SDR, from which an output is some talker's
RIDGE = 0.3  # the penalty on the weights of standardised clues
FOLDS = 5
UNCOUNTED = {"counter.counts": False}  # as in `separate`
HEARD = "speech", "two", "same", "overlap"  # the clues that are the listener's opinion
AGAINST = "likeness", "same"  # these can only speak against a further person, and the others only for one
LOSS = 2  # a person who is sent to the background counts as so many files of noise


def machine(rng, seconds):
    """A noise that has a direction: an engine that swells, a tune, or clatter."""
    clock, kind = np.arange(seconds * RATE) / RATE, rng.integers(4)
    band = signal.butter(1, (80, rng.uniform(400, 5000)), "bandpass", fs=RATE, output="sos")
    rumble = signal.sosfilt(band, rng.standard_normal(len(clock)))
    swell = np.exp(
        np.interp(clock, np.arange(seconds + 1), rng.uniform(0, 1.2) * rng.standard_normal(seconds + 1))
    )
    beat, into = np.divmod(clock, rng.uniform(0.2, 0.7))
    beat = beat.astype(int)
    if kind == 0:
        pitch = 150 * 2 ** (rng.integers(24, size=beat[-1] + 1)[beat] / 12)
        sound = signal.sawtooth(2 * np.pi * np.cumsum(pitch) / RATE) * np.exp(-4 * into)
    elif kind == 1:
        sound = rumble * (np.exp(-20 * into) * (rng.random(beat[-1] + 1) ** 3)[beat] + 0.02)
    else:
        hum = signal.sawtooth(2 * np.pi * np.cumsum(rng.uniform(40, 120) * swell**0.1) / RATE)
        sound = swell * (rumble / rumble.std() + rng.uniform() * hum)
    return 0.5 * sound / abs(sound).max()


def draw(speech, seed, number):
    """The mixture and the talkers' images: they speak at once, in turn or alone, and some among machines."""
    rng = np.random.default_rng([seed, number])
    microphones, seconds = int(rng.choice((2, 2, 4, 4, 6, 8))), int(rng.integers(4, 11))
    talkers = min(microphones, int(rng.choice((1, 1, 1, 2, 2, 2, 3, 4, 6))))
    count = talkers + int(rng.choice((0, 0, 0, 1, 3) if talkers < microphones else (0, 0, 0, 1)))
    start, span = (-80, 160) if microphones == 2 else (rng.uniform(-360, 0), 360)
    directions = rng.permutation(start + span * (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count)
    spread = rng.choice((2, 6, 9))
    sources = [
        {"direction": direction, "distance": rng.uniform(0.5, 1.6), "level": rng.uniform(-spread, spread)}
        for direction in directions
    ]
    if talkers == 2 and rng.random() < 0.4:
        change = seconds * rng.uniform(0.5, 0.85)
        sources[0]["turns"], sources[1]["turns"] = [(0, change)], [(change - 0.2, seconds)]
    if rng.random() < (0.6 if talkers == 1 else 0.15):
        steps, here = rng.choice((2, 15)) * rng.standard_normal(3).cumsum(), sources[0]
        here["moves"] = [
            {"time": seconds * n / 4, "direction": here["direction"] + step, "distance": here["distance"]}
            for n, step in enumerate(steps, 1)
        ]
    with tempfile.TemporaryDirectory() as folder:
        for n, source in enumerate(sources[talkers:]):
            source |= {"voice": f"{folder}/{n}.wav", "level": rng.uniform(-15, 0)}
            soundfile.write(source["voice"], machine(rng, seconds), RATE)
        points = positions("line" if microphones == 2 else "circle", microphones, rng) * rng.uniform(0.5, 1)
        Path(folder, "array.yaml").write_text(json.dumps({"version": 1, "positions": points.tolist()}))
        scene = Scene(
            version=1,
            array=f"{folder}/array.yaml",
            room={
                "size": rng.uniform([4.5, 4.2, 2.5], [8, 6.5, 3.2]).tolist(),
                "rt60": rng.uniform(0.15, 0.6),
            },
            seconds=seconds,
            talkers=sources,
            noise={"snr": rng.uniform(8, 45), "kind": "diffuse"},
            gain_mismatch=1,
            seed=int(rng.integers(1 << 30)),
            speech=str(speech),
        )
        made = render_scene(scene)
    return made.mix, np.array(made.images[:talkers])


def separated(speech, seed, number):
    """The outputs (output, sample), and which of them are some talker's best."""
    mix, images = draw(speech, seed, number)
    short = {"stft.size": "128ms"} if len(mix) < 7.5 * RATE else {}
    name, changes = ("mobile-plus", UNCOUNTED) if mix.shape[1] == 2 else ("array-plus", {})
    result = fb.load(name, short | changes).run(mix, RATE)
    outputs, alone = result.sources.T, images[:, :, result.reference_mics].transpose(0, 2, 1)
    scores = np.array([measures.si_sdr(image, outputs) for image in alone])
    talkers, best = linear_sum_assignment(scores, maximize=True)
    return outputs, np.isin(np.arange(len(outputs)), best[scores[talkers, best] > AUDIBLE])


def gather(options):
    for number in range(options.scenes):
        file = options.cache and options.cache / f"{options.seed}_{number}.pickle"
        if file and file.exists():
            yield pickle.loads(file.read_bytes())
            continue
        yield (found := separated(options.speech, options.seed, number))
        if file:
            file.write_bytes(pickle.dumps(found))


def observe(outputs, truth):
    """The clues of each output but the first, and whether it is a further person, with those before judged rightly."""
    context, pieces, persons, rows = fb.Context(RATE, 2), Pieces(), [], []
    pieces.add(fb.Audio(context, outputs, (0,) * len(outputs)))
    voices = NetworkVoices().run(audio=fb.Audio(context, outputs.sum(axis=0, keepdims=True), (0,)))
    for output, _, clues in candidates(pieces, voices, persons):
        if not clues and not truth[output]:
            return []  # a lesser part of a talker came first, so the labels do not apply
        if clues:
            rows.append((clues, bool(truth[output])))
        if truth[output]:
            persons.append(output)
    return rows


def regress(rows, names):
    x, truth = (
        np.array([[clues[name] for name in names] for clues, _ in rows]),
        np.array([t for _, t in rows]),
    )
    mean, spread, counts = x.mean(0), x.std(0), np.where(truth, LOSS, 1)
    x = np.c_[(x - mean) / spread, np.ones(len(x))]

    def loss(w):
        odds, penalised = x @ w, np.append(w[:-1], 0)
        value = counts @ (np.logaddexp(0, odds) - truth * odds) + RIDGE / 2 * penalised @ penalised
        return value, x.T @ (counts * (expit(odds) - truth)) + RIDGE * penalised

    signs = [(None, 0) if name in AGAINST else (0, None) for name in names]
    *scaled, bias = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=[*signs, (None, None)]).x
    weights = (scaled / spread).round(2)
    return {"bias": round(float(bias - weights @ mean), 2)} | dict(zip(names, weights.tolist(), strict=True))


def fit(scenes):
    rows, names = [row for scene in scenes for row in scene], list(WEIGHTS)[1:]
    without, heard = regress(rows, [name for name in names if name not in HEARD]), regress(rows, names)
    return {name: (without.get(name, 0), heard[name]) for name in WEIGHTS}


def report(scenes):
    print(f"WEIGHTS = {fit(scenes)}")
    for opinion, label in enumerate(("Without", "With")):
        judged = []
        for fold in range(FOLDS):
            weights = fit([scene for n, scene in enumerate(scenes) if n % FOLDS != fold])
            rows = (row for scene in scenes[fold::FOLDS] for row in scene)
            judged += [(truth, log_odds(clues, opinion, weights) > 0) for clues, truth in rows]
        truth, kept = np.transpose(judged)
        print(
            f"{label} the network, and left out of the fit in turn: {sum(truth & ~kept)} of {sum(truth)} further "
            f"persons are lost, and {sum(kept & ~truth)} of {sum(~truth)} other outputs are kept."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="A folder with at least six talkers' speech.")
    parser.add_argument("--scenes", type=int, default=300)
    parser.add_argument("--seed", type=int, default=21)
    parser.add_argument("--cache", type=Path, help="A folder that keeps the separated scenes.")
    report([observe(*scene) for scene in gather(parser.parse_args())])


if __name__ == "__main__":
    main()
