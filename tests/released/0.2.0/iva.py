# iva.py
import numpy as np
from pydantic import Field

import flowbss as fb

FLOOR = 1e-6  # whitened spectra have unit power


class GaussIva(fb.Node):
    """Independent vector analysis with a variance for each talker and frame."""

    type = "ica.gauss"
    iterations: int = Field(20, ge=1, description="How often every row is updated.")

    def run(self, spectra: fb.Spectra) -> fb.Demixing:
        x = spectra.data.astype(complex)  # (bin, channel, frame)
        bins, channels, frames = x.shape
        eye = np.tile(np.eye(channels, dtype=complex), (bins, 1, 1))
        w = eye.copy()  # (bin, output, channel)
        for _ in range(self.iterations):
            r = (abs(w @ x) ** 2).mean(axis=0) + FLOOR  # (output, frame)
            for i in range(channels):
                v = (x * (1 / (frames * r[i]))) @ x.conj().mT + FLOOR * eye  # V = mean of x x^H / r
                u = np.linalg.solve(w @ v, eye[:, :, [i]])  # u = (W V)^-1 e
                w[:, [i]] = u.conj().mT / np.sqrt((u.conj().mT @ v @ u).real)
        return fb.Demixing.of(spectra, w)

    def plan(self, spectra: fb.Shape) -> fb.Shape:
        return fb.Demixing.planned(spectra).given("aligned")

    def cost(self, spectra: fb.Shape, out: fb.Shape) -> fb.Ops:
        n, frames, ops = spectra.channels, spectra.frames, fb.ops
        variance = ops.matmul(1, n, frames) + frames * (ops.MODULUS + fb.Ops(mul=1, add=1))
        covariance = n * frames * fb.Ops(mul=2) + ops.matmul(n, frames, n)
        row = ops.matmul(n + 1, n, n) + ops.solve(n, 1) + fb.Ops(div=2 * n + 1)
        updates = self.parameter("iterations", "N_I") * n * spectra.bins
        return updates * (variance + covariance + row) + ops.demixing(spectra, out)
