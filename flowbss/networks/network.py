"""An ONNX model that a node can run and cost."""

import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..confinement import named_path
from ..cost.operations import Ops
from ..documents import read_bytes
from ..errors import FlowbssError
from ..formula import Formula, Size
from ..kernels import library

if TYPE_CHECKING:
    from .inference import Model, Usage

MAX_BYTES = 1 << 30  # of the file. Larger weights are kept beside it, as external data
BYTES_PER_VALUE = 4  # so an 8-bit weight is a quarter of a value
CURVED = 0.01  # half a second difference below this share of the first comes from rounding to strides

_loading = Lock()


@dataclass(frozen=True)
class Network:
    """An ONNX file. It holds only the path: the model is read when it is needed, and once for each process.

    `ops` and `activations` take a shape for each of the model's inputs, whose sizes may be formulas.
    """

    path: str | Path
    threads: int = 1

    def exists(self) -> bool:
        return named_path(self.path).is_file()

    def run(self, *inputs: ArrayLike) -> list[NDArray[Any]]:
        """The model's outputs, for its inputs in their order. Real inputs take the model's precision."""
        with _loading:  # windows that run side by side share one session
            session = _session(self._file(), self.threads, os.getpid())
        declared = session.get_inputs()
        try:
            feed = {
                each.name: np.asarray(given, np.float32 if each.type == "tensor(float)" else None)
                for each, given in zip(declared, inputs, strict=True)
            }
            return list(session.run(None, feed))
        except Exception as error:  # onnxruntime's errors share no narrower base
            takes = ", ".join(f"{each.name} {each.shape}" for each in declared)
            raise FlowbssError(f"{self.path} does not run: {error}", f"It takes {takes}.") from None

    @property
    def weights(self) -> float:
        """The real values that its weights take in memory."""
        return self._model().weight_bytes / BYTES_PER_VALUE

    def activations(self, *shapes: Sequence[Size]) -> Formula:
        """The most real values that are held at once between its layers, with its inputs and outputs."""
        return self._formula(lambda usage: usage.peak_bytes / BYTES_PER_VALUE, shapes)

    def ops(self, *shapes: Sequence[Size]) -> Ops:
        """What one `run` executes."""

        def count(key: Any, usage: "Usage") -> float:
            return float(usage.operations[key])

        total = Ops()
        for work, kind in self._model().usage(_values(shapes)).operations:
            total += Ops(work=work, **{kind: self._formula(partial(count, (work, kind)), shapes)})
        return total

    def _formula(self, figure: Callable[["Usage"], float], shapes: Sequence[Sequence[Size]]) -> Formula:
        """Exact at the sizes' values. For other values of a size n, the parabola through n, 2n and 3n."""
        model = self._model()
        here = figure(model.usage(_values(shapes)))
        formula = Formula.of(here)
        for size in dict.fromkeys(size for shape in shapes for size in shape if isinstance(size, Formula)):
            if not (here and size.value):
                continue
            with suppress(FlowbssError):  # the model takes only one value of this size
                double, triple = (figure(model.usage(_values(shapes, size, n))) for n in (2, 3))
                square = (triple - 2 * double + here) / 2
                if abs(square) <= CURVED * (double - here):
                    square = 0
                linear, ratio = double - here - 3 * square, size / size.value
                formula *= (square * ratio**2 + linear * ratio + (here - square - linear)) / here
        return formula

    def _file(self) -> tuple[Path, int]:
        """With its time, so that a model that was trained again is read again."""
        if not self.exists():
            raise FlowbssError(f"{self.path} is not a file.", "Name an ONNX model.")
        path = named_path(self.path)
        return path.absolute(), path.stat().st_mtime_ns

    def _model(self) -> "Model":
        return _model(self._file())


def operations_of(method: MethodType, *arguments: Any, **keywords: Any) -> Ops | None:
    """For the audit: what a call executes, if it is the `run` of a `Network` or of a bare session."""
    owner: Any = method.__self__
    if method.__name__ != "run":
        return None
    if isinstance(owner, Network):
        return owner.ops(*map(np.shape, arguments))
    if not type(owner).__module__.startswith("onnxruntime"):
        return None
    feed = inspect.signature(method).bind(*arguments, **keywords).arguments["input_feed"]
    shapes = [np.shape(feed[each.name]) for each in owner.get_inputs()]
    if owner._model_path:
        return Network(owner._model_path).ops(*shapes)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.onnx")).write_bytes(owner._model_bytes)
        return Network(path).ops(*shapes)


def _values(
    shapes: Sequence[Sequence[Size]], varied: Formula | None = None, times: int = 1
) -> tuple[tuple[int, ...], ...]:
    return tuple(
        tuple(round(Formula.of(size).value * (times if size == varied else 1)) for size in shape)
        for shape in shapes
    )


@lru_cache(maxsize=8)
def _model(file: tuple[Path, int]) -> "Model":
    model: Model = library("flowbss.networks.inference").Model(read_bytes(file[0], MAX_BYTES), file[0])
    return model


@lru_cache(maxsize=8)
def _session(file: tuple[Path, int], threads: int, process: int) -> Any:
    """For each `process`, since a session's threads do not survive a fork."""
    if b"location" in read_bytes(file[0], MAX_BYTES):  # the key under which external data is named
        _model(file)  # refuses any outside the model's folder
    runtime = library("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # errors are raised, not printed
    options.enable_mem_pattern = False  # it holds a second copy of the activations, and saves no time
    options.enable_cpu_mem_arena = False  # it would keep the activations' memory from all that runs later
    try:
        return runtime.InferenceSession(file[0], options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise FlowbssError(f"{file[0]} does not load: {error}", "Name an ONNX model.") from None
