"""The measures of quality by name: the built-in ones, and those that users declare."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..errors import FlowbssError

LOST = -10.0  # dB of gain for a talker who has no output: far worse than leaving the mixture as it is


class Metric(NamedTuple):
    """`source` is the function or the node class that computes it, unless `metrics` always does."""

    label: str
    unit: str = "dB"
    lower_is_better: bool = False
    penalty: float = -LOST  # how much worse than the mixture a lost talker counts
    source: Any = None

    def merit(self, value: float) -> float:
        """A score or a gain, with the sign that makes higher better."""
        return -value if self.lower_is_better else value

    @property
    def lost(self) -> float:
        """The gain of a talker who has no output."""
        return self.merit(-self.penalty)


METRICS = {
    "sdr": Metric("SDR"),
    "si_sdr": Metric("SI-SDR"),
    "sir": Metric("SIR"),
    "segmental_snr": Metric("Segmental SNR"),
    "cepstral_distortion": Metric("Cepstral distortion", lower_is_better=True),
}
STANDARD = tuple(METRICS)
METRICS["echo_removed"] = Metric("Echo removed")  # only where there is a playback


def metric(
    source: Callable[..., Any] | None = None,
    *,
    label: str = "",
    unit: str = "",
    lower_is_better: bool = False,
    penalty: float = -LOST,
) -> Any:
    """Declares a measure: a function of (reference, estimate, rate), or a node that adds it to `Scores`.

    Its name is the function's, or the last word of the node's type.
    """
    if source is None:
        return partial(metric, label=label, unit=unit, lower_is_better=lower_is_better, penalty=penalty)
    name = name_of(source)
    if not name.isidentifier():
        raise FlowbssError(f"a measure cannot be called {name}.", "Define it with `def`, under a plain name.")
    if name in METRICS and getattr(METRICS[name].source, "__module__", None) != source.__module__:
        raise FlowbssError(f"there is already a measure called {name}.", "Choose another name.")
    METRICS[name] = Metric(label or name, unit, lower_is_better, abs(penalty), source)
    return source


def name_of(source: Any) -> str:
    return str(getattr(source, "type", getattr(source, "__name__", source))).rpartition(".")[2]
