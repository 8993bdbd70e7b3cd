"""Small ONNX models with random weights."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def save(path, text, opset=17, **weights):
    """A graph in ONNX's own syntax. A weight is an array, or the shape of a random one."""
    import onnx.parser

    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> model {text}')
    for name, given in weights.items():
        array = (
            0.1 * rng.standard_normal(given, np.float32) if isinstance(given, tuple) else np.asarray(given)
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)
    return Path(path)


def masker(path, bins=65, hidden=32):
    text = f"""(float[1, T, {bins}] x) => (float[1, 2, T, {bins}] y) {{
        a = MatMul(x, first)
        b = Relu(a)
        c = MatMul(b, second)
        y = Softmax <axis = 1> (c)
    }}"""
    return save(path, text, first=(bins, hidden), second=(1, 2, hidden, bins))


@cache
def _folder():
    return TemporaryDirectory()


@cache
def specimen():
    return masker(Path(_folder().name, "masker.onnx"))
