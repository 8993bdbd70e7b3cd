"""Counts that are read from a file, against hand counts and against what onnxruntime says that it ran."""

import json
import pickle
import subprocess
import sys
from math import prod

import numpy as np
import onnx
import onnxruntime
import pytest

import flowbss as fb
from support.models import masker, save

# A strided convolution, an If on a shape, and recurrent layers whose sizes the graph computes, as exporters write them.
SPEECH = """(float[B, C, N] x) => (float[B, T, 3] y) {
    sizes = Shape(x)
    channels = Gather(sizes, one)
    mono = Equal(channels, one)
    a = If(mono) <
        then_branch = t () => (float[B, 6, L] p) { p = Conv <strides = [5]> (x, sinc) },
        else_branch = e () => (float[B, 6, L] q) { q = Conv <strides = [5]> (x, stereo) }>
    b = MaxPool <kernel_shape = [3], strides = [3]> (a)
    c = InstanceNormalization(b, scale, scale)
    d = Conv <group = 2, dilations = [2]> (c, grouped)
    e = Transpose <perm = [2, 0, 1]> (d)
    f = LSTM <hidden_size = 8, direction = "bidirectional"> (e, lstm_w, lstm_r)
    g = Transpose <perm = [0, 2, 1, 3]> (f)
    batch = Gather(sizes, first)
    flat = Concat <axis = 0> (rest, batch, sixteen)
    h = Reshape(g, flat)
    i = GRU <hidden_size = 5> (h, gru_w, gru_r)
    j = Squeeze(i, second)
    k = MatMul(j, dense)
    y = Transpose <perm = [1, 0, 2]> (k)
}"""
SIZES = {"one": 1, "first": [0], "second": [1], "rest": [-1], "sixteen": [16]}
WEIGHTS = {"sinc": (6, 1, 21), "stereo": (6, 2, 21), "scale": (6,), "grouped": (4, 3, 3), "dense": (5, 3)}
WEIGHTS |= {"lstm_w": (2, 32, 4), "lstm_r": (2, 32, 8), "gru_w": (1, 15, 16), "gru_r": (1, 15, 5)}


@pytest.fixture
def speech(tmp_path):
    return save(tmp_path / "speech.onnx", SPEECH, **WEIGHTS, **SIZES)


def products(network, *shapes):
    return network.ops(*shapes).counts["matrix", "mul"]


