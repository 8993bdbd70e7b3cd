"""A run's scores as a table."""

from typing import Any

from ..signals.metrics import LOST, METRICS
from .table import Table

CELLS = {
    "Mixture": "{mixture:.1f}",
    "Separated": "{mean:.1f}",
    "Change": "{gain:+.1f}",
    "Worst talker": "{worst:.1f}",
}


def _matched(metrics: dict[str, Any]) -> str:
    """Talkers go by the numbers of their outputs, which a blind method cannot make those of the scene."""
    pairs = sorted(zip(metrics["outputs"], metrics["talkers"], strict=True))
    if all(output == image for output, image in pairs):
        return ""
    (first, image), *rest = pairs
    others = "".join(f", {output} is {image}" for output, image in rest)
    return f"The scene numbers them otherwise: talker {first} is its image {image}{others}."


def score_table(metrics: dict[str, Any]) -> Table:
    turns = metrics.get("diarization", {})
    if "talkers" not in metrics:  # the true turns are known, but not each talker's sound
        names, shares = [name.capitalize() for name in turns], [f"{share:.1%}" for share in turns.values()]
        return Table("Diarization error, as a share of the speech", names, [shares], "rrrr")
    rows = [
        [each.label, *(cell.format(**metrics[key]) for cell in CELLS.values())]
        for key, each in METRICS.items()
        if key in metrics
    ]
    lost = metrics.get("lost", 0)
    count = len(metrics["talkers"]) + lost
    notes = ["Lower is better for cepstral distortion, and higher for the rest."]
    if lost:
        notes.append(
            f"Lost: {lost} of the {count} talkers. Each counts as {-LOST:g} dB worse than the mixture."
        )
    notes.append(_matched(metrics))
    if turns:
        parts = "{missed:.1%} missed, {false:.1%} false, {confused:.1%} confused".format(**turns)
        notes.append(f"Diarization error: {turns['error']:.1%} of the speech ({parts}).")
    title = f"Scores in dB, over {count} {'talkers' if count > 1 else 'talker'}"
    title = "Scores in dB, against the sum of the talkers" if metrics.get("together") else title
    return Table(title, ["Measure", *CELLS], rows, "lrrrr", notes=notes)
