"""Numbers as people read them."""

from typing import Any

DIGITS = 3  # significant ones


def si(value: float, unit: str = "", digits: int = DIGITS) -> str:
    """Significant digits and a prefix: `57.8 M`, `772 kB`."""
    for prefix in ("", "k", "M", "G", "T", "P", "E"):
        if abs(value) < 999.5 or prefix == "E":
            break
        value /= 1000
    return f"{value:.{digits}g} {prefix}{unit}".strip()


def duration(seconds: float, digits: int = DIGITS) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.{digits}g} s" if seconds < 999 else f"{seconds:,.{digits - DIGITS}f} s"
    return f"{seconds * 1e3:.{digits}g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.{digits}g} µs"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def setting(value: Any) -> str:
    """A parameter's value as it would be typed."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "none"}[value]
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
