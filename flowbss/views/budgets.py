"""A verdict in words, for every command, picture and page. `explorer.js` repeats it for the sliders."""

from ..cost.verdict import Limit, Verdict
from .units import DIGITS, duration, si

MOST_DIGITS = 15  # that a float holds


def figure(name: str, value: float, digits: int) -> str:
    """An amount of the budget of this name, with its unit."""
    if name == "load":
        return f"{value:.{digits}g}"
    return si(value, "B", digits) if name == "memory" else duration(value, digits)


def digits_for(limit: Limit) -> int:
    """As many as it takes to tell what is needed from what is allowed."""
    for digits in range(DIGITS, MOST_DIGITS):
        if figure(limit.name, limit.needed, digits) != figure(limit.name, limit.allowed, digits):
            return digits
    return DIGITS


def needed(limit: Limit) -> str:
    return figure(limit.name, limit.needed, digits_for(limit))


def allowed(limit: Limit) -> str:
    """A load is given as it was typed."""
    return figure(limit.name, limit.allowed, MOST_DIGITS if limit.name == "load" else digits_for(limit))


def used(limit: Limit) -> str:
    """Its share of the budget, which is 100% only if it is all of it."""
    texts = (f"{limit.share:.{decimals}%}" for decimals in range(MOST_DIGITS))
    return next((text for text in texts if float(text[:-1]) != 100), "100%")


def against(limit: Limit) -> str:
    return f"{needed(limit)} of a budget of {allowed(limit)}"


def excess(verdict: Verdict) -> str:
    """What it needs of each budget that it exceeds."""
    forms = {"load": "a load of {}", "memory": "{} of memory", "latency": "a latency of {}"}
    return " and ".join(
        f"{forms.get(limit.name, '{} for a hop').format(needed(limit))} against {allowed(limit)}"
        for limit in verdict.exceeded
    )


def outcome(verdict: Verdict) -> str:
    """The verdict as one sentence."""
    as_stream = (verdict.stream or verdict).fits
    if verdict.fits:
        return f"Fits {verdict.device}." if as_stream else f"Fits {verdict.device} for clips only."
    if as_stream:
        return f"Does not fit {verdict.device} for clips, but fits as a live stream."
    return f"Does not fit {verdict.device}."


def cell(verdict: Verdict, why: bool = True) -> str:
    """The verdict under the heading `Fits`."""
    as_stream = (verdict.stream or verdict).fits
    if verdict.fits:
        return "yes" if as_stream else "for clips only"
    if as_stream:
        return "as a stream only"
    return f"no: {', '.join(limit.name for limit in verdict.exceeded)}" if why and verdict.exceeded else "no"


def caveats(verdict: Verdict) -> list[str]:
    """What must be said wherever the verdict is."""
    lines = []
    if not verdict.links:
        lines.append("It does not link within that memory.")
    if verdict.fits and verdict.stream and not verdict.stream.fits:
        lines.append(f"On a live stream it needs {excess(verdict.stream)}.")
    if verdict.fixed_point:
        lines.append(f"This presumes a port to fixed point: {verdict.device} has no floating point.")
    return lines
