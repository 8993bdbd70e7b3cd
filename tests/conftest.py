import gc
import os
import shutil
from pathlib import Path

import pytest

# Test workers share the cores, and BLAS threads would only fight over them.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Many tests start a Python, which would otherwise compile every module again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# No test downloads anything, and only those marked `model` use it, wherever it is at hand.
NAMED_MODEL = os.environ.setdefault("FLOWBSS_TEST_MODEL", os.environ.get("FLOWBSS_MODEL", ""))
os.environ |= {"FLOWBSS_MODEL": "none", "HF_HUB_OFFLINE": "1"}
gc.set_threshold(200_000)  # as the command does, since numba's many objects make each sweep slow


@pytest.fixture(autouse=True)
def plain_pages(request, monkeypatch):
    """Only the tests of pages look at them. For the others, figures are made but not painted, and sliders have few stops."""
    if request.path.parent.name != "views" and request.path.stem not in ("test_lessons", "test_smoke"):
        monkeypatch.setattr("flowbss.views.web.image", lambda figure, description: description)
        monkeypatch.setattr("flowbss.views.sliders.FACTORS", (1, 2))


@pytest.fixture
def model(monkeypatch):
    """The network's file, which `separate` then uses, in subprocesses too."""
    from flowbss_nodes.activity.voices_network import SEGMENTATION

    monkeypatch.setenv("FLOWBSS_MODEL", NAMED_MODEL)
    if SEGMENTATION.fetch():
        pytest.skip("the model is not in the hub's cache, and FLOWBSS_MODEL does not name it")
    return SEGMENTATION.path()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "model" in item.fixturenames:
            item.add_marker("model")


@pytest.fixture(autouse=True)
def model_if_marked(request):
    if request.node.get_closest_marker("model"):
        request.getfixturevalue("model")


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("FLOWBSS_CORPUS"):
        pytest.skip("FLOWBSS_CORPUS does not name the reference corpus")
    return Path(os.environ["FLOWBSS_CORPUS"])


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("the report's browser tests need chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [
            "--disable-background-networking",
            "--disable-quic",
            "--autoplay-policy=no-user-gesture-required",
        ]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    import flowbss as fb

    folder = tmp_path_factory.mktemp("demo")
    fb.demo("mobile", folder)
    return folder / "report.html"
