"""Random small programs as numpy runs them and as exported C does. It fails if any differ.

python tests/benchmarks/generated.py --minutes 60 --seed 1
"""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.programs import Outcome, compared, generated

BATCH = 40  # programs to a compilation


def outcomes_of(bodies, seed):
    """If the C does not compile, or a sanitizer stops it, the batch is halved until the program is found."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            return compared(bodies, Path(folder), seed)
    except Exception as error:
        if len(bodies) == 1:
            return [Outcome(bodies[0], "different", repr(error)[:1000])]
    half = len(bodies) // 2
    return outcomes_of(bodies[:half], seed) + outcomes_of(bodies[half:], seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    verdicts, reasons, end = Counter(), Counter(), time.monotonic() + 60 * options.minutes
    for batch in count():
        for outcome in outcomes_of([generated([options.seed, batch, n]) for n in range(BATCH)], batch):
            verdicts[outcome.verdict] += 1
            if outcome.verdict == "refused":
                reasons[re.sub("`.*?`", "…", outcome.detail.partition("exported: ")[2])] += 1
            if outcome.verdict == "different":
                print(f"# Batch {batch}: {outcome.detail}\n{outcome.body}\n", flush=True)
        print(f"{verdicts.total()} programs", end="\r", file=sys.stderr)
        if time.monotonic() > end:
            break
    for reason, times in reasons.most_common():
        print(f"{times:6} refused: {reason}")
    print(", ".join(f"{verdicts[each]} {each}" for each in ("agreed", "refused", "different", "invalid")))
    return bool(verdicts["different"])


if __name__ == "__main__":
    sys.exit(main())
