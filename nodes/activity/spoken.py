import numpy as np
from pydantic import Field

import flowbss as fb

from .runs import bridged, runs
from .voices import STEP, Voices

DEAF = (
    0.5  # of the turns' time. A listener that hears speech in less has failed, as in strong echoes or a crowd
)


class SpokenTurns(fb.Node):
    """Keeps those parts of the turns in which a voice is heard, so that a knock or an engine gets none.

    If the listener hears no voice in most of their time, the turns stay as they are.
    """

    type = "turns.spoken"
    on_device = False
    finishing = True
    equation = r"a_i(l) \wedge P(\text{nobody} \mid l) < 1/2"

    pause: float = Field(1, ge=0, le=60, description="Fewer seconds without a voice end no turn.")

    def run(self, turns: fb.Turns, voices: Voices) -> fb.Turns:
        speech = bridged(voices.classes[0] < 0.5, STEP, self.pause)
        kept = []
        for talker, start, end in turns.turns:
            first, last = voices.at(np.array([start, end])).tolist()
            parts = runs(speech[first : last + 1])
            kept += [
                fb.Turn(talker, max(start, (first + a) * STEP), min(end, (first + b) * STEP))
                for a, b in parts
            ]
        kept = sorted(
            (turn for turn in kept if turn.end > turn.start), key=lambda turn: (turn.start, turn.talker)
        )
        heard, whole = (sum(turn.end - turn.start for turn in each) for each in (kept, turns.turns))
        return fb.Turns(tuple(kept)) if voices.weight and heard >= DEAF * whole else turns

    def plan(self, turns: fb.Shape) -> fb.Shape:
        return turns

    def cost(self, voices: fb.Shape) -> fb.Ops:
        return fb.Ops(other=voices.frames)
