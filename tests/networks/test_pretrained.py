"""Getting a published model, against a hub on loopback."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest

import flowbss as fb
from flowbss.networks import pretrained
from support.hub import REVISION, serving

CONTENT = np.random.default_rng(0).bytes(1 << 18)
MODEL = fb.Pretrained(
    "a model",
    "maker/model",
    REVISION,
    "onnx/model.onnx",
    hashlib.sha256(CONTENT).hexdigest(),
    len(CONTENT),
    "A_MODEL",
)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("HF_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(pretrained, "PATIENCE", 1.5)
    with serving(CONTENT) as hub:
        settings = {"ENDPOINT": hub.address, "HOME": tmp_path, "TOKEN": "hf_made_up"}
        for name, value in (settings | {"HUB_ETAG_TIMEOUT": 10**6, "HUB_DOWNLOAD_TIMEOUT": 10**6}).items():
            monkeypatch.setenv(f"HF_{name}", str(value))
        yield hub


def test_one_download_with_one_line_and_then_no_request(hub, caplog):
    assert MODEL.path().read_bytes() == CONTENT
    assert len(caplog.messages) == 1 and caplog.messages[0].startswith("Downloading a model")
    assert {path for _, path, _ in hub.requests} == {f"/maker/model/resolve/{REVISION}/onnx/model.onnx"}
    assert "hf_made_up" not in str(hub.requests)
    hub.requests.clear()
    again = f"import sys; from flowbss import Pretrained; {MODEL!r}.path(); assert 'huggingface_hub' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", again], capture_output=True, check=True).stderr == b""
    assert hub.requests == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manner", "cause"), [("refusing", "failed"), ("hanging", "sent nothing"), ("stalling", "sent nothing")]
)
def test_a_bad_hub_is_given_up_and_not_asked_again(hub, manner, cause):
    hub.manner = manner
    assert cause in MODEL.fetch()
    asked = len(hub.requests)
    with pytest.raises(fb.FlowbssError, match=cause):
        MODEL.path()
    assert len(hub.requests) == asked > 0


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["refusing", "hanging"])
def test_a_bad_proxy_is_given_up(hub, manner, monkeypatch):
    hub.manner = manner
    monkeypatch.setenv("HF_ENDPOINT", hub.address.replace("http", "https"))
    monkeypatch.setenv("HTTPS_PROXY", hub.address)
    assert MODEL.fetch()
    assert hub.requests[0][0] == "CONNECT"


@pytest.mark.slow
def test_a_slow_download_may_outlast_the_patience(hub):
    hub.manner = "slow"
    assert MODEL.fetch() == ""


@pytest.mark.slow
@pytest.mark.parametrize("content", [CONTENT[::-1], 2 * CONTENT], ids=["as long", "longer"])
def test_another_file_is_never_used(hub, content):
    hub.content = content
    assert MODEL.fetch() in ("what was downloaded has the wrong hash", "the hub sends another file")


@pytest.mark.slow
def test_a_damaged_copy_is_replaced(hub):
    path = MODEL.path().resolve()
    path.chmod(0o644)
    path.write_bytes(2 * CONTENT)
    pretrained._download.cache_clear()
    assert MODEL.path().read_bytes() == CONTENT


def test_offline_or_without_a_cache_nothing_is_asked(hub, monkeypatch, tmp_path, caplog):
    (tmp_path / "hub").write_text("a file where the folder should be")
    assert "cannot be written" in MODEL.fetch()
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "other"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "true")
    assert "HF_HUB_OFFLINE" in MODEL.fetch()
    assert hub.requests == caplog.messages == []


def test_a_named_file_is_checked_and_the_hub_left_alone(hub, monkeypatch, tmp_path):
    (good := tmp_path / "good.onnx").write_bytes(CONTENT)
    (bad := tmp_path / "bad.onnx").write_bytes(CONTENT[::-1])
    monkeypatch.setenv("A_MODEL", str(good))
    assert MODEL.path() == good
    for named, fault in (
        (bad, "is not a model"),
        (tmp_path, "is not a model"),
        (tmp_path / "no", "is missing"),
    ):
        with pytest.raises(fb.FlowbssError, match=fault):
            MODEL.fetch(str(named))
    assert MODEL.declined("None") and not MODEL.declined()
    assert hub.requests == []


@pytest.mark.parametrize("variable", ["HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"])
def test_the_cache_is_the_clients(variable, monkeypatch, tmp_path):
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    ask = "from huggingface_hub import constants; print(constants.HF_HUB_CACHE)"
    assert subprocess.check_output([sys.executable, "-c", ask], text=True).strip() == str(
        pretrained.hub_cache()
    )
