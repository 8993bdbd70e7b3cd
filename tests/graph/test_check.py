import copy
import json
import random

import pytest

import flowbss as fb
from flowbss import documents

HEAD = "version: 1\nextends: mobile\n"
ALIASES = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 9))


def node(line):
    return f"{HEAD}nodes:\n  {line}\n"


INVALID = [
    (HEAD + "ouput: istft", "3:1", "ouput is not a known key.\n  Did you mean output?"),
    (HEAD + "input: {second: 3}", "3:9", "Did you mean seconds?"),
    (HEAD + "input: {sources: 3}", "3:9", "3 talkers cannot be separated with 2 microphones"),
    (HEAD + "input: {array: phon}", "3:9", "Did you mean phone?"),
    (HEAD + "profile: c5x", "3:1", "Did you mean c55x?"),
    (HEAD + "output: stft", "3:1", "output needs audio, but stft gives spectra"),
    (HEAD + "extends: mobile", "3:1", "extends is given twice, first on line 2"),
    (HEAD + "nodes: [ica]", "3:1", "`key: value` pairs"),
    (HEAD + "nodes:\n\tica: {}", "4:1", "Use spaces, not tabs"),
    (HEAD + "nodes:\n\xa0\xa0ica: {}", "4:1", "no-break space"),
    ("extends: mobile", "1:1", "needs `version: 1`"),
    ("version: 2\nextends: mobile", "1:1", "needs `version: 1`"),
    ("version: 1\nextends: mobil", "2:1", "Did you mean mobile?"),
    (ALIASES, "1:", "once its aliases are expanded"),
    (node("ica: {iteration: 9}"), "4:9", "Did you mean iterations?"),
    (node("ica: {iterations: -1}"), "4:9", "ica.iterations is -1, but it should be greater"),
    (node("ica: {iterations: true}"), "4:9", "cannot be true or false"),
    (node("ica: {iterations:\xa09}"), "4:9", "no-break space"),
    (node("ica: {type: ica.natural}"), "4:9", "ica.natural is not a node type"),
    (node("icaa: {iterations: 9}"), "4:3", "icaa has no type"),
    (node("stft.b: {type: stft}"), "4:3", "stft.b cannot be a node's id"),
    (node("selector: {bins: 9999}"), "4:14", "selector.bins is 9999"),
    (node("ica: {in: {spectra: covariance}}"), "4:14", "needs spectra, but covariance gives covariance"),
    (node("ica: {in: {spectra: excerp}}"), "4:14", "no such node.\n  Did you mean excerpt?"),
    (node("ica: {in: {spectrum: excerpt}}"), "4:14", "ica has no port spectrum"),
    (node("more: {type: covariance}"), "4:3", "more.spectra is not wired"),
    (node("excerpt: {in: {spectra: excerpt}}"), "4:18", "cycle: excerpt -> excerpt"),
    (node("filler: {in: {demixing: ica}}"), "4:17", "needs aligned, scaled matrices, but ica gives raw ones"),
    (node("apply: {in: {separator: scaler}}"), "4:16", "needs every bin"),
    (node("apply: {in: {spectra: excerpt}}"), "4:16", "needs the whole stream"),
]


@pytest.mark.parametrize(("text", "place", "message"), INVALID, ids=[case[2][:30] for case in INVALID])
def test_a_fault_is_named_at_its_place(text, place, message):
    with pytest.raises(fb.DocumentError) as refusal:
        fb.parse(text, "my.yaml")
    [problem] = refusal.value.problems
    assert problem.place.startswith(f"my.yaml:{place}")
    assert message in str(problem)


def test_faults_are_reported_together_in_file_order():
    with pytest.raises(fb.DocumentError) as refusal:
        fb.parse(node("stft: {overlap: 7}\n  selector: {bins: 9999}\n  ica: {oops: 1}"), "my.yaml")
    assert [problem.node for problem in refusal.value.problems] == ["stft", "selector", "ica"]


ODD = [
    *(None, True, 0, -1, 1, 2, 3, 0.5, 1e-300, 1e300, 10**30, 10**400),
    *([], [1], [[None]], ["stft"], {}, {"a": {"b": []}}, {"type": []}, {"in": 3}, {"type": "stft"}),
    *("", "input", "stft", "ica.", ".", "istft", "apply", "metrics", "dhma", "nan", "1e9ms", "0ms"),
    *("~nobody-here/x", "x" * 5000, "\0", "\x1b[31m", '<b>"\\N&', "\ud800", "/"),
]


def places(data, keys=()):
    for key, value in data.items():
        yield (*keys, key)
        if isinstance(value, dict):
            yield from places(value, (*keys, key))


def mutated(whole, rng):
    data = copy.deepcopy(whole)
    for _ in range(rng.choice((1, 1, 2))):
        *parents, key = rng.choice([*places(data), ("extends",)])
        holder = data
        for parent in parents:
            holder = holder[parent]
        value = copy.deepcopy(rng.choice(ODD))
        if isinstance(value, str) and key in holder and rng.random() < 0.2:
            holder[value[:200]] = holder.pop(key)
        else:
            holder[key] = value
    return data


@pytest.mark.parametrize("seed", range(3))
def test_any_value_anywhere_is_costed_or_refused_and_can_be_drawn(seed, tmp_path):
    whole, rng = documents.parse(fb.load("mobile").to_yaml(), "mobile").data, random.Random(seed)
    path, drawn = tmp_path / "fuzz.yaml", 0
    for _ in range(30):
        path.write_text(json.dumps(mutated(whole, rng)))
        try:
            graph = fb.load(path, strict=False)
        except fb.FlowbssError:
            continue
        assert "<svg" in graph._repr_svg_()
        drawn += 1
        if not graph.pipeline.problems:
            json.dumps(graph.cost().as_dict(), allow_nan=False)
    assert drawn > 15
