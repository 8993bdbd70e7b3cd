"""Small graphs that between them use every built-in node, for the tests that all nodes must pass."""

import flowbss as fb
from support import array_specimens, models

PAIR = {
    "stft.size": 128,
    "selector.bins": 12,
    "ica.iterations": 6,
    "ica.tolerance": 0,
    "excerpt.seconds": 0.25,
}
FACES = {
    "version": 1,
    "positions": [[x, y] for y in (0, 0.04) for x in (0, 0.01, 0.02)],
    "groups": [[1, 2, 3], [4, 5, 6]],
}
ARRAY = {
    "input.sample_rate": 8000,
    "input.sources": 3,
    "stft.size": 64,
    "stft.overlap": 0.5,
    "excerpt.seconds": 0.25,
    "ica.iterations": 3,
}
THREE = ARRAY | {"input.array": FACES, "input.microphones": 6, "stft.band": 1000}
CLUSTERS = {key: value for key, value in THREE.items() if key != "ica.iterations"} | {
    "stft.band": 1500,
    "cacgmm.iterations": 2,
    "permuter.starts": 1,
    "permuter.iterations": 2,
}
BEAMFORMER = {
    "guided": None,
    "masks": None,
    "talkers": {"type": "covariance.masked", "in": {"shares": "permuter", "spectra": "excerpt"}},
    "mvdr": {"type": "mvdr", "in": {"talkers": "talkers"}},
    "apply.in.separator": "mvdr",
}
ESTIMATED_EDGES = {
    "whole": {"type": "covariance", "in": {"spectra": "excerpt"}},
    "coherence": {"type": "coherence", "in": {"covariance": "whole"}},
    "selector.in.coherence": "coherence",
}

WPE = {
    "short": {"type": "stft", "size": 32, "overlap": 0.5, "band": 1000, "in": {"audio": "input"}},
    "wpe": {"type": "wpe", "taps": 2, "delay": 1, "iterations": 2, "in": {"spectra": "short"}},
    "dry": {"type": "dereverberate", "in": {"spectra": "short", "prediction": "wpe"}},
    "sound": {"type": "istft", "in": {"spectra": "dry"}},
    "stft.in.audio": "sound",
}

FINISHING = {
    "turns": {"type": "turns", "in": {"audio": "istft"}},
    "mute": {"type": "mute", "hold": 0, "shortest": 0.05, "in": {"audio": "istft", "turns": "turns"}},
    "background": {"type": "background", "in": {"talkers": "mute", "audio": "input"}},
    "all_mics": {"type": "all_mics", "in": {"talkers": "mute", "audio": "input"}},
    "sample": {"type": "sample", "seconds": 0.5, "piece": 0.25, "microphones": 2, "in": {"audio": "input"}},
}

