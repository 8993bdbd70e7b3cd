import flowbss as fb

from .common import Aligned, as_found, as_found_cost


class NoPermuter(fb.Node):
    """No permutation alignment: leaves every bin in ICA's order, to show what the permutation problem costs."""

    type = "permuter.none"
    equation = r"\mathbf{P}(k) = \mathbf{I}"

    def run(self, demixing: fb.Demixing) -> Aligned:
        return as_found(demixing)

    def plan(self, demixing: fb.Shape) -> tuple[fb.Shape, fb.Shape]:
        return demixing.given("aligned"), demixing

    def cost(self, out: fb.Shape) -> fb.Ops:
        return as_found_cost(out)
