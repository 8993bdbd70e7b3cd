"""From a graph as it streams to C99, by translating the nodes' own code."""

from .program import DEFAULT_NAME, Program, translate

__all__ = ["DEFAULT_NAME", "Program", "translate"]
