"""What stands in for numba's cache, which notices changes to a function's own file only."""

import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime._nrt_python import c_helpers

from . import store
from .contents import digest
from .private import private_api

FORMAT = 2  # of the files
TOOLS = (FORMAT, sys.implementation.cache_tag, numba.__version__, np.__version__)


class Cache(NullCache):
    """`key` covers all that is compiled in. `unchanged` tells whether it still does."""

    def __init__(self, function: Any, key: str, unchanged: Callable[[], bool]) -> None:
        self.source, self.name = Path(function.__code__.co_filename), function.__name__.strip("<>")
        self.key, self.unchanged = key, unchanged

    @private_api()
    def load_overload(self, signature: Any, context: Any) -> Any:
        for data in store.load(self.source, self._name(signature, context.codegen())):
            with suppress(zlib.error):  # a damaged file is compiled again
                symbols, parts = pickle.loads(zlib.decompress(data))
                if not all(map(_linked, symbols)):
                    context.refresh()
                return _rebuilt(context, *parts)
        return None

    @private_api()
    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or result.lifted or not self.unchanged():
            return  # the code holds this process's addresses, or values that the key does not
        *parts, environments = result._reduce()
        # Loading an environment imports its module, and some of numba's import scipy. Code needs one only for its objects.
        parts.append(tuple(each for each in environments if each.consts))
        data = zlib.compress(serialize.dumps((_outside_symbols(result.library._final_module), parts)))
        if not store.save(self.source, self._name(signature, result.codegen), data):
            _warn()

    def _name(self, signature: Any, codegen: Any) -> str:
        types = [(str(each), getattr(each, "fields", ())) for each in signature]
        checked = getattr(config, "BOUNDSCHECK", None)
        return f"{self.name}-{digest(self.key, types, codegen.magic_tuple(), TOOLS, checked)}"


def _rebuilt(context: Any, library: Any, function: Any, *others: Any) -> Any:
    """Only its machine code is loaded. Its bitcode is read if ever a new kernel is compiled around it."""
    name, kind, (machine_code, bitcode) = library
    context.codegen()._engine._defined_symbols |= {
        function.llvm_func_name,
        function.llvm_cpython_wrapper_name,
    }
    bare = name, kind, (machine_code, llvm.parse_assembly("").as_bitcode())
    result = CompileResult._rebuild(context, bare, function, *others)
    result.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
    return result


def _outside_symbols(module: Any) -> list[str]:
    declared = (each.name for each in (*module.functions, *module.global_variables) if each.is_declaration)
    return [name for name in declared if not name.startswith("llvm.")]


def _linked(symbol: str) -> bool:
    """Whether the linker knows it without the rest of numba, whose loading takes longer than a short run.

    Nearly all kernels call only C: Python, the maths library, and numba's helpers and allocator.
    """
    if address := c_helpers.get(symbol.removeprefix("NRT_")):
        llvm.add_symbol(symbol, address)
    return bool(llvm.address_of_symbol(symbol))


@cache
def _warn() -> None:
    logging.getLogger("flowbss").warning(
        "No folder can keep the kernels, so every run compiles them. Set NUMBA_CACHE_DIR to one of your own."
    )
