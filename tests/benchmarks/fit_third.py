"""Fit the threshold of `counter.third` again, and try it on other scenes. It needs the network.

python tests/benchmarks/fit_third.py SPEECH_FOLDER [--scenes 140]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from fit_people import regression
from fit_persons import RATE, UNCOUNTED, machine

import flowbss as fb
from flowbss.scenes import Scene, render_scene
from flowbss_nodes.counter.third import TWO_VOICES
from flowbss_nodes.metrics.crowding import DOUBTFUL, SURE
from flowbss_nodes.persons.judge import FLOOR

COMMONER = (
    3  # a scene of two talkers counts so many times: they are drawn as often as crowds, which are rarer
)
LISTENING = {
    "voices": {"type": "voices.network", "in": {"audio": "input"}},
    "third": {"type": "counter.third", "in": {"audio": "istft", "crowding": "crowding", "voices": "voices"}},
}


def draw(speech, seed, number):
    """The mixture and the number of talkers, who all speak at once at a pair. Some move, or sit beside a machine."""
    rng = np.random.default_rng([seed, number])
    talkers, seconds = int(rng.choice((2, 2, 2, 3, 3, 3, 4))), int(rng.integers(5, 13))
    count = talkers + (rng.random() < 0.2)
    directions = rng.permutation(-80 + 160 * (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count)
    sources = [
        {"direction": direction, "distance": rng.uniform(0.7, 1.8), "level": rng.uniform(-4, 4)}
        for direction in directions
    ]
    if rng.random() < 0.3:
        steps, here = rng.choice((2, 6)) * rng.standard_normal(3).cumsum(), sources[0]
        here["moves"] = [
            {"time": seconds * n / 4, "direction": here["direction"] + step, "distance": here["distance"]}
            for n, step in enumerate(steps, 1)
        ]
    with tempfile.TemporaryDirectory() as folder:
        for source in sources[talkers:]:
            source |= {"voice": f"{folder}/machine.wav", "level": rng.uniform(-15, -3)}
            soundfile.write(source["voice"], machine(rng, seconds), RATE)
        half = np.exp(rng.uniform(np.log(0.03), np.log(0.8))) / 2
        Path(folder, "array.yaml").write_text(
            json.dumps({"version": 1, "positions": [[-half, 0], [half, 0]]})
        )
        scene = Scene(
            version=1,
            array=f"{folder}/array.yaml",
            room={
                "size": rng.uniform([4.8, 4.5, 2.5], [8, 6.5, 3.2]).tolist(),
                "rt60": rng.uniform(0.15, 0.65),
            },
            seconds=seconds,
            talkers=sources,
            noise={"snr": rng.uniform(5, 45), "kind": ("diffuse", "white")[number % 2]},
            gain_mismatch=1,
            seed=int(rng.integers(1 << 30)),
            speech=str(speech),
        )
        return render_scene(scene).mix, talkers


def observe(speech, seed, scenes):
    """For each scene: the third cluster's lead, the share with two voices, and whether there are over two talkers."""
    graph, rows = fb.load("mobile-plus", UNCOUNTED | LISTENING), []
    for number in range(scenes):
        mix, talkers = draw(speech, seed, number)
        result = graph.run(mix, RATE)
        rows.append((result["crowding"].lead, result["third"].two, talkers > 2))
    return map(np.array, zip(*rows, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="A folder with at least four talkers' speech.")
    parser.add_argument("--scenes", type=int, default=140)
    options = parser.parse_args()
    lead, two, crowded = observe(options.speech, 1, options.scenes)
    counts = np.where(crowded, 1, COMMONER) * (lead >= DOUBTFUL)
    bias, slope = regression(np.c_[np.ones(len(two)), np.log(FLOOR + two)], crowded, counts)
    fitted = np.exp(-bias / slope) - FLOOR
    print(f"TWO_VOICES = {fitted:.2f}")
    lead, two, crowded = observe(options.speech, 2, options.scenes)
    for name, found in (
        ("Fitted", (lead >= DOUBTFUL) & (two > fitted)),
        ("In use", (lead >= DOUBTFUL) & (two > TWO_VOICES)),
        ("Without the network", lead >= SURE),
    ):
        print(
            f"{name}: a third talker is found in {sum(found & crowded)} of {sum(crowded)} other scenes that have "
            f"one, and in {sum(found & ~crowded)} of {sum(~crowded)} that have none."
        )


if __name__ == "__main__":
    main()
