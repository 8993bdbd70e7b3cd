"""The SDR gains of a graph on a short scene with synthetic speech, run and streamed. Any release can run this."""

from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import stft

import flowbss as fb
from flowbss.scenes import load_scene, render_scene

SCENES = {
    "mobile": {"seconds": 3},
    "circle": {"seconds": 4, "sample_rate": 8000, "room.rt60": 0.15},
    "meeting": {"seconds": 20},
    "dhma": {
        "seconds": 2.5,
        "sample_rate": 8000,
        "room.rt60": 0,
        "talkers": [{"direction": 0}, {"direction": 120}, {"direction": 240}],
    },
}
SMALL_DHMA = {
    "input.sources": 3,
    "stft.size": "48ms",
    "subspace.order": 3,
    "dominant.components": 3,
    "ica.iterations": 40,
    "stream.block": 1.5,
    "stream.window": 1.5,
}
# The scene and the settings of each graph that cannot take `mobile` as it is.
CASES = {
    "array-plus": ("circle", {"input.sources": 3}),
    "auxiva": ("mobile", {"stft.size": "64ms"}),
    "babble": ("mobile", {"input.sources": 2}),
    "conversation": ("meeting", {}),
    "meeting": ("meeting", {}),
    "dhma": ("dhma", SMALL_DHMA | {"selector.edges": [1016, 3000]}),
    "dhma-full": ("dhma", SMALL_DHMA),
    "dhma-uniform": ("dhma", SMALL_DHMA | {"selector.bins": 16}),
}
# With 16 bins, one bin's order moves a stream's gain by up to 2 dB either way, so it takes a mean over scenes.
SEEDS = {"dhma-uniform": 3}
SCORED = 1  # seconds at the end of the scene, by when a stream has learned


@cache
def scene(name, seed):
    return render_scene(load_scene(name, set=SCENES[name] | {"seed": seed}))


def sdr(outputs, images):
    """(talker, output) in dB. An output may be the talker at any microphone, with any gain in each bin."""
    y, s = (stft(x, nperseg=256, axis=-2)[2] for x in (outputs, images))  # ([talker,] bin, channel, frame)
    explained = abs(s.conj() @ y.transpose(0, 2, 1)) ** 2 / (abs(s) ** 2).sum(axis=-1, keepdims=True)
    share = explained.sum(axis=1).max(axis=1) / ((abs(y) ** 2).sum(axis=(0, 2)) + 1e-30)
    return 10 * np.log10((share + 1e-12) / (1 - share))


def gain(outputs, sound, seconds=SCORED):
    """The talkers' mean gain over the first microphone, in the last seconds."""
    end = slice(-seconds * sound.rate, None)
    images = sound.images[:, end].astype(float)
    gains = sdr(outputs[end], images) - sdr(sound.mix[end, :1], images)
    return round(float(gains[linear_sum_assignment(gains, maximize=True)].mean()), 2)


def gains(graph, sound):
    stream = graph.stream(sound.rate)
    streamed = np.concatenate([stream.process(sound.mix), stream.flush()])[stream.delay :]
    return gain(graph.run(sound.mix, sound.rate).sources, sound), gain(streamed, sound)


def label(path):
    """A graph's name in `figures.json`."""
    return "conversation" if path.parent.name == "conversation" else path.stem


def measure(path):
    name, settings = CASES.get(label(path), ("mobile", {}))
    graph, seeds = fb.load(path, settings), range(SEEDS.get(path.stem, 1))
    if name == "meeting":  # these graphs do not stream, and in any one second most people are silent
        sound = scene(name, 0)
        return {"run": gain(graph.run(sound.mix, sound.rate).sources, sound, SCENES[name]["seconds"])}
    run, stream = np.mean([gains(graph, scene(name, seed)) for seed in seeds], axis=0).round(2).tolist()
    return {"run": run, "stream": stream}
