"""Blind speech separation as typed dataflow graphs that know their own cost."""

from typing import TYPE_CHECKING

from .lazy import on_demand

if TYPE_CHECKING:
    from .api.batch import separate_files, separate_folder
    from .api.builder import Builder
    from .api.charts import chart
    from .api.demo import demo
    from .api.fitting import fit
    from .api.graph import Graph, load, parse
    from .api.lessons import lessons
    from .api.lookup import catalogue, explain, schema
    from .api.reproduce import reproduce_costs, reproduce_quality
    from .api.result import Extras, Result
    from .api.separation import choose, separate
    from .api.streaming import stream_to_files
    from .api.sweeping import Sweep, sweep
    from .arrays import SOUND_SPEED, Array, load_array
    from .cores import one_core, side_by_side
    from .cost import operations as ops
    from .cost.calibration import calibrate
    from .cost.operations import Ops
    from .cost.profile import Profile, load_profile
    from .errors import DocumentError, FlowbssError
    from .formula import Formula, Size, ceil, floor, log2, maximum, minimum, nearest, switch, symbol
    from .kernels import kernel, library
    from .networks import Network, Pretrained
    from .node import FrameNode, Node, ParameterError, Port, Relearning, StateNode, node_types
    from .registry import load_nodes
    from .scenes import simulate
    from .shapes import Shape
    from .signals import (
        Audio,
        Choice,
        Complex,
        Context,
        Covariance,
        Demixing,
        Directions,
        Filter,
        Grid,
        Images,
        Indices,
        Masked,
        MaskRule,
        Masks,
        Matrices,
        Queue,
        Real,
        Scores,
        Selection,
        Separator,
        Signal,
        Speaking,
        Spectra,
        Spectral,
        Subspace,
        Turn,
        Turns,
        assign,
        demix,
    )
    from .signals.metrics import METRICS, metric
    from .signals.rotations import jacobi
    from .signals.turns import TurnLog
    from .stream.live import Stream
else:
    __getattr__, __dir__ = on_demand(__name__)

__all__ = [
    "METRICS",
    "SOUND_SPEED",
    "Array",
    "Audio",
    "Builder",
    "Choice",
    "Complex",
    "Context",
    "Covariance",
    "Demixing",
    "Directions",
    "DocumentError",
    "Extras",
    "Filter",
    "FlowbssError",
    "Formula",
    "FrameNode",
    "Graph",
    "Grid",
    "Images",
    "Indices",
    "MaskRule",
    "Masked",
    "Masks",
    "Matrices",
    "Network",
    "Node",
    "Ops",
    "ParameterError",
    "Port",
    "Pretrained",
    "Profile",
    "Queue",
    "Real",
    "Relearning",
    "Result",
    "Scores",
    "Selection",
    "Separator",
    "Shape",
    "Signal",
    "Size",
    "Speaking",
    "Spectra",
    "Spectral",
    "StateNode",
    "Stream",
    "Subspace",
    "Sweep",
    "Turn",
    "TurnLog",
    "Turns",
    "assign",
    "calibrate",
    "catalogue",
    "ceil",
    "chart",
    "choose",
    "demix",
    "demo",
    "explain",
    "fit",
    "floor",
    "jacobi",
    "kernel",
    "lessons",
    "library",
    "load",
    "load_array",
    "load_nodes",
    "load_profile",
    "log2",
    "maximum",
    "metric",
    "minimum",
    "nearest",
    "node_types",
    "on_demand",
    "one_core",
    "ops",
    "parse",
    "reproduce_costs",
    "reproduce_quality",
    "schema",
    "separate",
    "separate_files",
    "separate_folder",
    "side_by_side",
    "simulate",
    "stream_to_files",
    "sweep",
    "switch",
    "symbol",
]
