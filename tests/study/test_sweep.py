"""Studies, in process and through the command line."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import wraps
from pathlib import Path

import pytest
import soundfile
from scipy import stats

import flowbss as fb
from flowbss.documents import Document
from flowbss.study import results
from flowbss.study.design import make_study
from flowbss.study.running import remaining, run_study
from support.studies import SPY, SPY_GRAPH, TINY, calls, command, scores

STUDY = {
    "graphs": ["mobile"],
    "vary": {"selector.bins": [8, 32], "ica.iterations": [5, 40]},
    "scenes": [TINY],
    "metrics": "sdr",
}


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cases(study, workers=1, store=Path("cases")):
    """The rows of a study, without the time that its page and plots take."""
    study = make_study(Document("study", {"version": 1, **study}))
    run_study(study, store, workers)
    return list(results.rows(study, store))


def test_rows_are_what_single_runs_give_and_the_interval_is_students():
    done = fb.sweep(STUDY, "out", workers=1)
    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert len(rows) == 12 and Path("out/front-sdr.svg").stat().st_size
    assert b"/Type3" not in (pdf := Path("out/front-sdr.pdf").read_bytes()) and pdf.startswith(b"%PDF")
    assert all("selector.bins" in Path(f"out/table.{form}").read_text() for form in ("tex", "md"))
    fb.simulate("mobile", "scene", {"seconds": 1.5, "seed": 2})
    alone = fb.load("mobile", {"selector.bins": 32, "ica.iterations": 5}).run_files("scene")
    [row] = [
        r for r in rows if (r["selector.bins"], r["ica.iterations"], r["scene"]) == ("32", "5", "mobile-2")
    ]
    assert float(row["sdr_gain"]) == pytest.approx(alone.metrics["sdr"]["gain"], abs=1e-6)
    test = stats.ttest_rel(*([float(r["sdr_gain"]) for r in part] for part in (rows[9:], rows[:3])))
    assert (done.summary[3]["sdr_low"], done.summary[3]["sdr_high"]) == pytest.approx(
        test.confidence_interval()
    )
    assert [(row["variant"], row["scene"], row["sdr"]) for row in cases(STUDY, workers=2)] == scores("out")


def test_shared_nodes_run_once_a_scene_and_nothing_runs_twice(monkeypatch):
    counts = Counter()
    for type in ("covariance", "selector.determinant", "ica.natural_gradient"):
        node = fb.node_types()[type]

        @wraps(node.run)  # the engine reads the ports from the signature
        def spy(self, real=node.run, **ports):
            counts[self.type] += 1
            return real(self, **ports)

        monkeypatch.setattr(node, "run", spy)
    for _ in range(2):
        cases(STUDY)
        assert list(counts.values()) == [3, 6, 12]


def test_a_change_is_never_served_an_old_result():
    fb.simulate("mobile", "scenes/a", {"seconds": 1.5})
    Path("mine.yaml").write_text("version: 1\nextends: mobile\n")
    study, seen = {"graphs": ["mine.yaml"], "scenes": ["scenes"]}, []

    def changed():
        seen.append(cases(study)[0]["sdr"])
        return seen.count(seen[-1]) == 1

    assert changed() and not changed()
    Path("mine.yaml").write_text("version: 1\nextends: mobile\nnodes: {selector: {bins: 9}}\n")
    assert changed()
    before = Path("scenes/a/mix.wav").stat()
    soundfile.write("scenes/a/mix.wav", soundfile.read("scenes/a/mix.wav")[0] * [1, 0.5], 8000, "FLOAT")
    os.utime("scenes/a/mix.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed()


def test_failures_are_rows_and_names_stay_text():
    fb.simulate("mobile", "scenes/=cmd()", {"seconds": 1.5})
    shutil.copytree("scenes/=cmd()", "scenes/broken")
    Path("scenes/broken/mix.wav").write_text("no audio")
    study = {"graphs": [{"graph": "mobile", "name": "@x $a_$ <b>"}], "scenes": ["scenes"], "metrics": "sdr"}
    done = fb.sweep(study, "out", workers=1)
    good, bad = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    assert (good["variant"], good["scene"], good["status"]) == ("'@x $a_$ <b>", "'=cmd()", "ok")
    assert bad["status"] == "failed" and "mix.wav" in bad["reason"] and not bad["sdr"]
    assert done.summary[0]["failures"] == 1 and "&lt;b&gt;" in Path("out/front-sdr.svg").read_text()
    assert remaining(done.study, Path("out/cases")) == 1  # the file may be mended


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vary": {"selector.bins": [8, 9999]}}, "in mobile selector.bins=9999, selector.bins is 9999"),
        ({"vary": {"selectr.bins": [8]}}, "Did you mean selector"),
        ({"vary": {f"ica.p{n}": list(range(10)) for n in range(30)}}, "more than the limit of 10,000"),
        ({"scenes": [TINY | {"seeds": 10_000}] * 2}, "limit of 10,000 scenes"),
        ({"baseline": "mobil"}, "no variant is called mobil"),
        ({"graphs": ["mobile", "mobile"]}, "two variants are called"),
        ({"metrics": ["pesq"]}, "metrics.0"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(changes, message):
    with pytest.raises(fb.FlowbssError, match=message):
        fb.sweep(STUDY | changes, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("force", [False, True])
def test_other_results_are_not_replaced(force):
    Path("cases").mkdir()
    Path("results.csv").write_text("mine")
    with pytest.raises(fb.FlowbssError, match="in the way"):
        fb.sweep(STUDY, ".", force=force)


def test_a_study_of_the_first_release_resumes_and_edits_need_force():
    study = {"graphs": ["mobile"], "scenes": [TINY | {"seeds": 1}]}
    done = fb.sweep(study | {"metrics": ["sir"]}, "out", workers=1)
    Path("out/summary.json").write_text(json.dumps(done.as_dict()))  # with no list of files
    for later in ("table.tex", "table.md", "front-sir.pdf"):
        Path("out", later).unlink()
    Path("out/front-page.svg").write_text("mine")
    fb.sweep(study | {"metrics": ["sdr"]}, "out", workers=1)
    assert {path.name for path in Path("out").glob("*.svg")} == {"front-page.svg", "front-sdr.svg"}
    Path("out/results.csv").write_text("edited")
    with pytest.raises(fb.FlowbssError, match=r"already holds results \(results.csv"):
        fb.sweep(study, "out", workers=1)


def test_a_script_without_a_main_guard_is_told_so():
    Path("script.py").write_text(
        "from flowbss.study import workers\nworkers.START = 'spawn'\nlist(workers.run_all(abs, [1, 2], 2))\n"
    )
    ended = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert "script's work under `if __name__" in ended.stderr.splitlines()[-1]


def spy_study(values, seeds):
    Path("spy.py").write_text(SPY)
    Path("spy.yaml").write_text(SPY_GRAPH)
    study = {
        "version": 1,
        "graphs": ["spy.yaml"],
        "vary": {"spy.number": values},
        "scenes": [TINY | {"seeds": seeds}],
        "metrics": "sdr",
    }
    Path("study.yaml").write_text(json.dumps(study))
    return command("sweep study.yaml --nodes spy.py -o out --workers 2")


@pytest.mark.slow
def test_a_killed_study_resumes_and_an_edited_node_runs_again():
    line = spy_study(list(range(6)), seeds=2)
    with subprocess.Popen(line, start_new_session=True, stderr=subprocess.DEVNULL) as first:
        while len(list(Path().glob("out/cases/*/*.json"))) < 2:
            assert first.poll() is None
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGKILL)
    stored, started = len(list(Path().glob("out/cases/*/*.json"))), len(calls())
    subprocess.run(line, check=True, capture_output=True)
    assert stored < 12 and len(calls()) - started == 12 - stored and len(scores("out")) == 12
    Path("spy.py").write_text(SPY + "# edited\n")
    with subprocess.Popen(line, start_new_session=True, stderr=subprocess.PIPE, text=True) as third:
        plan = third.stderr.readline()
        os.killpg(third.pid, signal.SIGKILL)
    assert "12 to run" in plan


@pytest.mark.skipif(sys.platform != "linux", reason="it needs fork to be quick")
@pytest.mark.slow
def test_a_case_that_raises_or_kills_its_worker_does_not_stop_the_rest():
    subprocess.run(spy_study([0, -1, -2, 1], seeds=2), check=True, capture_output=True)
    rows = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    reasons = Counter((row["spy.number"], row["reason"][:15]) for row in rows)
    assert reasons == {("0", ""): 2, ("1", ""): 2, ("-1", "KeyError: 'spy'"): 2, ("-2", "Its worker died"): 2}


def test_a_study_costs_each_case_at_its_scenes_rate():
    rates = {"narrow": 8000, "wide": 16000}
    scenes = [
        {"scene": "mobile", "name": n, "set": {"seconds": 1, "sample_rate": r}} for n, r in rates.items()
    ]
    study = make_study(Document("study", {"version": 1, "graphs": ["duet"], "scenes": scenes}))
    loads = [fb.load("duet", {"input.sample_rate": rate}).cost().load for rate in rates.values()]
    assert [row["load"] for row in results.rows(study, Path("store"))] == pytest.approx(loads)
    assert (
        results.summarise(study, Path("store"))[0]["load"] == pytest.approx(loads[1])
        and loads[1] > 1.9 * loads[0]
    )


def test_a_study_takes_its_scenes_microphones_and_talkers():
    scenes = [{"scene": "circle", "set": {"seconds": 1, "sample_rate": 8000, "room.rt60": 0}}]
    entry = {"graph": "auxiva", "set": {"input.microphones": 2}}
    [row] = cases({"graphs": [entry], "scenes": scenes})
    real = fb.load("auxiva", {"input.microphones": 6, "input.sources": 3}).cost()
    assert row["found"] == 3 and row["load"] == pytest.approx(real.load)
