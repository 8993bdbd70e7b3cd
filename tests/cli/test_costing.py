import csv
import json
import re
from math import log2
from pathlib import Path


def test_check_follows_the_verdict(flowbss):
    assert "Fits c55x" in flowbss("cost mobile --check")
    assert "Does not fit" in flowbss("cost mobile-fdica")
    assert re.search("Compute binds.*Attack ica", flowbss("cost mobile --check --load 0.1", refused=True))
    assert re.search("Memory binds.*Attack excerpt", flowbss("cost mobile --check --internal", refused=True))
    assert "load budget" in flowbss("cost mobile --load 0", refused=True)


def test_the_printed_total_evaluates_to_the_number(flowbss):
    for graph in ("mobile", "dhma"):
        total = json.loads(flowbss(f"cost {graph} --json"))["total"]
        text = re.sub(
            r"[A-Z]\w*'*(\[\w+\])?",
            lambda name, known=total["symbols"]: repr(known[name[0]]),
            total["formula"],
        )
        text = re.sub(r"(?<=[\d)]) (?=[\w(])", "*", text).replace("^", "**")
        assert abs(eval(text, {"log2": log2}) / total["operations"] - 1) < 1e-4
    assert re.search(r"Total +16 N_B\S* N_I N_L\S* N_M\^2", flowbss("cost mobile --formulas"))


def test_side_by_side_in_every_format(flowbss):
    Path("=1+1.yaml").write_text("version: 1\nextends: mobile\n")
    line = "cost mobile-fdica =1+1.yaml --format "
    ratio = json.loads(flowbss(line + "json"))["ratios"][1]
    assert re.search(rf"Total .* {ratio:.1%}", flowbss(line + "table"))
    assert re.search(r"\| covariance \| - \| [\d.]+ M \| added \|", flowbss(line + "markdown"))
    totals = [row for row in csv.DictReader(flowbss(line + "csv").splitlines()) if row["id"] == "total"]
    assert [row["graph"] for row in totals] == ["mobile-fdica", "'=1+1"]
    assert abs(float(totals[1]["operations"]) / float(totals[0]["operations"]) - ratio) < 1e-6


def test_a_huge_graph_is_costed_without_building_it(flowbss):
    huge = "--set input.microphones=160 --set input.sample_rate=48000 --set input.seconds=3600"
    hour, block = (
        json.loads(flowbss(f"cost dhma --json {huge} {more}"))["total"]
        for more in ("", "--set input.seconds=4")
    )
    assert hour["operations"] > 20 * block["operations"] and hour["load"] == block["load"]


def darkest(path):
    return re.findall(r"<b>(\w+)</b>.*fillcolor=\"#9e3003\"", Path(path).read_text())


def test_colours_follow_memory_or_a_runs_times(flowbss):
    flowbss("render mobile -o memory.dot --colour memory")
    assert darkest("memory.dot") == ["excerpt"]
    flowbss("simulate mobile -o scene --set seconds=2")
    record = json.loads(flowbss("run mobile scene -o out --json"))
    assert record["memory"]["stft"] == 513 * 2 * 66 * 8
    assert set(record["timings"]) >= set(record["graph"]["nodes"])
    Path("out/run.json").write_text(json.dumps(record | {"timings": record["timings"] | {"scaler": 1000}}))
    flowbss("render mobile -o time.dot --run out")
    assert darkest("time.dot") == ["scaler"]
    assert "another graph" in flowbss("render dhma -o time.dot --run out", refused=True)
    flowbss("render mobile -o now.dot --colour time")
    assert len(re.findall(r"[µm]?s · ", Path("now.dot").read_text())) == 10


def test_two_graphs_have_their_differences_marked(flowbss):
    flowbss("render mobile --set ica.iterations=50 --against mobile-fdica -o both.svg")
    marks = re.findall(r">(differs: [^<]*|only in this graph)<", Path("both.svg").read_text())
    assert {"differs: iterations=50", "differs: iterations=200", "differs: type"} <= set(marks)
    assert marks.count("only in this graph") == 2


def test_audit(flowbss):
    assert "All are within 10%" in flowbss("audit mobile --node scaler")
    assert "Did you mean scaler" in flowbss("audit mobile --node scalar", refused=True)


def test_what_fits_only_for_clips_says_so(flowbss):
    line = "cost mobile-plus --profile stm32h7a3 --internal"
    assert "for clips only" in flowbss(f"{line} --set excerpt.seconds=0.5 --set stft.size=64ms")
    assert "for clips only" not in flowbss("cost mobile --profile cortex-a53")


def test_a_latency_budget_is_checked_on_the_stream(flowbss):
    assert "worst block" in flowbss("cost mobile --profile cortex-a53 --latency 0.2s --check")
    total = json.loads(flowbss("cost mobile --profile cortex-a53 --latency 128ms --json"))["total"]
    assert (total["fits"], total["binds"], total["attack"]) == (False, "latency", "stft")
    for bad in ("20", "0ms", "soon", "-1s"):
        assert "like 20ms" in flowbss(f"cost mobile --latency={bad}", refused=True)
