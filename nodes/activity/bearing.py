"""A talker's azimuth, by the steered response power with phase transform (SRP-PHAT; DiBiase, 2000)."""

import numpy as np

import flowbss as fb

from ..enhancement.speaking import directions
from ..linalg.vectors import squared


def cross_phases(x: fb.Complex, reference: fb.Complex, weights: fb.Real | float) -> fb.Complex:
    """(bin, channel): the weighted sum over frames of each microphone's phase against a reference (bin, frame)."""
    cross = x * reference.conj()[:, None]
    return np.asarray(
        (cross / (abs(cross) + np.float32(1e-30)) * np.atleast_2d(weights)[:, None]).sum(axis=2)
    )


class Compass:
    """Degrees as in a scene, from the array's y axis toward its x axis, or NaN without a geometry."""

    def __init__(self, array: fb.Array | None, microphones: tuple[int, ...], hertz: fb.Real) -> None:
        self.degrees, leads = (
            directions(array, microphones) if array else (np.array([np.nan]), np.zeros((1, len(microphones))))
        )
        self.steering = np.exp(-2j * np.pi * hertz[:, None, None] * leads.T).astype(np.complex64)

    def azimuths(self, cross: fb.Complex) -> fb.Real:
        """(talker,) from their `cross_phases`, (talker, bin, channel)."""
        response = squared(cross.swapaxes(0, 1) @ self.steering).sum(axis=0)
        return np.where(response.any(axis=1), self.degrees[response.argmax(axis=1)], np.nan).astype(
            np.float32
        )
