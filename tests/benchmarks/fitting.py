"""Fitted graphs, on scenes that the search never hears.

python tests/benchmarks/fitting.py CORPUS [--profile NAME]

Streams are scored after their first 3 s.
"""

import argparse
from pathlib import Path

import numpy as np
from scoring import one_thread
from streaming import on_corpus

import flowbss as fb

ROWS = (
    ("mobile", "c55x", None, "as it is"),
    ("mobile-plus", "c55x", {"load": 0.08}, "`--load 0.08`"),
    ("mobile", "cortex-m4f", {}, "none"),
    ("mobile-live", "cortex-m4f", {"stream": True}, "`--stream`"),
)


def gain(graph, folder, live):
    if live:
        return on_corpus(graph, folder)[0]
    return np.mean([graph.run_files(scene).metrics["sdr"]["gain"] for scene in sorted(folder.iterdir())])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--profile", help="Only the rows of this profile.")
    arguments = parser.parse_args()
    print(
        "| Graph | Profile | Options of `fit` | Load | `simulated` | `measured` |\n|---|---|---|--:|--:|--:|"
    )
    for name, profile, options, label in ROWS:
        if arguments.profile not in (None, profile):
            continue
        graph = fb.load(name) if options is None else fb.fit(name, profile, workers=1, **options).graph
        live = "stream" in (options or {})
        gains = (f"{gain(graph, arguments.corpus / each, live):.1f} dB" for each in ("simulated", "measured"))
        load = graph.cost(profile, stream=live).load
        print(f"| `{name}` | `{profile}` | {label} | {load:.3f} | {' | '.join(gains)} |", flush=True)


if __name__ == "__main__":
    with one_thread():
        main()