def profiled_products(path, shape, folder):
    """Each weight of a layer is used once for each of the positions that onnxruntime's profiler reports."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    session = onnxruntime.InferenceSession(path, options)
    session.run(None, {session.get_inputs()[0].name: np.ones(shape, np.float32)})
    total = 0
    for event in json.loads((folder / session.end_profiling()).read_text()):
        if (name := event["args"].get("op_name")) in ("Conv", "MatMul", "LSTM", "GRU"):
            x, *weights = (next(iter(each.values())) for each in event["args"]["input_type_shape"])
            (y,) = event["args"]["output_type_shape"][0].values()
            positions = {"Conv": prod(y) // y[1], "MatMul": prod(x[:-1])}.get(name, prod(x[:2]))
            total += positions * sum(map(prod, weights[: 2 if name in ("LSTM", "GRU") else 1]))
    return total


@pytest.mark.parametrize("seed", range(4))
def test_products_are_those_that_onnxruntime_runs(speech, tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (int(rng.integers(1, 5)), 1 + seed % 2, int(rng.integers(200, 3000)))
    assert products(fb.Network(speech), shape).value == profiled_products(speech, shape, tmp_path)


def test_a_dense_layer_by_hand(tmp_path):
    text = "(float[T, 100] x) => (float[T, 30] y) { a = Gemm <transB = 1> (x, w, b)  y = Sigmoid(a) }"
    network = fb.Network(save(tmp_path / "dense.onnx", text, w=(30, 100), b=(30,)))
    ops = network.ops((7, 100))
    assert [ops.count(kind).value for kind in ("mul", "add", "div")] == [21000, 21000 + 210, 420]
    assert network.weights == 3030
    assert network.activations((7, 100)).value == 700 + 2 * 210


def test_the_formula_follows_the_sizes(tmp_path):
    """Attention is quadratic in the frames, and all is linear in the batch."""
    text = """(float[B, T, 8] x) => (float[B, T, T] y) {
        q = MatMul(x, w)  k = Transpose <perm = [0, 2, 1]> (x)  y = MatMul(q, k) }"""
    network = fb.Network(save(tmp_path / "attention.onnx", text, w=(8, 8)))
    shape = (fb.symbol("B", "batch", 3), fb.symbol("T", "frames", 50), 8)
    assert products(network, shape).text() == "8 B T^2 + 64 B T"


def test_quantised_models_do_the_same_products_with_smaller_weights(speech, tmp_path):
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        inputs = None

        def get_next(self):
            self.inputs = None if self.inputs else {"x": np.ones((1, 9, 65), np.float32)}
            return self.inputs

    quantization.quantize_dynamic(
        speech, tmp_path / "dynamic.onnx", weight_type=quantization.QuantType.QUInt8
    )
    operators = {node.op_type for node in onnx.load(tmp_path / "dynamic.onnx").graph.node}
    assert {"ConvInteger", "MatMulInteger", "DynamicQuantizeLSTM"} <= operators
    dynamic = products(fb.Network(tmp_path / "dynamic.onnx"), (2, 1, 900))
    assert dynamic.value == products(fb.Network(speech), (2, 1, 900)).value
    for form in quantization.QuantFormat:
        plain, static = masker(tmp_path / "plain.onnx"), tmp_path / f"{form}.onnx"
        quantization.quantize_static(plain, static, Calibration(), form, ["MatMul"])
        assert products(fb.Network(static), (1, 9, 65)).value == 9 * 3 * 65 * 32
        assert fb.Network(static).weights == pytest.approx(fb.Network(plain).weights / 4, rel=0.02)


def test_a_branch_that_the_data_choose_counts_at_its_worst(tmp_path):
    text = """(float[T, 80] x) => (float[T, 80] y) {
        top = ReduceMax <keepdims = 0> (x)  loud = Greater(top, half)
        y = If(loud) <then_branch = t () => (float[T, 80] p) { p = Identity(x) },
                      else_branch = e () => (float[T, 80] q) { q = MatMul(x, w) }> }"""
    network = fb.Network(save(tmp_path / "if.onnx", text, w=(80, 80), half=np.float32(0.5)))
    assert products(network, (3, 80)).value == 3 * 80 * 80


@pytest.mark.parametrize(("line", "name"), [("y = Det(x)", "Det"), ("y = NonZero(x)", "NonZero")])
def test_an_operator_without_a_count_is_refused_by_name(tmp_path, line, name):
    network = fb.Network(save(tmp_path / "odd.onnx", f"(float[4, 4] x) => (float y) {{ {line} }}"))
    with pytest.raises(fb.FlowbssError, match=f"has the operator {name}"):
        network.ops((4, 4))


def test_bad_files_and_shapes(speech, tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    (tmp_path / "empty.onnx").touch()
    for name in ("text.onnx", "empty.onnx", "absent.onnx"):
        for use in (fb.Network(tmp_path / name).run, fb.Network(tmp_path / name).ops):
            with pytest.raises(fb.FlowbssError, match=name):
                use([1])
    with pytest.raises(fb.FlowbssError, match=r"It takes x \[any, any, any\]"):
        fb.Network(speech).ops((1, 900))
    with pytest.raises(fb.FlowbssError, match="does not run"):
        fb.Network(speech).run(np.ones((1, 1, 5)))


def test_external_data_stay_in_the_models_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    whole, path = masker(tmp_path / "whole.onnx"), tmp_path / "inner" / "model.onnx"
    onnx.save(onnx.load(whole), path, save_as_external_data=True, location="weights")
    x = np.ones((1, 4, 65))
    assert np.array_equal(fb.Network(path).run(x)[0], fb.Network(whole).run(x)[0])
    assert fb.Network(path).weights == fb.Network(whole).weights
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights"
    (outside := path.with_name("outside.onnx")).write_bytes(model.SerializeToString())
    with pytest.raises(fb.FlowbssError, match="outside its own folder"):
        fb.Network(outside).run(x)


def test_it_pickles_after_a_run_and_runs_without_the_onnx_package(speech):
    network = fb.Network(speech)
    shape = network.run(np.ones((2, 1, 900)))[0].shape
    script = (
        "import pickle, sys, numpy; network = pickle.load(sys.stdin.buffer); "
        "print(network.run(numpy.ones((2, 1, 900)))[0].shape, 'onnx' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(network))
    assert said.decode().strip() == f"{shape} False"
