# steady.py
from dataclasses import replace

import flowbss as fb


class SteadyDirections(fb.StateNode):
    """Averages each pass's directions with those before."""

    type = "steady"

    def start(self):
        return []

    def learn(self, state, directions: fb.Directions) -> fb.Directions:
        state[:] = [0.7 * state[0] + 0.3 * directions.leads if state else directions.leads]
        return replace(directions, leads=state[0])

    def plan(self, directions: fb.Shape) -> fb.Shape:
        return directions

    def cost(self, directions: fb.Shape) -> fb.Ops:
        return directions.outputs * fb.Ops(mul=2, add=1)

    def workspace(self, directions: fb.Shape) -> fb.Size:
        return directions.outputs
