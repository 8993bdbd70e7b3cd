"""WPE beside nara_wpe on the same spectra, at equal settings.

python tests/benchmarks/dereverberation.py [CORPUS] [--set simulated] [--scenes N] [--separate]

The exit status is 1 if the outputs differ, or if it is not enough faster.
"""

import argparse
import os
import sys
import time
from itertools import groupby, product
from pathlib import Path

import numpy as np
from nara_wpe.wpe import wpe_v8
from scoring import one_thread

import flowbss as fb
from flowbss_nodes import Dereverberate, Wpe

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.echoes import alone, before

ALIKE = -30  # dB: the most that the difference may be, against the peer's output
FASTER = 5  # times, at least
GRAPHS = ("auxiva", "mobile-plus")


def ours(spectra):
    return Dereverberate().run(spectra=spectra, prediction=Wpe().run(spectra=spectra)).data


def theirs(spectra):
    return wpe_v8(np.ascontiguousarray(spectra.data, complex), taps=10, delay=3, iterations=3)


def timed(method, spectra):
    began = time.process_time()
    return method(spectra), time.process_time() - began


def figures(folder):
    """The difference in dB, and the seconds of each."""
    spectra = alone().run_files(folder)["short"]  # a run also loads the kernels
    (y, own), (truth, peer) = timed(ours, spectra), timed(theirs, spectra)
    return 20 * np.log10(np.linalg.norm(y - truth) / np.linalg.norm(truth)), own, peer


def separation(folders):
    """Each graph's mean gains in each room, without WPE and with it. A scene's name starts with its room."""
    for name, (room, scenes) in product(GRAPHS, [(k, list(g)) for k, g in groupby(folders, room_of)]):
        graphs = fb.load(name), before(name)
        scores = [[graph.run_files(scene).metrics for scene in scenes] for graph in graphs]
        for measure in ("sir", "sdr"):
            wet, dry = (np.mean([each[measure]["gain"] for each in side]) for side in scores)
            print(f"{name}, {room}: {measure.upper()} gains {wet:.1f} dB alone, and {dry:.1f} dB after WPE.")


def room_of(folder):
    return folder.name.split("_")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("FLOWBSS_CORPUS"))
    parser.add_argument("--set", default="simulated")
    parser.add_argument("--scenes", type=int, help="Only the first few.")
    parser.add_argument("--separate", action="store_true", help="Also score two graphs with and without it.")
    options = parser.parse_args()
    if not options.corpus:
        parser.error("name the corpus folder, or set FLOWBSS_CORPUS")
    folders = sorted((options.corpus / options.set).iterdir())[: options.scenes]
    with one_thread():
        apart, own, peer = np.array([figures(folder) for folder in folders]).T
    print(
        f"The difference is {np.median(apart):.0f} dB in the median scene, and {apart.max():.0f} dB at most."
    )
    print(
        f"{1e3 * own.mean():.0f} ms against {1e3 * peer.mean():.0f} ms: {peer.sum() / own.sum():.1f} times as fast."
    )
    if options.separate:
        separation(folders)
    sys.exit("Target missed." if apart.max() > ALIKE or peer.sum() < FASTER * own.sum() else 0)


if __name__ == "__main__":
    main()
