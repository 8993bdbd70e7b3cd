"""The source says `if` where it means it, and never multiplies a list, a tuple or a string by a truth value."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
QUESTION = re.compile(
    r"(^|_)(is|has)(_|instance|subclass|attr|close|finite|nan|atty|digit|$)|^(bool|any|all|startswith|endswith)$"
)


def is_literal_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.JoinedStr | ast.ListComp)


def is_truth_value(node):
    if isinstance(node, ast.Call):
        return bool(QUESTION.search(ast.unparse(node.func).rpartition(".")[2]))
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    return isinstance(node, ast.Compare | ast.BoolOp)


def hidden_conditions(source):
    """The lines on which a product stands for an `if`."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        for one, other in ((node.left, node.right), (node.right, node.left))
        if is_literal_sequence(one) and is_truth_value(other)
    ]


@pytest.mark.parametrize(
    "line", ["[x] * (a > b)", "(x,) * (not a)", "'s' * bool(a)", "(a and b) * f'{x}'", "[x] * p.is_dir()"]
)
def test_a_product_that_stands_for_if_is_found(line):
    assert hidden_conditions(line) == [1]


@pytest.mark.parametrize("line", ["[0] * count", "' ' * len(name)", "gain * (level > floor)"])
def test_repetition_and_masking_are_let_be(line):
    assert hidden_conditions(line) == []


def test_no_product_in_the_source_stands_for_if():
    files = [path for folder in ("flowbss", "nodes") for path in sorted((ROOT / folder).rglob("*.py"))]
    assert files
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in files
        for line in hidden_conditions(path.read_text("utf-8"))
    ]
    assert found == []
