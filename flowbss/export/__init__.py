"""From a graph as it streams to C99, by translating the nodes' own code."""

from .naming import DEFAULT_NAME
from .program import Program, translate

__all__ = ["DEFAULT_NAME", "Program", "translate"]
