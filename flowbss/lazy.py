"""Importing no more than a job needs, and no slower than it must be."""

import ast
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any


@contextmanager
def uncollected() -> Iterator[None]:
    """For imports. What they make all stays, so looking through it for garbage is time lost."""
    collecting, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # together, they make every object old without looking at any
        if collecting:
            gc.enable()


def on_demand(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. What it imports under `if TYPE_CHECKING` is imported when first used.

    So are its modules, as in `flowbss.audio.Reading`.
    """
    module: Any = sys.modules[package]
    statements = ast.parse(module.__loader__.get_source(package)).body
    homes = {
        alias.asname or alias.name: (line.module, alias.name)
        for block in statements
        if isinstance(block, ast.If)
        for line in block.body
        if isinstance(line, ast.ImportFrom) and line.module
        for alias in line.names
    }

    @uncollected()
    def attribute(name: str) -> Any:
        if name in homes:
            home, own = homes[name]
            value = getattr(__import__(home, vars(module), None, [own], 1), own)
        elif name.isidentifier() and not name.startswith("_") and find_spec(f"{package}.{name}"):
            value = import_module(f"{package}.{name}")
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}", name=name, obj=module)
        setattr(module, name, value)
        return value

    return attribute, lambda: sorted({*vars(module), *homes})
