"""What every ICA node does before and after its iterations."""

import numpy as np

import flowbss as fb

SINGULAR = -700  # log |det W|: below it, double precision cannot hold the inverse


def plan_ica(spectra: fb.Shape, selection: fb.Shape | None, iterations: fb.Formula) -> fb.Shape:
    if (talkers := spectra.sources.value) > (microphones := spectra.microphones.value):
        message = f"{talkers:.0f} talkers cannot be separated with {microphones:.0f} microphones."
        fix = "Ask for at most as many talkers as there are live microphones. If the recording has more, set input.microphones."
        raise fb.ParameterError("input.sources", message, fix)
    learned_on = spectra.but(bins=(selection or spectra).bins)
    out = fb.Separator.planned(learned_on).but(iterations=iterations)
    return out.given("complete") if selection and "all bins" in selection.facts else out


def ica_batch(order: int) -> int:
    """The bins that one thread takes at a time: a few milliseconds of work, which grows with the square of the order."""
    return 1 + 4096 // order**2


def finish(spectra: fb.Spectra, unmixing: fb.Complex, power: fb.Real, convergence: fb.Real) -> fb.Demixing:
    """Demixing from the matrices learned on `spectra`. A singular one, as in a silent bin, is left out."""
    unmixing = unmixing.astype(np.complex128)
    invertible = np.linalg.slogdet(unmixing).logabsdet > SINGULAR
    unmixing[~invertible] = np.eye(unmixing.shape[1])
    valid = invertible[:, None] & (power > 0)
    references = tuple(range(unmixing.shape[1]))
    mixing = np.linalg.inv(unmixing)
    if isinstance(spectra, fb.Subspace):  # the pseudo-inverse of U V is that of V times the inverse of U
        unmixing, mixing = unmixing @ spectra.whitening, spectra.colouring @ mixing
    return fb.Demixing(spectra.grid, unmixing, references, mixing, valid, power, convergence)


def finish_cost(out: fb.Shape) -> fb.Ops:
    n = out.outputs
    each = fb.ops.solve(n, 0) + fb.ops.solve(n, n)
    return out.bins * (each + 2 * fb.ops.matmul(n, n, out.microphones) if "whitened" in out.facts else each)


def on_channels(matrices: fb.Complex, spectra: fb.Spectra) -> fb.Complex:
    """Matrices for the microphones, as they act on spectra that may be whitened."""
    return matrices @ spectra.colouring if isinstance(spectra, fb.Subspace) else matrices
