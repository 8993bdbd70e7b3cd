"""How soon the studio answers an edit: from the edit to the costs and their picture, and to the sound and scores.

python tests/benchmarks/studio.py

Each figure is the median over edits of early and late nodes, none made before, with the worker warm. The browser's share
is not in it. Process time is that of the server and the worker together, and is read from Linux's /proc.
The exit status is 1 if the clock misses a target.
"""

import asyncio
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from flowbss.studio.draft import Draft
from flowbss.studio.page.appraisal import appraise
from flowbss.studio.room import Room
from flowbss.studio.session import Budget
from flowbss.studio.worker import Runner

TARGETS = {"costs": 0.15, "sound": 0.5, "moving": 1.5}  # seconds
FRAMES = {"mobile": 128, "mobile-plus": 270}  # milliseconds, as they are bundled
ROUNDS = 5


def clocks(runner):
    """The clock, and the process time."""
    threads = Path(f"/proc/{runner.process.pid}/task").glob("*/schedstat")
    worker = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return np.array([time.perf_counter(), time.process_time() + worker])


async def measure(name, runner):
    draft = Draft.start(name, runner.folder)
    room, times = Room.for_graph(draft.graph), defaultdict(list)
    nodes = draft.graph.nodes
    appraise(draft, Budget(), ())
    await runner.run(draft, room)
    for n in range(ROUNDS):
        for edit in (
            ("stft", "size", f"{FRAMES[name] + 8 * (n + 1)}ms"),
            ("selector", "bins", nodes["selector"].bins + n + 1),
            ("ica", "iterations", nodes["ica"].iterations + n + 1),
        ):
            began = clocks(runner)
            draft = draft.set(*edit)
            assert appraise(draft, Budget(), ()).cost
            times["costs"].append(clocks(runner) - began)
            take = await runner.run(draft, room)
            assert edit[0] in take.ran and take.wavs and take.scores
            times["sound"].append(clocks(runner) - began)
        began = clocks(runner)
        room = room.moved(0, 1.5 + n / 10, 3)
        take = await runner.run(draft, room)
        assert take.ran and take.wavs and take.scores
        times["moving"].append(clocks(runner) - began)
    return times


def main():
    missed = False
    with TemporaryDirectory() as folder:
        runner = Runner(Path(folder))
        for name in FRAMES:
            for what, times in asyncio.run(measure(name, runner)).items():
                (clock, process), worst = np.median(times, axis=0), np.max(times, axis=0)[0]
                print(
                    f"{name}, {what}: {clock:.3f} s (worst {worst:.3f}, process {process:.3f}), target {TARGETS[what]}"
                )
                missed |= clock > TARGETS[what]
        runner.close()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
