"""A real Dask scheduler and two worker processes, all on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import soundfile
from distributed import LocalCluster

import flowbss as fb
from flowbss.documents import Document
from flowbss.study.design import make_study
from flowbss.study.results import rows
from flowbss.study.running import run_study
from flowbss.study.workers import run_all
from support.mixtures import scene
from support.studies import SPY, SPY_GRAPH, TINY, calls, command, scores

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spy.py").write_text(SPY)
    Path("spy.yaml").write_text(SPY_GRAPH)
    study = {"graphs": ["spy.yaml"], "vary": {"spy.number": [0, 1, 2]}, "scenes": [TINY | {"seeds": 4}]}
    Path("study.yaml").write_text(json.dumps({"version": 1, "metrics": "sdr", **study}))
    Path("takes").mkdir()
    for seed in range(2):
        soundfile.write(f"takes/{seed}.wav", scene(seed=seed, seconds=3).mix, 8000, "FLOAT")

    with ExitStack() as stack:

        def start(line):
            process = stack.enter_context(
                subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        dask = [sys.executable, "-m", "dask"]
        start([*dask, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", "scheduler.json"])
        until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        workers = [
            start([*dask, "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", "1"]) for _ in range(2)
        ]
        sweep = start(command(f"sweep study.yaml --nodes spy.py -o cluster --scheduler {address}"))
        until(lambda: calls() or sweep.poll() is not None)
        victim = next(worker for worker in workers if str(worker.pid) == calls()[-1])
        victim.kill()
        assert sweep.wait(120) == 0
        assert set(calls()) == {str(worker.pid) for worker in workers} and len(calls()) <= 13
        assert start(command(f"separate takes -o far --scheduler {address}")).wait(120) == 0

    # The spy changes nothing, so each of its variants must score as the plain graph does here.
    plain = make_study(Document("here", {"version": 1, "graphs": ["mobile"], "scenes": study["scenes"]}))
    run_study(plain, Path("here"), workers=1)
    here = [(row["scene"], row["sdr"]) for row in rows(plain, Path("here"))]
    assert [score[1:] for score in scores("cluster")] == here * 3 and len(here) == 4
    fb.separate_files([Path("takes/1.wav")], Path("near/1"))
    assert Path("far/1/source_2.wav").read_bytes() == Path("near/1/source_2.wav").read_bytes()


def test_only_a_job_that_dies_alone_is_blamed(tmp_path):
    """Dask gives up on all the jobs of a worker that dies. Here job 2 takes its neighbour along."""

    def job(number):
        (tmp_path / str(number)).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        if number == 2:
            time.sleep(0.2)
            os._exit(3)
        if not (tmp_path / "met").exists():
            (tmp_path / "met").touch()
            time.sleep(60)
        return -number

    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"allowed_failures": 0},
    }
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert dict(run_all(job, [1, 2], 1, cluster.scheduler_address)) == {1: -1, 2: None}
