"""Shape inference: the shapes of given inputs flow through a model's graph, and no layer is run.

Only small tensors are evaluated, since exporters compute the shapes of others from them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper

from ..confinement import permitted
from ..errors import FlowbssError
from .operators import operations

MAX_OPERATORS = 20_000
SMALL = 64  # elements: the most that a tensor of sizes or indices has
# Quantised operators of onnxruntime: the standard one with the same shapes, and the inputs that it is shown.
STANDARD = {
    "DynamicQuantizeLSTM": ("LSTM", (0, 0, 0)),
    "QLinearAdd": ("Add", (0, 3)),
    "QLinearMul": ("Mul", (0, 3)),
}


class Tensor(NamedTuple):
    type: int
    shape: tuple[int, ...]
    value: Any = None  # if it is small, and follows from weights and shapes
    constant: bool = False  # it follows from weights alone, and so is computed when the model loads

    @property
    def bytes(self) -> int:
        return prod(self.shape) * helper.tensor_dtype_to_np_dtype(self.type).itemsize


class Usage(NamedTuple):
    operations: Counter[Any]  # by (work, kind), as in `Ops`
    peak_bytes: int
    outputs: list[Tensor]


class Model:
    def __init__(self, content: bytes, path: Path) -> None:
        self.path, self.usage = path, lru_cache(maxsize=256)(self._usage)
        try:
            model = onnx.load_model_from_string(content)
            onnx_version = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
        except Exception:  # protobuf's own error, or bytes that it took for an empty model
            raise FlowbssError(f"{path} is not an ONNX model.", "Export it again.") from None
        self.version = onnx_version
        self.graph = (inliner.inline_local_functions(model) if model.functions else model).graph
        graphs = list(_graphs(self.graph))
        nodes = [node for graph in graphs for node in graph.node]
        if len(nodes) > MAX_OPERATORS:
            raise FlowbssError(f"{path} has {len(nodes):,} operators, over the limit of {MAX_OPERATORS:,}.")
        stored = [tensor for graph in graphs for tensor in graph.initializer]
        stored += [each.t for node in nodes for each in node.attribute if each.HasField("t")]
        self.weight_bytes = sum(Tensor(each.data_type, tuple(each.dims)).bytes for each in stored)
        for place in _locations(model):
            if not permitted(path.parent / place).resolve().is_relative_to(path.parent.resolve()):
                message = f"{path} keeps weights in {place}, outside its own folder."
                raise FlowbssError(message, "Save the model with its external data beside it.")

    def _usage(self, shapes: tuple[tuple[int, ...], ...]) -> Usage:
        weights = {each.name for each in self.graph.initializer}
        inputs = {each.name: each.type.tensor_type for each in self.graph.input if each.name not in weights}
        sizes = [[size.dim_value or None for size in each.shape.dim] for each in inputs.values()]
        if len(shapes) != len(inputs) or not all(map(_suits, sizes, shapes)):
            takes = ", ".join(f"{name} {each}" for name, each in zip(inputs, sizes, strict=True))
            message = f"{self.path} does not take {', '.join(map(str, shapes))}."
            raise FlowbssError(message, f"It takes {takes.replace('None', 'any')}.")
        given = {
            name: Tensor(inputs[name].elem_type, shape) for name, shape in zip(inputs, shapes, strict=True)
        }
        usage = self._walk(self.graph, given)
        return usage._replace(peak_bytes=usage.peak_bytes + sum(each.bytes for each in given.values()))

    def _walk(self, graph: onnx.GraphProto, outer: dict[str, Tensor]) -> Usage:
        """A tensor is held from the operator that makes it to the last that reads it."""
        tensors = outer | {each.name: _stored(each) for each in graph.initializer}
        last_read = {name: step for step, node in enumerate(graph.node) for name in _read_by(node)}
        last_read |= {each.name: len(graph.node) for each in graph.output}
        total, held, peak = Counter[Any](), dict[str, int](), 0
        for step, node in enumerate(graph.node):
            try:
                usage = self._branch(node, tensors) if node.op_type == "If" else self._operator(node, tensors)
            except FlowbssError:
                raise
            except Exception as error:  # the onnx package raises many kinds
                message = f"{self.path}: its {node.op_type} {node.name} does not suit its inputs: {error}"
                raise FlowbssError(message, "Check the shapes that the model is given.") from None
            made = dict(zip(filter(None, node.output), usage.outputs, strict=True))
            tensors |= made
            total += usage.operations
            peak = max(peak, sum(held.values()) + usage.peak_bytes)
            held |= {name: each.bytes for name, each in made.items() if not each.constant}
            held = {name: size for name, size in held.items() if last_read.get(name, 0) > step}
        return Usage(total, peak, [tensors[each.name] for each in graph.output])

    def _branch(self, node: onnx.NodeProto, tensors: dict[str, Tensor]) -> Usage:
        """The branch that the shapes decide on. If the data decide, the worse in each count."""
        branches, condition = {each.name: each.g for each in node.attribute}, tensors[node.input[0]].value
        if condition is not None:
            return self._walk(branches["then_branch" if condition.item() else "else_branch"], tensors)
        first, second = (self._walk(branch, tensors) for branch in branches.values())
        outputs = [Tensor(each.type, each.shape) for each in first.outputs]
        if [each.shape for each in second.outputs] != [each.shape for each in outputs]:
            raise self._uncountable(node, "whose shapes depend on the data")
        return Usage(first.operations | second.operations, max(first.peak_bytes, second.peak_bytes), outputs)

    def _operator(self, node: onnx.NodeProto, tensors: dict[str, Tensor]) -> Usage:
        if node.op_type in STANDARD:
            name, shown = STANDARD[node.op_type]
            standard = helper.make_node(name, [node.input[n] for n in shown], node.output)
            standard.attribute.extend(node.attribute)
            node = standard
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "Constant" and "value" in attributes:
            return Usage(Counter(), 0, [_stored(attributes["value"])])
        if node.domain not in ("", "ai.onnx") or "body" in attributes:
            raise self._uncountable(node, "which has no stated operation count")
        inputs = {name: tensors[name] for name in node.input if name}
        outputs = self._inferred(node, inputs)
        ops = operations(
            node.op_type, attributes, [inputs[n].shape for n in node.input if n], outputs[0].shape
        )
        if ops is None:
            raise self._uncountable(node, "which has no stated operation count")
        values = {name: each.value for name, each in inputs.items()}
        if node.op_type in ("Shape", "Size"):
            values = {name: np.broadcast_to(False, each.shape) for name, each in inputs.items()}
        evaluated = all(v is not None for v in values.values()) and all(
            prod(o.shape) <= SMALL for o in outputs
        )
        if evaluated:
            from onnx.reference import ReferenceEvaluator

            found = ReferenceEvaluator(node, opsets={"": self.version}).run(None, values)
            outputs = [each._replace(value=np.asarray(v)) for each, v in zip(outputs, found, strict=True)]
        constant = all(each.constant for each in inputs.values())
        if constant or evaluated:
            return Usage(Counter(), 0, [each._replace(constant=constant) for each in outputs])
        counts = Counter({key: round(count.value) for key, count in ops.counts.items()})
        return Usage(counts, sum(each.bytes for each in outputs), outputs)

    def _inferred(self, node: onnx.NodeProto, inputs: dict[str, Tensor]) -> list[Tensor]:
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, self.version),
            node,
            {name: helper.make_tensor_type_proto(each.type, each.shape) for name, each in inputs.items()},
            {
                name: numpy_helper.from_array(each.value)
                for name, each in inputs.items()
                if each.value is not None
            },
            opset_imports=[helper.make_opsetid("", self.version)],
        )
        outputs = []
        for each in (types[name].tensor_type for name in node.output if name):
            if not (each.HasField("shape") and all(size.HasField("dim_value") for size in each.shape.dim)):
                raise self._uncountable(node, "whose shapes depend on the data")
            outputs.append(Tensor(each.elem_type, tuple(size.dim_value for size in each.shape.dim)))
            if min(outputs[-1].shape, default=0) < 0:
                raise ValueError("they are too short.")
        return outputs

    def _uncountable(self, node: onnx.NodeProto, why: str) -> FlowbssError:
        message = f"{self.path} has the operator {node.op_type}, {why}."
        return FlowbssError(message, "Export the model without it, or state the node's `Ops` yourself.")


def _suits(declared: list[int | None], shape: tuple[int, ...]) -> bool:
    return len(declared) == len(shape) and all(
        a in (None, -1, b) for a, b in zip(declared, shape, strict=True)
    )


def _stored(tensor: onnx.TensorProto) -> Tensor:
    small = prod(tensor.dims) <= SMALL and not tensor.external_data
    return Tensor(
        tensor.data_type, tuple(tensor.dims), numpy_helper.to_array(tensor) if small else None, True
    )


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _read_by(node: onnx.NodeProto) -> list[str]:
    inner = [graph for each in node.attribute if each.HasField("g") for graph in _graphs(each.g)]
    return [*node.input, *(name for graph in inner for each in graph.node for name in each.input)]


def _locations(message: Any) -> Iterator[str]:
    """The files of external data that any tensor names, wherever in the model it lies."""
    if isinstance(message, onnx.TensorProto):
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(part)