SPECIMENS = {
    **array_specimens.SPECIMENS,
    "dhma": ("dhma", ARRAY | {"input.array": "dhma", "subspace.order": 10, "dominant.components": 4}),
    "faces": ("dhma", ARRAY | ESTIMATED_EDGES | {"input.array": FACES}),
    "mobile": ("mobile", PAIR),
    "plus": ("mobile-plus", {"stft.size": 512, "selector.bins": 32, "input.sources": 2}),
    "instant": (
        "mobile-instant",
        {"stft.size": 256, "selector.bins": 16, "design.length": 4, "design.ahead": 1},
    ),
    "babble": (
        "babble",
        {"input.sample_rate": 8000, "stft.size": 64, "stft.overlap": 0.5, "stft.band": 1500}
        | {"excerpt.seconds": 0.25, "selector.bins": 6, "cacgmm.iterations": 3, "permuter.starts": 2}
        | {"guided.sweeps": 2, "guided.iterations": 1, "wiener.updates": 2},
    ),
    "cacgmm": ("cacgmm", CLUSTERS | {"subspace.order": 3}),
    "mvdr": ("cacgmm", CLUSTERS | BEAMFORMER | {"subspace.order": 3}),
    "meeting": ("meeting", {"input.sample_rate": 8000, "listen.size": 64, "stft.size": 128}),
    "meeting-live": (
        "meeting-live",
        {"input.sample_rate": 8000, "listen.size": 256, "stft.size": 512, "enrol.most": 3}
        | {"levels": {"type": "speaking.level", "in": {"audio": "istft"}}},
    ),
    "fastmnmf": (
        "fastmnmf",
        {"input.sources": 3, "stft.size": 32, "stft.overlap": 0.5, "excerpt.seconds": 0.25}
        | {"fastmnmf.iterations": 2, "fastmnmf.bases": 2, "fastmnmf.updates": 2},
    ),
    "wpe": ("duet", WPE | {"stft.size": 128}),
    "subtracted": (
        "auxiva",
        {
            "stft.size": 128,
            "ica.iterations": 3,
            "rest": {"type": "background", "in": {"talkers": "istft", "audio": "input"}},
        },
    ),
    "choosing": (
        "duet",
        {
            "stft.size": 128,
            "array": {"type": "choice.array"},
            "given": {"type": "choice.given"},
            "played": {"type": "choice.playback"},
            "spare": {"type": "persons.spare", "in": {"audio": "input"}},
            "size": {"type": "choice.input"},
            "model": {"type": "choice.model"},
            "count": {"type": "choice.count", "in": {"counted": "istft"}},
        },
    ),
    "judging": (
        "duet",
        {
            "stft.size": 128,
            "input.sources": None,
            "voices": {"type": "voices.level", "in": {"audio": "input"}},
            "persons": {"type": "persons", "in": {"audio": "istft", "voices": "voices"}},
            "keep": {"type": "persons.keep", "in": {"audio": "istft", "persons": "persons"}},
            "levels": {"type": "turns", "in": {"audio": "keep"}},
            "spoken": {
                "type": "turns.spoken",
                "in": {"audio": "keep", "turns": "levels", "voices": "voices"},
            },
        },
    ),
    "third": (
        "mobile-plus",
        {
            "stft.size": 512,
            "selector.bins": 32,
            "input.sources": 2,
            "voices": {"type": "voices.level", "in": {"audio": "input"}},
            "third": {
                "type": "counter.third",
                "in": {"audio": "istft", "crowding": "crowding", "voices": "voices"},
            },
        },
    ),
    "speakerphone": (
        "speakerphone",
        {"input.array": "square", "input.sample_rate": 8000, "echo.tail": 16, "echo.reach": 16}
        | {"stft.size": 128, "echo_stft.size": 128},
    ),
    "sides": (
        "sides",
        {
            "input.sample_rate": 8000,
            "lines.block": 4,
            "lines.tail": 16,
            "lines.reach": 16,
            "lines.rehearse": 0,
        },
    ),
    "finishing": ("duet", FINISHING | {"stft.size": 128}),
    "network": ("duet", {"stft.size": 128, "duet.type": "onnx.mask", "duet.model": str(models.specimen())}),
    "duet": ("duet", {"stft.size": 128}),
    "auxiva": ("auxiva", {"stft.size": 128, "ica.iterations": 3}),
    "auxiva-array": ("auxiva", THREE),
    "auxica-array": ("auxiva", THREE | {"ica.coupled": False}),
    "ilrma": ("ilrma", THREE),
    "mixed": (
        "mobile",
        PAIR | {"ica.type": "ica.auxiliary", "permuter.type": "permuter.envelope"} | {"ica.tolerance": None},
    ),
    "trace-tanh": ("mobile-trace", PAIR | {"ica.nonlinearity": "tanh", "excerpt.seconds": 9}),
    "semiblind": ("mobile-semiblind", PAIR | {"stft.band": 3000, "ica.nonlinearity": "polar"}),
    "uniform-none": (
        "mobile",
        PAIR | {"selector.type": "selector.uniform", "permuter.type": "permuter.none"},
    ),
    "swapped-pair": (
        "mobile",
        PAIR
        | {"ica.type": "ica.quasi_newton", "ica.tolerance": None, "permuter.type": "permuter.tracking"}
        | {"scaler.type": "scaler.remainder", "filler.type": "filler.envelope"},
    ),
    "swapped-array": (
        "array-plus",
        array_specimens.SMALL
        | {"input.sample_rate": 8000, "input.sources": 3, "subspace.order": 4, "selector.spacing": 600}
        | {"permuter.type": "permuter.envelope", "refiner.rounds": 0, "filler.low_iterations": None}
        | {"filler.type": "filler.envelope", "postfilter.type": "postfilter.leakage"}
        | {"leakage": {"type": "leakage", "in": {"demixing": "sorter", "spectra": "long"}}},
    ),
    "unscaled": ("mobile", PAIR | {"scaler.type": "scaler.none"}),
    "all-oracle": (
        "mobile-fdica",
        {"stft.size": 32, "ica.iterations": 3, "excerpt.seconds": 0.25, "permuter.type": "permuter.oracle"},
    ),
}

# These are held to their promises on streams.
STREAMED = {"gate", "store", "store.selected", "covariance.running", "tracker", "counter.second"}
STREAMED |= {"onsets", "counter.places", "speaking.pair", "handover", "handover.samples"}
# This one asks for whole graphs, and is tested through `separate`.
DECIDING = {"choice.floor"}
# This one needs a model, and has its own tests.
PRETRAINED = {"voices.network"}


def specimen(name):
    return fb.load(*SPECIMENS[name])


def built_in():
    return {name for name, node in fb.node_types().items() if node.__module__.startswith("flowbss_nodes")}
