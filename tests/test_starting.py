"""A job imports only what it needs. Each runs in a process of its own."""

import gc
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version

import pytest

import flowbss as fb
import flowbss_nodes
from flowbss.lazy import uncollected
from flowbss.networks import warn_of_sessions

COMPILER = {"numba.np.arraymath", "numba.np.linalg", "scipy.linalg"}
BESIDE_THE_WAY = {"flowbss.export.program", "flowbss.study.workers", "flowbss.views.diagram", "matplotlib"}


def imported(code, folder=None):
    script = f"import sys\ntry:\n    {code}\nexcept SystemExit as end:\n    assert not end.code\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).split())


def command(line):
    return f"from flowbss.cli import main; sys.argv[1:] = {line.split()}; main()"


@pytest.mark.parametrize("code", ["import flowbss", command("--help"), command("--version")])
def test_help_and_the_bare_package_import_no_library(code):
    assert not {"numpy", "pydantic", "ruamel.yaml"} & imported(code)


@pytest.mark.parametrize("line", ["validate mobile", "cost mobile"])
def test_commands_without_sound_import_no_compiler(line):
    modules = imported(command(line))
    assert "pydantic" in modules
    assert (
        not {"numba", "scipy", "onnxruntime", "soundfile", "av", "pyroomacoustics", *BESIDE_THE_WAY} & modules
    )


def test_the_version_is_the_installed_one():
    printed = subprocess.check_output([sys.executable, "-m", "flowbss", "--version"], text=True)
    assert printed.split() == ["flowbss", version("flowbss")]


def test_only_a_first_run_says_that_it_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    script = tmp_path / "double.py"
    script.write_text(
        "import flowbss\n\n@flowbss.kernel\ndef double(x):\n    return 2 * x\n\nprint(double(2))\n"
    )
    first, second = (
        subprocess.run([sys.executable, script], capture_output=True, text=True) for _ in range(2)
    )
    assert first.stdout == second.stdout == "4\n"
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr


@pytest.mark.slow
def test_a_second_separation_loads_its_kernels_without_the_rest_of_numba(tmp_path):
    fb.simulate("mobile", tmp_path / "scene", {"seconds": 3})
    for _ in range(2):
        modules = imported(command("separate scene/mix.wav -o out --force"), tmp_path)
    assert "numba" in modules
    assert not {"networkx", "rich", "flowbss.scenes", *COMPILER, *BESIDE_THE_WAY} & modules


KERNELS = """
import numpy as np, flowbss as fb
@fb.kernel
def ramp(n):
    return np.cumsum(np.arange(n) * 0.5)
@fb.kernel
def longer(n):
    return ramp(n + 1)
@fb.kernel
def hashed(text):
    return hash(text)
"""


@pytest.mark.slow
def test_a_stored_kernel_gets_as_much_of_numba_as_it_calls(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "mine.py").write_text(KERNELS)
    ramp = "from mine import *; assert list(ramp(3)) == [0, 0.5, 1.5]"
    hashed = "from mine import *; assert hashed('abc') == hash('abc')"
    imported(f"{ramp}; {hashed}", tmp_path)
    assert not COMPILER & imported(ramp, tmp_path)
    imported(f"{hashed}; assert hashed.compiled.stats.cache_hits", tmp_path)
    imported(f"{ramp}; assert longer(3)[-1] == 3; {ramp}", tmp_path)  # compiled around one that was loaded


def test_public_names_and_modules_are_there_on_demand():
    assert set(fb.__all__) <= set(dir(fb))
    assert all(getattr(fb, name) is not None for name in fb.__all__)
    assert not hasattr(fb, "seperate")
    assert "flowbss.audio" in imported("import flowbss; flowbss.audio.Reading")


def test_a_graph_imports_only_its_own_nodes():
    stages = {name.split(".")[1] for name in imported(command("validate mobile")) if "flowbss_nodes." in name}
    assert "stft" in stages and not stages & {"meeting", "echo", "persons", "fastmnmf"}


def test_every_built_in_node_is_listed_under_its_type():
    for module in pkgutil.walk_packages(flowbss_nodes.__path__, "flowbss_nodes."):
        import_module(module.name)
    own = {
        name: node for name, node in fb.node_types().items() if node.__module__.startswith("flowbss_nodes")
    }
    assert own == {name: getattr(flowbss_nodes, each) for name, each in flowbss_nodes.NODE_TYPES.items()}


def test_the_name_of_a_node_that_is_not_imported_yet_is_taken_too():
    code = "import flowbss\nclass Mine(flowbss.Node):\n    type = 'duet'"
    assert (
        "belongs to flowbss_nodes"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_the_garbage_collector_is_left_as_it_was():
    with pytest.raises(KeyError), uncollected():
        with uncollected():
            assert not gc.isenabled()
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_no_built_in_node_holds_a_bare_session(caplog):
    for node in fb.node_types().values():
        if node.__module__.startswith("flowbss_nodes"):
            warn_of_sessions(node)
    assert not caplog.text
