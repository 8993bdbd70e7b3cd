"""Changing YAML text to hold other data, by splices that leave its layout and its comments as they were typed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import StringIO
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import ScalarToken

from .. import documents
from ..errors import FlowbssError

Keys = tuple[str, ...]
ABSENT: Any = object()
WIDTH = 1 << 20  # characters, so that no value is folded


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """The values to write, and then the keys to delete, so that no mapping is empty on the way."""
    for key, value in new.items():
        before = old.get(key, ABSENT)
        if isinstance(before, dict) and isinstance(value, dict) and before and value:
            yield from (((key, *keys), each) for keys, each in differences(before, value))
        elif before != value or isinstance(before, bool) != isinstance(value, bool):
            yield (key,), value
    yield from (((key,), ABSENT) for key in old if key not in new)


def rewritten(text: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """The text, which holds `old`, changed to hold `new`. The comments of what is deleted stay where it stood."""
    spliced = text
    with suppress(LookupError, YAMLError, FlowbssError):
        for keys, value in differences(old, new):
            spliced = _changed(spliced.replace("\r\n", "\n"), keys, value)
        spliced = spliced.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else spliced
        if documents.parse(spliced, "").data == new:
            return spliced
    # An alias shares what was to change. The data is then spelled out, below the comments.
    lines = [*comments(text).values(), *(_entry(key, value, 0) for key, value in new.items())]
    return "\n".join(lines) + "\n"


def comments(text: str) -> dict[int, str]:
    """By where they start. A `#` within a scalar starts none."""
    if "#" not in text:
        return {}
    blanked = list(text)
    for token in YAML(typ="safe", pure=True).scan(text):
        if isinstance(token, ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            start = text.find("\n", start, end) + 1 or end if token.style in ("|", ">") else start
            blanked[start:end] = text[start:end].replace("#", "_")
    return {found.start(): found[0] for found in re.finditer(r"#[^\r\n]*", "".join(blanked))}


def _changed(text: str, keys: Keys, value: Any) -> str:
    mapping = next(root for root in YAML(typ="safe", pure=True).compose_all(text) if root.value != "")
    for key in keys[:-1]:
        mapping = mapping.value[_index(mapping)[key]][1]
    index = _index(mapping).get(keys[-1])
    if value is ABSENT:
        return _deleted(text, mapping, _index(mapping)[keys[-1]])
    if index is None:
        return _added(text, mapping, keys[-1], value)
    name, old = mapping.value[index]
    end = _end(text, name, old)
    if old.start_mark.line == name.end_mark.line and old.value != "":
        return _splice(text, old.start_mark.index, end, flow(value))
    return _splice(text, name.end_mark.index, end, f": {flow(value)}")


def _index(mapping: Node) -> dict[str, int]:
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return {key.value.strip(): index for index, (key, _) in enumerate(pairs)}


def _added(text: str, mapping: MappingNode, key: str, value: Any) -> str:
    first, end = mapping.value[0][0].start_mark, _end(text, *mapping.value[-1])
    entry = _entry(key, value, None if mapping.flow_style else first.column)
    between = ", " if mapping.flow_style else "\n" + " " * first.column
    if key == "type":  # it is read first
        return _splice(text, first.index, first.index, entry + between)
    end = end if mapping.flow_style else _line(text, end)[1]
    return _splice(text, end, end, between + entry)


def _deleted(text: str, mapping: MappingNode, index: int) -> str:
    pairs = mapping.value
    start, end = pairs[index][0].start_mark.index, _end(text, *pairs[index])
    if mapping.flow_style and index + 1 < len(pairs):
        return _splice(text, start, pairs[index + 1][0].start_mark.index, "")
    if mapping.flow_style:
        return _splice(text, _end(text, *pairs[index - 1]), end, "")
    stop = _line(text, end)[1]
    if remark := text[end:stop].strip():
        return _splice(text, start, stop, remark)
    return _splice(text, _line(text, start)[0], stop + 1, "")


def _splice(text: str, start: int, end: int, new: str) -> str:
    """Comments between `start` and `end` move to lines of their own, above."""
    line = _line(text, start)[0]
    indent = " " * (len(text[line:]) - len(text[line:].lstrip(" ")))
    cut = comments(text) if "#" in text[start:end] else {}
    kept = "".join(f"{indent}{comment}\n" for at, comment in cut.items() if start <= at < end)
    return text[:line] + kept + text[line:start] + new + text[end:]


def _line(text: str, at: int) -> tuple[int, int]:
    return text.rfind("\n", 0, at) + 1, f"{text}\n".index("\n", at)


def _end(text: str, key: Node, value: Node) -> int:
    """Where an entry's last character is. The parser's own marks run on over the comments that follow a block."""
    if isinstance(value, ScalarNode) and value.value == "" and not value.style:
        colon = re.match(r" *:", text[key.end_mark.index :])
        return int(key.end_mark.index) + (colon.end() if colon else 0)
    if not isinstance(value, MappingNode | SequenceNode) or value.flow_style:
        return len(text[: value.end_mark.index].rstrip())
    return _end(text, *(value.value[-1] if isinstance(value, MappingNode) else (key, value.value[-1])))


def _entry(key: str, value: Any, column: int | None) -> str:
    """In a block that starts at `column`, the nodes get a line each."""
    if key == "nodes" and column is not None and isinstance(value, dict) and value:
        return "nodes:" + "".join(f"\n{' ' * column}  {flow(id)}: {flow(spec)}" for id, spec in value.items())
    return f"{flow(key)}: {flow(value)}"


def flow(value: Any) -> str:
    """A value as YAML on one line."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = True, WIDTH
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump({"_": value}, text)
    return text.getvalue().strip().removeprefix("{_: ").removesuffix("}")
