"""YAML text as a document, within limits on nesting and aliases."""

import re
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ..errors import DocumentError, FlowbssError, Problem
from .model import Document, Keys

MAX_DEPTH = 24
MAX_DIGITS = 100  # a longer number stays text
MAX_VALUES = 50_000  # after aliases are expanded
NO_BREAK = "\N{NO-BREAK SPACE}"  # comes with text copied from a web page, and looks like any space


def _no_break(place: str) -> Problem:
    message = "this line has a no-break space (U+00A0), which YAML does not take for a space."
    return Problem(place, message, "Type the spaces again.")


class _Reader:
    """Walks the YAML node tree itself, since loaders lose positions and expand aliases without limit."""

    def __init__(self, name: str, trusted: bool) -> None:
        self.yaml = YAML(typ="safe", pure=not trusted)
        self.yaml.max_depth = MAX_DEPTH
        self.document = Document(name)
        self.problems: list[Problem] = []
        self.values = 0

    def at(self, mark: Any) -> str:
        return f"{self.document.name}:{mark.line + 1}:{mark.column + 1}"

    def spend(self, node: Node, depth: int) -> None:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            limit = f"{MAX_DEPTH} levels" if depth > MAX_DEPTH else f"{MAX_VALUES:,} values"
            message = f"the file grows past {limit} once its aliases are expanded."
            raise DocumentError([Problem(self.at(node.start_mark), message, "Use fewer aliases.")])

    def value(self, node: Node, keys: Keys) -> Any:
        self.spend(node, len(keys))
        self.document.places.setdefault(keys, self.at(node.start_mark))
        tag = str(node.tag).removeprefix("tag:yaml.org,2002:")
        if tag == "map" and isinstance(node, MappingNode):
            pairs = self.pairs(node, len(keys))
            self.document.places.update({(*keys, k): self.at(at.start_mark) for k, (at, _) in pairs.items()})
            return {key: self.value(value, (*keys, key)) for key, (_, value) in pairs.items()}
        if tag == "seq" and isinstance(node, SequenceNode):
            return [self.value(item, (*keys, index)) for index, item in enumerate(node.value)]
        if tag in ("str", "timestamp", "value") and isinstance(node, ScalarNode):
            if not node.style and f":{NO_BREAK}" in node.value and "description" not in keys:
                self.problems.append(_no_break(self.at(node.start_mark)))
            return node.value.strip()
        if tag in ("int", "float", "bool", "null") and isinstance(node, ScalarNode):
            if len(node.value) > MAX_DIGITS:
                return node.value
            try:
                return self.yaml.constructor.construct_object(node)
            except (ValueError, KeyError, IndexError):
                return node.value  # as text, which the model then refuses by name
        self.problems.append(
            Problem(self.at(node.start_mark), f"the tag {tag} is not allowed.", "Remove it.")
        )
        return None

    def pairs(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values, with `<<` merged in."""
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self.spend(key, depth)
            bases = value.value if isinstance(value, SequenceNode) else [value]
            if not isinstance(key.value, str):
                self.problems.append(Problem(self.at(key.start_mark), "a key must be plain text."))
            elif NO_BREAK in key.value.rstrip():
                self.problems.append(_no_break(self.at(key.start_mark)))
            elif key.value == "<<" and all(isinstance(base, MappingNode) for base in bases):
                for base in bases:
                    merged = self.pairs(base, depth + 1) | merged
            elif first := own.get(key.value.strip()):
                message = f"{key.value} is given twice, first on line {first[0].start_mark.line + 1}."
                self.problems.append(Problem(self.at(key.start_mark), message, "Keep one of them."))
            else:
                own[key.value.strip()] = (key, value)
        return merged | own


def _syntax_problem(error: MarkedYAMLError, name: str) -> Problem:
    """Text pasted from a page brings no-break spaces and fences, and the parser stumbles only further on."""
    mark = error.problem_mark
    for number, line in enumerate((mark.buffer or "").splitlines()[: mark.line + 1], 1):
        if found := re.match(f" *{NO_BREAK}|[^#]*?[:,-]{NO_BREAK}", line):
            return _no_break(f"{name}:{number}:{found.end()}")
        if line.startswith("```"):
            return Problem(f"{name}:{number}:1", "this line is a Markdown fence.", "Remove the ``` lines.")
    tab = "'\\t'" in str(error.problem)
    fix = "Use spaces, not tabs." if tab else "Check indentation and brackets; quote text with a colon."
    return Problem(
        f"{name}:{mark.line + 1}:{mark.column + 1}", f"this is not valid YAML: {error.problem}.", fix
    )


def parse(text: str | bytes, name: str, trusted: bool = False) -> Document:
    """Read YAML text. `name` stands for it in messages.

    Only `trusted` text goes to the library's parser in C, which is quick but sets no limit on nesting.
    """
    reader = _Reader(name, trusted)
    try:
        roots = [root for root in reader.yaml.compose_all(text) if root.value != ""]
        if len(roots) > 1:
            raise FlowbssError(
                f"{reader.at(roots[1].start_mark)}: a second document starts here.", "Keep one."
            )
        reader.document.data = reader.value(roots[0], ()) if roots else None
    except MaxDepthExceededError as error:
        message = f"the nesting is deeper than {MAX_DEPTH} levels."
        raise DocumentError([Problem(reader.at(error.problem_mark), message, "Flatten it.")]) from None
    except MarkedYAMLError as error:
        raise DocumentError([_syntax_problem(error, name)]) from None
    except (YAMLError, AssertionError):  # ruamel asserts on an unknown %YAML directive
        raise FlowbssError(f"{name} is not YAML text in UTF-8.", "Save it as UTF-8.") from None
    if reader.problems:
        raise DocumentError(reader.problems)
    return reader.document
