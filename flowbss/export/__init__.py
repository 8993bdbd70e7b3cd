"""From a graph as it streams to C99, by translating the nodes' own code."""

from typing import TYPE_CHECKING

from ..lazy import on_demand

if TYPE_CHECKING:
    from .program import Program, translate
else:
    __getattr__, __dir__ = on_demand(__name__)

DEFAULT_NAME = "separator"

__all__ = ["DEFAULT_NAME", "Program", "translate"]
