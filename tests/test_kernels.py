"""Stored kernels are used only while all that they compile in is unchanged, and only if they can be trusted."""

import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import pytest

from flowbss.kernels import private, store

HEAD = "import enum, numba, numpy as np, flowbss as fb\n"
SOURCES = {
    "far": """
GAIN = 2
TABLE = np.arange(2000.0)
NESTED = (1, (5, 6))
UNUSED = 0
class Mode(enum.IntEnum):
    LOUD = 3
@numba.njit
def jitted(x):
    return x + 7
@fb.kernel
def inner(x, offset=10):
    return x * GAIN + offset
""",
    "near": """
import far
from far import inner, TABLE
@fb.kernel
def middle(x):
    return inner(x) + 100
@fb.kernel
def outer(x):
    return middle(x)
@fb.kernel
def everything(x):
    return outer(x) + far.NESTED[1][0] + far.Mode.LOUD + far.jitted(x) + sum([TABLE[i] for i in range(x)])
def scaler(factor):
    return fb.kernel(lambda x: x * factor)
""",
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes both modules anew, as another process would, with one edit."""
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def start(old="", new=""):
        for name, source in SOURCES.items():
            path, module = tmp_path / f"{name}.py", ModuleType(name)
            path.write_text(HEAD + source.replace(old, new))
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(path.read_text(), path, "exec"), vars(module))
        return module

    return start


def loaded(kernel):
    return bool(kernel.compiled.stats.cache_hits)


def test_an_edit_two_calls_away_takes_effect_and_an_unrelated_one_compiles_nothing(start):
    assert start().outer(1) == 112
    assert start("GAIN = 2", "GAIN = 3").outer(1) == 113
    near = start("UNUSED = 0", "\n\nUNUSED = 1")
    assert near.outer(1) == 112 and loaded(near.outer)
    assert near.outer(0.25) == 110.5


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x * GAIN", "x / GAIN"),
        ("GAIN = 2", "GAIN = 2.0"),
        ("offset=10", "offset=11"),
        ("+ 100", "+ 101"),
        ("np.arange(2000.0)", "np.arange(2000.0); TABLE[1000] = 0"),
        ("(5, 6)", "(6, 5)"),
        ("LOUD = 3", "LOUD = 4"),
        ("x + 7", "x + 8"),
    ],
)
def test_the_key_covers_all_that_is_compiled_in(start, old, new):
    first, again, edited = (start(*edit).everything.compiled._cache.key for edit in ((), (), (old, new)))
    assert first == again != edited


def test_closures_of_one_function_are_kept_apart(start):
    for _ in range(2):
        kernels = [start().scaler(factor) for factor in (2, 3)]
        assert [kernel(1) for kernel in kernels] == [2, 3]
    assert all(map(loaded, kernels))


def test_a_constant_changed_while_running_spoils_no_other_run(start):
    near = start()
    assert near.inner(1) == 12
    near.far.GAIN = 5
    near.middle(1), near.inner(0.5)
    assert start().inner(0.5) == 11
    assert start("GAIN = 2", "GAIN = 5").middle(1) == 115


def test_a_damaged_file_is_compiled_again(start, tmp_path):
    start().inner(1)
    (path,) = tmp_path.glob("__pycache__/*.kernel")
    path.write_bytes(path.read_bytes()[:-20])
    for stored in (False, True):
        near = start()
        assert near.inner(1) == 12 and loaded(near.inner) == stored


def broken(*arguments):
    raise TypeError("numba has changed")


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr("numba.core.compiler.CompileResult._rebuild", broken),
        lambda patch: patch.setattr("numba.core.compiler.CompileResult._reduce", broken),
        lambda patch: patch.setattr("numba.core.codegen.JITCPUCodegen.magic_tuple", broken),
        lambda patch: patch.setattr("flowbss.kernels.library", broken),
    ],
    ids=["loading", "saving", "naming", "importing"],
)
def test_a_change_in_numbas_private_api_costs_only_speed(start, monkeypatch, caplog, change):
    assert start().inner(1) == 12
    change(monkeypatch)
    private._warn.cache_clear()
    near = start()
    assert (near.inner(1), near.outer(1)) == (12, 112)
    assert caplog.text.count("This release of numba") == 1


@posix
def test_kernels_run_wherever_they_can_be_kept_or_nowhere(start, tmp_path, caplog):
    for blocked, used in [("__pycache__", "home/.cache/flowbss"), ("home", f"flowbss-{os.geteuid()}")]:
        if (tmp_path / blocked).exists():
            (tmp_path / blocked).rename(tmp_path / "away")
        (tmp_path / blocked).touch()  # a file in a folder's place stops root too
        assert start().inner(1) == 12
        assert len(list((tmp_path / used).glob("*.kernel"))) == 1
    (tmp_path / used).chmod(0o777)
    near = start()
    assert near.inner(1) == 12 and not loaded(near.inner)
    assert "NUMBA_CACHE_DIR" in caplog.text


@posix
@pytest.mark.parametrize("part", ["__pycache__", "__pycache__/name.kernel"])
@pytest.mark.parametrize("opening", ["group", "others", "owner"])
def test_nothing_is_read_that_another_user_can_write(start, tmp_path, part, opening):
    start()
    source, path = tmp_path / "far.py", tmp_path / part
    store.save(source, "name", b"code")
    assert list(store.load(source, "name")) == [b"code"]
    if opening != "owner":
        path.chmod(path.stat().st_mode | {"group": 0o020, "others": 0o002}[opening])
    elif os.geteuid() == 0:
        os.chown(path, 12345, -1)
    else:
        pytest.skip("only root can give a file away")
    assert not list(store.load(source, "name"))


def test_only_long_unused_kernels_are_deleted(start, tmp_path):
    start()
    source, folder = tmp_path / "far.py", tmp_path / "__pycache__"
    for name in ("used", "unused"):
        store.save(source, name, b"code")
    Path(folder / "far.pyc").touch()
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    list(store.load(source, "used"))
    store.save(source, "new", b"code")
    assert {path.name for path in folder.iterdir()} == {"far.pyc", "new.kernel", "used.kernel"}
