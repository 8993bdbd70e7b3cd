"""Equations and cost formulas for a web page."""

import html
import re
from typing import Any
from xml.etree.ElementTree import Element

from markupsafe import Markup, escape

from ..formula import Formula, Symbol, decimal

MATH_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "width", "accent", "movablelimits"}


def equation(latex: str) -> Markup:
    """LaTeX as MathML, or as plain text if it cannot be read."""
    from latex2mathml.converter import convert_to_element

    def written(element: Element) -> str:
        attributes = "".join(
            f' {key}="{escape(value)}"' for key, value in element.items() if key in MATH_ATTRIBUTES
        )
        text = html.unescape(element.text or "")
        if operator := re.fullmatch(r"\\([A-Za-z]+)", text):  # a name that the converter lacks, like \arg
            return f'<mo lspace="0.17em" rspace="0.17em">{operator[1]}</mo>'
        return f"<{element.tag}{attributes}>{escape(text)}{''.join(map(written, element))}</{element.tag}>"

    try:
        return Markup(written(convert_to_element(latex, display="block")))
    except Exception:  # the converter has no base class for its errors
        return Markup("<code>{}</code>").format(latex)


def formula(value: Formula) -> Markup:
    """As MathML, a term to an element so that long sums wrap."""
    return Markup(" ").join(Markup("<math>{}</math>").format(term) for term in _terms(value))


def symbol(name: str) -> Markup:
    base, _, index = name.rstrip("'").partition("_")
    primes = "\N{PRIME}" * (len(name) - len(name.rstrip("'")))
    shown = Markup("<msub><mi>{}</mi><mi>{}</mi></msub>" if index else "<mi>{}</mi>").format(base, index)
    return Markup("<mrow>{}<mtext>{}</mtext></mrow>").format(shown, primes) if primes else shown


def _grouped(number: float) -> str:
    """With spaces between the thousands, since commas part a function's arguments."""
    return f"{number:,.0f}".replace(",", "\N{NARROW NO-BREAK SPACE}") if number >= 1e4 else decimal(number)


def _terms(value: Formula) -> list[Markup]:
    def factor(atom: Any, power: int) -> Markup:
        if isinstance(atom, Symbol):
            base = symbol(atom.name)
        else:
            inner = Markup("<mo>,</mo>").join(Markup().join(_terms(each)) for each in atom.arguments)
            name = symbol(atom.name.replace("log2", "log_2"))
            base = Markup('<mrow>{}<mo stretchy="false">(</mo>{}<mo stretchy="false">)</mo></mrow>').format(
                name, inner
            )
        return base if power == 1 else Markup("<msup>{}<mn>{}</mn></msup>").format(base, power)

    terms: list[Markup] = []
    for weight, factors in value.ordered():
        above = [factor(atom, power) for atom, power in factors if power > 0]
        if not above or abs(weight) != 1:
            above.insert(0, Markup("<mn>{}</mn>").format(_grouped(abs(weight))))
        below = (Markup("<mo>/</mo>") + factor(atom, -power) for atom, power in factors if power < 0)
        sign = Markup()
        if terms or weight < 0:
            sign = Markup('<mo form="infix">{}</mo>').format("−" if weight < 0 else "+")
        terms.append(sign + Markup('<mspace width="0.2em"></mspace>').join(above) + Markup().join(below))
    return terms or [Markup("<mn>0</mn>")]
