from typing import Annotated

import numpy as np
from pydantic import Field

import flowbss as fb


class NetworkMask(fb.Node):
    """Mask estimation by a neural network, from an ONNX file whose operations and weights are counted.

    The model takes the first microphone's magnitudes as (1, frame, bin), and gives masks as (1, talker, frame, bin).
    Wire it to the STFT, and not to an excerpt. It hears all frames at once, so it does not stream, and does not export to C.
    """

    type = "onnx.mask"
    equation = r"M_i(k,l) = f_i(|X_1|)(k,l)"
    causal = False
    model: str = Field(description="The ONNX file.")
    talkers: int = Field(2, ge=1, le=64, description="How many masks the model gives.")

    def run(self, spectra: Annotated[fb.Spectra, fb.Port(whitened=False)]) -> fb.Masks:
        magnitudes = np.abs(spectra.data[:, 0]).T
        masks = fb.Network(self.model).run(magnitudes[None])[0]
        if masks.shape != (due := (1, self.talkers, *magnitudes.shape)):
            message = f"{self.model} gives {masks.shape}, not {due}."
            raise fb.FlowbssError(message, "Order its masks (1, talker, frame, bin), and set `talkers`.")
        return fb.Masks.of(spectra, masks[0].transpose(2, 0, 1))  # type: ignore[return-value]

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        if not fb.Network(self.model).exists():
            raise fb.ParameterError(
                "model", f"names {self.model}, which is not a file.", "Name an ONNX model."
            )
        masks = fb.Masks.planned(spectra, self.talkers)
        return masks.given("aligned", "scaled", filter=fb.Ops(), rule=fb.Ops())

    def cost(self, spectra: fb.Shape) -> fb.Ops:
        magnitudes = spectra.frames * spectra.bins * fb.ops.MODULUS
        return magnitudes + fb.Network(self.model).ops((1, spectra.frames, spectra.bins))

    def workspace(self, spectra: fb.Shape) -> fb.Size:
        network = fb.Network(self.model)
        return network.weights + network.activations((1, spectra.frames, spectra.bins))
