"""The real operations of each ONNX operator, from the shapes of its inputs and first output."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from ..cost.operations import Ops, matmul

SIGMOID = Ops(add=1, div=2)  # 1 / (1 + exp(-x))
TANH = Ops(div=1)
NORMALISE = Ops(mul=3, add=4)  # mean, variance, and then a scale and a bias
QUANTISE = Ops(mul=1, add=1, other=3)  # scale, zero point, rounding and two limits
FREE = (
    "Cast CastLike Concat Constant ConstantOfShape DepthToSpace Dropout Expand Flatten Gather GatherElements "
    "GatherND Identity Pad Range Reshape ScatterND Shape Size Slice SpaceToDepth Split Squeeze Tile Transpose "
    "Trilu Unsqueeze Neg Not And Or Where"
)
PER_OUTPUT = {
    FREE: Ops(),
    "Add Sub CumSum": Ops(add=1),
    "Mul": Ops(mul=1),
    "Div Reciprocal Mod Pow Sqrt Exp Log Erf Sin Cos Atan Tanh": Ops(div=1),
    "Abs Relu Sign Floor Ceil Round Equal Less LessOrEqual Greater GreaterOrEqual Min Max": Ops(other=1),
    "Clip": Ops(other=2),
    "LeakyRelu PRelu": Ops(mul=1, other=1),
    "Elu Selu": Ops(mul=1, add=1, other=1, div=1),
    "Sigmoid Softplus": SIGMOID,
    "HardSigmoid": Ops(mul=1, add=1, other=2),
    "HardSwish": Ops(mul=2, add=1, other=2),
    "Gelu": Ops(mul=3, add=1, div=1),
    "Softmax": Ops(mul=1, add=2, other=1, div=1),
    "LogSoftmax": Ops(add=3, other=1, div=1),
    "BatchNormalization DequantizeLinear": Ops(mul=1, add=1),
    "InstanceNormalization LayerNormalization GroupNormalization": NORMALISE,
    "QuantizeLinear": QUANTISE,
    "DynamicQuantizeLinear": QUANTISE + Ops(other=2),
}
PER_INPUT = {
    "ReduceSum ReduceMean GlobalAveragePool": Ops(add=1),
    "ReduceMax ReduceMin ArgMax ArgMin GlobalMaxPool": Ops(other=1),
    "ReduceProd": Ops(mul=1),
    "ReduceL2 ReduceSumSquare": Ops(mul=1, add=1),
}
# The gates, and what one unit does in a step besides their matrix products.
RECURRENT = {
    "RNN": (1, Ops(add=1) + TANH),
    "GRU": (3, Ops(mul=3, add=6) + 2 * SIGMOID + TANH),
    "LSTM": (4, Ops(mul=3, add=5) + 3 * SIGMOID + 2 * TANH),
}
_PER_OUTPUT = {name: ops for names, ops in PER_OUTPUT.items() for name in names.split()}
_PER_INPUT = {name: ops for names, ops in PER_INPUT.items() for name in names.split()}


def operations(
    operator: str, attributes: Mapping[str, Any], inputs: Sequence[Sequence[int]], output: Sequence[int]
) -> Ops | None:
    """None for an operator that has no stated count."""
    if operator in _PER_OUTPUT:
        return prod(output) * _PER_OUTPUT[operator]
    if operator in _PER_INPUT:
        return prod(inputs[0]) * _PER_INPUT[operator]
    match operator:
        case "MatMul" | "MatMulInteger":
            return _products(prod(output), inputs[0][-1])
        case "QLinearMatMul":
            return _products(prod(output), inputs[0][-1]) + prod(output) * QUANTISE
        case "Gemm":
            return _products(prod(output), inputs[0][0 if attributes.get("transA") else 1])
        case "Conv" | "ConvInteger":  # the kernel is (output channel, input channel of a group, taps...)
            return _products(prod(output), prod(inputs[1][1:]))
        case "QLinearConv":
            return _products(prod(output), prod(inputs[3][1:])) + prod(output) * QUANTISE
        case "ConvTranspose":  # the kernel is (input channel, output channel of a group, taps...)
            return _products(prod(inputs[0]), prod(inputs[1][1:]))
        case "MaxPool":
            return Ops(other=prod(output) * (prod(attributes["kernel_shape"]) - 1))
        case "AveragePool":
            return prod(output) * Ops(mul=1, add=prod(attributes["kernel_shape"]) - 1)
        case "RNN" | "GRU" | "LSTM":
            (gates, rest), hidden = RECURRENT[operator], int(attributes["hidden_size"])
            directions = 2 if attributes.get("direction") == b"bidirectional" else 1
            units = directions * prod(inputs[0][:2]) * hidden
            return _products(units * gates, inputs[0][2] + hidden) + units * rest
    return None


def _products(sums: int, terms: int) -> Ops:
    return matmul(sums, terms, 1, real=True)
