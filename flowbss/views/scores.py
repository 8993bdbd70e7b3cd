"""A run's scores as a table."""

from typing import Any

from ..signals.learned import LOST
from .table import Table

MEASURES = {
    "sdr": "SDR",
    "si_sdr": "SI-SDR",
    "sir": "SIR",
    "segmental_snr": "Segmental SNR",
    "cepstral_distortion": "Cepstral distortion",
}


def _diarization(parts: dict[str, float]) -> str:
    return (
        "Diarization error: {error:.1%} of the speech ({missed:.1%} missed, {false:.1%} false, {confused:.1%} confused)."
    ).format(**parts)


def _matched(metrics: dict[str, Any]) -> list[str]:
    """Talkers go by the numbers of their outputs, which a blind method cannot make those of the scene."""
    pairs = sorted(zip(metrics["outputs"], metrics["talkers"], strict=True))
    if all(output == image for output, image in pairs):
        return []
    (first, image), *rest = pairs
    others = "".join(f", {output} is {image}" for output, image in rest)
    return [f"The scene numbers them otherwise: talker {first} is its image {image}{others}."]


def _lost(metrics: dict[str, Any], count: int) -> list[str]:
    if not metrics.get("lost"):
        return []
    return [
        f"Lost: {metrics['lost']} of the {count} talkers. Each counts as {-LOST:g} dB worse than the mixture."
    ]


def score_table(metrics: dict[str, Any]) -> Table:
    turns = metrics.get("diarization", {})
    if "talkers" not in metrics:  # the true turns are known, but not each talker's sound
        names, shares = [name.capitalize() for name in turns], [f"{share:.1%}" for share in turns.values()]
        return Table("Diarization error, as a share of the speech", names, [shares], "rrrr")
    rows = [
        [
            name,
            *(f"{row[key]:.1f}" for key in ("mixture", "mean")),
            f"{row['gain']:+.1f}",
            f"{row['worst']:.1f}",
        ]
        for name, row in ((name, metrics[key]) for key, name in MEASURES.items())
    ]
    count = len(metrics["talkers"]) + metrics.get("lost", 0)
    return Table(
        f"Scores in dB, over {count} talker{'s' * (count > 1)}",
        ["Measure", "Mixture", "Separated", "Change", "Worst talker"],
        rows,
        "lrrrr",
        notes=[
            "Lower is better for cepstral distortion, and higher for the rest.",
            *_lost(metrics, count),
            *_matched(metrics),
            *([_diarization(turns)] if turns else []),
        ],
    )
