"""Neural networks in ONNX files: running them, and reading their cost from the file."""

from .network import Network, operations_of
from .pretrained import Pretrained
from .users import copy_but_sessions, refuse_export, runs_network, warn_of_sessions

__all__ = [
    "Network",
    "Pretrained",
    "copy_but_sessions",
    "operations_of",
    "refuse_export",
    "runs_network",
    "warn_of_sessions",
]
