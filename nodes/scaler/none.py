from typing import Annotated

import flowbss as fb


class NoScaler(fb.Node):
    """No rescaling: leaves every output at ICA's gain and phase, to show what the scaling ambiguity costs.

    What is heard is then ICA's own scaling. The natural gradient starts each bin at the same `level`, so the
    spectrum comes out nearly flat, and far louder than the recording: turn the volume down.
    """

    type = "scaler.none"
    equation = r"\mathbf{D}(k) = \mathbf{I}"

    def run(self, demixing: Annotated[fb.Demixing, fb.Port(needs=("aligned",))]) -> fb.Demixing:
        return demixing

    def plan(self, demixing: fb.Shape) -> fb.Shape:
        return demixing.given("scaled", reference="own")

    def cost(self, out: fb.Shape) -> fb.Ops:
        return fb.Ops()
