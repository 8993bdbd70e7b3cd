"""The benchmark of waiting times leaves no command out, and its measures are true. Nothing of flowbss is timed."""

import importlib
import sys
from pathlib import Path

import pytest
import typer

from flowbss.cli import app

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads Linux's peak memory")


@pytest.fixture(scope="module")
def speed():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent / "benchmarks")
        return importlib.import_module("speed")


def test_every_command_is_timed_and_all_but_the_studio_in_python_too(speed):
    commands = set(typer.main.get_command(app).list_commands(None))
    assert {job.command.split()[0] for job in speed.JOBS} == commands
    assert {job.command.split()[0] for job in speed.JOBS if job.call} == commands - {"studio"}


def test_the_peak_memory_is_the_job_s_own(speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small, large = (speed.once(["-c", f"print(len(b'x' * ({size} << 20)))"]) for size in (0, 200))
    assert small.megabytes < 30
    assert large.megabytes - small.megabytes == pytest.approx(200, abs=5)
    assert int(large.last_line) == 200 << 20


def test_a_job_that_fails_ends_the_benchmark(speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        speed.once(["-c", "1 / 0"])
