"""Nodes that hold a network, in a graph."""

from pathlib import Path

import numpy as np
import pytest

import flowbss as fb
from flowbss import registry
from flowbss.networks import runs_network
from support.models import masker

BARE = """import numpy as np
import onnxruntime
import flowbss as fb

def session():
    return onnxruntime.InferenceSession(SOURCE)

class Bare(fb.FrameNode):
    type = "bare"

    def start(self):
        return {"session": session()}

    def step(self, state, spectra: fb.Spectra) -> fb.Spectra:
        masks = state["session"].run(None, {"x": abs(spectra.data[:, 0]).T[None]})[0]
        return spectra.filtered(lambda x: masks[0].transpose(2, 0, 1) * x)

    def plan(self, spectra):
        return spectra

    def cost(self, spectra):
        return spectra.frames * spectra.bins * (fb.ops.MODULUS + fb.Ops(mul=4))

"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_types", registry.registered())
    masker("big.onnx", hidden=2800)


def masking(**settings):
    return fb.load("duet", {"stft.size": 128, "duet.type": "onnx.mask", "duet.model": "big.onnx"} | settings)


def test_a_network_is_the_hotspot_in_operations_and_memory():
    cost = masking().cost("cortex-m7")
    assert cost.hotspot == "duet" and not cost.fits
    assert cost.peak_bytes > Path("big.onnx").stat().st_size > 2e6


def test_it_does_not_export():
    with pytest.raises(fb.FlowbssError, match="duet runs an ONNX model, and such a node does not export"):
        masking().export("c")
    assert not Path("c").exists()


def test_a_missing_model_is_the_fault_of_its_line():
    with pytest.raises(fb.DocumentError, match=r"duet\.model names .*absent\.onnx"):
        masking(**{"duet.model": "absent.onnx"})


@pytest.mark.parametrize("source", ['"big.onnx"', 'open("big.onnx", "rb").read()'])
def test_a_bare_session_is_noticed_and_audited(source, caplog):
    Path("bare.py").write_text(BARE.replace("SOURCE", source))
    fb.load_nodes("bare.py")
    assert "bare holds an onnxruntime session" in caplog.text
    assert [name for name, node in fb.node_types().items() if runs_network(node)] == [
        "bare",
        "onnx.mask",
        "voices.network",
    ]
    bare = {"type": "bare", "in": {"spectra": "stft"}}
    graph = fb.load("duet", {"stft.size": 128, "bare": bare, "apply.in.spectra": "bare"})
    for finding in graph.audit(["bare"]):
        assert not finding.holds
        assert finding.counted["mul"] == pytest.approx(finding.sizes["frames"] * 3 * 65 * 2800, rel=0.01)


def test_a_model_beside_its_graph_masks_a_long_recording():
    Path("inner").mkdir()
    masker("inner/small.onnx")
    nodes = "{stft: {size: 128}, duet: {type: onnx.mask, model: small.onnx, in: {spectra: stft}}}"
    Path("inner/graph.yaml").write_text(f"version: 1\nextends: duet\nnodes: {nodes}")
    mix = np.random.default_rng(0).normal(0, 0.1, (50 * 8000, 2))
    talkers = fb.load("inner/graph.yaml").run(mix, 8000).sources
    assert np.allclose(talkers.sum(axis=1), mix[:, 0], atol=0.01)  # a softmax's masks add up to one
