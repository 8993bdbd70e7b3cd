"""What pages say of every graph and node holds for any recording and any setting, and is typeset."""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import pytest

import flowbss as fb
from flowbss import documents
from flowbss.formula import maximum, symbol
from flowbss.node import node_types
from flowbss.views import mathml, pictures

WORDS = (
    "three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty sixty hundred"
)
NUMBER = rf"(?:\d+(?:\.\d+)?|{WORDS.replace(' ', '|')})"
UNITS = "microphones|channels|talkers|people|bins|frames|iterations|steps|taps|seconds|s|ms|cm|m|k?Hz"
QUANTITY = re.compile(rf"\b{NUMBER} (?:{UNITS})\b", re.IGNORECASE)
# Constants of a node's code, which no setting and no recording changes.
CONSTANTS = {
    "assessor.crowding": {"20 s"},
    "voices.network": {"16 kHz", "10 s"},
    "fastmnmf": {"16 channels"},
    "fingerprints": {"1 kHz"},
    "points": {"200 bins"},
    "wiener": {"670 Hz", "three talkers"},
    "bins.py": {"nine bins"},
}
BUILT_IN = {name: node for name, node in node_types().items() if node.__module__.startswith("flowbss_nodes")}


def texts(source):
    nodes = ast.walk(ast.parse(textwrap.dedent(source)))
    return " | ".join(
        each.value for each in nodes if isinstance(each, ast.Constant) and type(each.value) is str
    )


def test_no_graphs_description_holds_a_number():
    for name in documents.bundled("graphs"):
        assert not re.search(rf"\b({NUMBER}|two)\b", fb.load(name).pipeline.description, re.IGNORECASE), name


def test_nodes_captions_and_the_explorer_state_no_quantity_that_can_change():
    said = {
        name: " ".join(f"{node.__doc__} {texts(inspect.getsource(node.picture))}".split())
        for name, node in BUILT_IN.items()
    }
    folder = Path(pictures.__file__).parent
    said |= {path.name: texts(path.read_text("utf-8")) for path in folder.glob("*.py")}
    said |= {"explorer.html": (folder.parent / "templates/explorer.html").read_text("utf-8")}
    for kind in {kind for node in BUILT_IN.values() for kind in node.outputs().values()}:
        if hasattr(kind, "picture"):
            said[kind.__name__] = texts(inspect.getsource(kind.picture))
    assert {name: found for name, text in said.items() if (found := set(QUANTITY.findall(text)))} == CONSTANTS


def test_every_equation_is_typeset():
    shown = {name: mathml.equation(node.equation) for name, node in BUILT_IN.items() if node.equation}
    assert [name for name, each in shown.items() if "\\" in each or not each.startswith("<math")] == []
    assert ">arg<" in shown["duet"]


def test_symbols_of_one_name_merge_or_get_primes():
    a, b, c = (symbol("N_S", "talkers", value) for value in (2, 2, 3))
    assert (a * b + 3 * a * a + maximum(a, b) / b).text() == "4 N_S^2 + 1"
    assert (a * c).text(names=(a * c).names()) == "N_S N_S'"
    assert (2097152 * a + a * a / 80000).text() == "2097152 N_S + 0.0000125 N_S^2"
    assert "2\N{NARROW NO-BREAK SPACE}097\N{NARROW NO-BREAK SPACE}152" in mathml.formula(2097152 * a)


@pytest.mark.parametrize("name", ["mobile-plus", "array-plus", "meeting", "dhma", "babble"])
def test_no_formula_repeats_a_symbol_or_has_an_exponent(name):
    cost = fb.load(name).cost()
    formulas = [cost.as_dict()["total"]["formula"]]
    formulas += [node.block.total.text(names=node.block.total.names()) for node in cost.nodes]
    assert not re.search(r"\de[-+]\d|\b(N_\w+)(\^\d)? \1(?![\w'\[])", " ; ".join(formulas))
