"""The parts of a self-contained web page: pictures, players and templates."""

from __future__ import annotations

import re
from base64 import b64encode
from functools import cache
from io import BytesIO
from math import ceil, gcd
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from ..errors import printable
from ..signals import Real

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

DPI = 110
HEADROOM = 0.9  # of full scale, since resampling and MP3 overshoot
MOST_GAIN = 10 ** (30 / 20)  # brings a faint recording up, and leaves a silent room's hiss faint
SPEECH_RATE, WIDE_RATE = 16000, 32000  # MP3 knows only certain rates
# libsndfile's levels for 48 and 96 kbit/s. With less, the first frame cannot hold the header that states the delay.
COMPRESSION = {SPEECH_RATE: 0.73, WIDE_RATE: 0.77}


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    def readable(value: Any) -> Any:
        return printable(value) if type(value) is str else value

    loader = PackageLoader("flowbss.views")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "finalize": readable}
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, **options)


def page(template: str, **values: Any) -> str:
    """Fill a template of `templates/`. Every value is escaped unless it is `Markup`."""
    return _templates().get_template(template).render(**values)


def block_text(template: str, block: str, **values: Any) -> str:
    """One block of a template, as plain text."""
    found = _templates().get_template(template)
    return Markup("".join(found.blocks[block](found.new_context(values)))).striptags()


def _embedded(kind: str, content: BytesIO) -> str:
    return f"data:{kind};base64,{b64encode(content.getvalue()).decode()}"


def image(figure: Figure, description: str) -> Markup:
    from .pixels import Canvas

    content, canvas = BytesIO(), figure.canvas if isinstance(figure.canvas, Canvas) else Canvas(figure)
    canvas.print_figure(content, format="webp", dpi=DPI, pil_kwargs={"quality": 85, "method": 0})
    width, height = (round(side * DPI) for side in figure.get_size_inches())
    tag = Markup('<img src="{}" alt="{}" width="{}" height="{}">')
    return tag.format(_embedded("image/webp", content), printable(description), width, height)


def resampled(samples: Real, rate: int, to: int) -> Real:
    if rate == to and len(samples) > 1:
        return samples
    length = max(2, round(len(samples) * to / rate))
    parts = gcd(rate, to, 10)  # of a second. Whole ones make lengths at which an FFT is quick
    whole = ceil(max(len(samples) / rate, length / to) * parts)
    spectrum = np.fft.rfft(samples, whole * rate // parts, norm="forward")
    return np.fft.irfft(spectrum, whole * to // parts, norm="forward")[:length]


def gain(peak: float) -> float:
    """By which a page multiplies sound of this peak."""
    return HEADROOM / max(peak, HEADROOM / MOST_GAIN)


def sound(samples: Real, rate: int, peak: float | None = None) -> str:
    """The address of mono sound as MP3, which Safari plays too. Sounds that share a `peak` keep their relative levels.

    The bit rate is constant, since a browser seeks only roughly in any other MP3.
    """
    import soundfile

    scale = gain(max(peak or 0, float(np.abs(samples).max(initial=0))))
    content, to = BytesIO(), SPEECH_RATE if rate <= SPEECH_RATE else WIDE_RATE
    options = {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": COMPRESSION[to]}
    soundfile.write(content, resampled(scale * samples, rate, to), to, **options)
    return _embedded("audio/mpeg", content)


def player(samples: Real, rate: int, label: str, peak: float | None = None) -> Markup:
    """The players of one page hand their position on, so their sounds should begin at the same moment."""
    tag = Markup('<audio controls preload="metadata" aria-label="{}" src="{}"></audio>')
    return tag.format(printable(label), sound(samples, rate, peak))


def drawing(svg: bytes) -> Markup:
    """Graphviz's SVG, to stand inside a page. Its titles are internal names, which would show as tooltips."""
    text = svg.decode()
    return Markup(re.sub(r"<title>.*?</title>|<!--.*?-->", "", text[text.index("<svg") :], flags=re.DOTALL))


def drawing_image(svg: bytes, description: str) -> Markup:
    return Markup('<img src="{}" alt="{}">').format(_embedded("image/svg+xml", BytesIO(svg)), description)
