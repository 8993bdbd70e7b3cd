import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

import flowbss as fb
from flowbss.views import forks, report
from support.mixtures import scene


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    monkeypatch.setattr(forks, "_spare_cores", lambda: 1)


def waiting_for(path):
    while not path.exists():
        time.sleep(0.005)


def test_parts_come_in_order_however_many_there_are():
    count = forks.MOST_TICKETS + 10
    assert forks.gathered([partial(str, n) for n in range(count)]) == list(map(str, range(count)))


@pytest.mark.parametrize("mishap", ["none", "error", "killed", "no pickle"])
def test_what_a_copy_does_not_deliver_is_made_here(mishap, tmp_path):
    here = os.getpid()

    def task():
        (tmp_path / "begun").touch()
        if os.getpid() != here and mishap != "none":
            if mishap == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            return threading.Lock() if mishap == "no pickle" else 1 / 0
        return os.getpid()

    with forks.begun([task]) as finish:
        waiting_for(tmp_path / "begun")
        assert (finish() == [here]) == (mishap != "none")


def test_an_error_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        forks.gathered([lambda: 1 / 0, int, int])


def test_an_interruption_ends_the_copies(tmp_path):
    def endless():
        (tmp_path / "pid").write_text(str(os.getpid()))
        (tmp_path / "begun").touch()
        time.sleep(60)

    with pytest.raises(KeyboardInterrupt), forks.begun([endless]):
        waiting_for(tmp_path / "begun")
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_threads_that_are_kept_for_pieces_hinder_no_copy():
    script = """
import flowbss.cores as cores, flowbss.views.forks as forks
cores.cores = forks.cores = lambda: 2
list(cores.side_by_side(str, range(9)))
print(forks._spare_cores())
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) == (sys.platform == "linux")


def test_no_copy_is_made_beside_a_thread_at_work(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(forks, "cores", lambda: 4)
    spare = []
    (thread := threading.Thread(target=lambda: spare.append(forks._spare_cores()))).start()
    thread.join()
    assert spare == [0]


@pytest.mark.slow
def test_a_report_is_the_same_on_one_core_and_its_costs_come_from_the_copy(monkeypatch):
    result = fb.load("mobile").run(scene(seconds=2).mix, 8000)
    costed_here, parts = [], report.graph_parts
    monkeypatch.setattr(report, "graph_parts", lambda *given: costed_here.append(1) or parts(*given))
    page = result.report()
    assert not costed_here
    monkeypatch.setattr(forks, "_spare_cores", lambda: 0)
    assert result.report() == page and costed_here


def test_a_core_joins_in_only_once_its_earlier_task_is_done(tmp_path):
    here = os.getpid()

    def first():
        (tmp_path / "go").touch()
        while forks._at_work():
            time.sleep(0.005)
        return forks._awaited.copy()

    def last():
        (tmp_path / "last").touch()
        return os.getpid()

    with forks.begun([partial(waiting_for, tmp_path / "go")]) as finish:
        copies, _, process = forks.gathered([first, partial(waiting_for, tmp_path / "last"), last])
        finish()
    assert len(copies) == 1 and process != here
