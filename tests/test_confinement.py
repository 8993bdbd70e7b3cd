"""Confined to a folder, no setting reads outside it, or tells what is there."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import flowbss as fb
from flowbss import documents
from flowbss.audio import open_recording
from flowbss.confinement import confined
from flowbss.scenes import load_scene
from flowbss.studio.draft import Draft

GRAPH = "version: 1\nextends: mobile\n"
MASKED = GRAPH + "nodes:\n  mask: {type: onnx.mask, model: '@', in: {spectra: stft}}\n"
LISTENING = GRAPH + "nodes:\n  voices: {type: voices.network, model: '@', in: {audio: input}}\n"
SCENE = "version: 1\nseconds: 1\nsample_rate: 8000\nroom: {rt60: 0}\n"
ON_PHONE = SCENE + "array: phone\n"


def costed(path):
    return fb.load(path).cost()


def streamed(path):
    return fb.load(path).cost(stream=True)


def listened(path):
    node = fb.load(path).nodes["voices"]
    return fb.Pretrained("a model", "maker/model", "0", "m.onnx", DIGEST, len(WEIGHTS), "A_MODEL").path(
        node.model
    )


WEIGHTS = b"weights"
DIGEST = hashlib.sha256(WEIGHTS).hexdigest()
# Each setting: the file that it names, the text with @ for its path, and what reads it.
SETTINGS = {
    "extends": ("graph.yaml", "version: 1\nextends: '@'", costed),
    "graph": ("graph.yaml", "version: 1\nnodes: {a: {graph: '@'}}\noutput: a", costed),
    "set": (
        "graph.yaml",
        "version: 1\nnodes: {a: {graph: mobile, set: {x: {graph: '@'}}}}\noutput: a",
        costed,
    ),
    "profile": ("profile.yaml", GRAPH + "profile: '@'", costed),
    "array": ("array.yaml", GRAPH + "input: {array: '@'}", costed),
    "csv": ("array.csv", GRAPH + "input: {array: '@'}", costed),
    "stream": ("array.yaml", GRAPH + "stream: {set: {input.array: '@'}}", streamed),
    "short": ("profile.yaml", GRAPH + "short: [{below: 2, set: {profile: '@'}}]", costed),
    "onnx": ("model.onnx", MASKED, fb.load),
    "any model": ("model.bin", MASKED, fb.load),
    "listening": ("model.bin", LISTENING, listened),
    "scene's array": ("array.yaml", SCENE + "array: '@'\ntalkers: [{direction: 0}]", load_scene),
    "voice": ("sounds/mix.wav", ON_PHONE + "talkers: [{direction: 0, voice: '@'}]", load_scene),
    "response": ("sounds/mix.wav", ON_PHONE + "talkers: [{response: '@'}]", load_scene),
    "speech": ("sounds", ON_PHONE + "speech: '@'\ntalkers: [{direction: 0}]", load_scene),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """`private` lies beside it, and is the home folder. It has a copy of that, `own`, and links to it."""
    private, folder = tmp_path / "private", tmp_path / "studio"
    (private / "sounds").mkdir(parents=True)
    (private / "graph.yaml").write_text(GRAPH)
    (private / "array.csv").write_text("x,y,z\n0,0,0\n0.02,0,0\n")
    shutil.copy(documents.bundled("profiles")["c55x"], private / "profile.yaml")
    shutil.copy(documents.bundled("arrays")["phone"], private / "array.yaml")
    for name in ("model.onnx", "model.bin"):
        (private / name).write_bytes(WEIGHTS)
    soundfile.write(private / "sounds/mix.wav", np.random.default_rng(0).normal(0, 0.1, (8000, 2)), 8000)
    shutil.copytree(private, folder / "own")
    (folder / "door").symlink_to(private)
    (folder / "loop").symlink_to("loop")
    (folder / "links").mkdir()
    for each in private.iterdir():
        (folder / "links" / each.name).symlink_to(each)
    monkeypatch.setenv("HOME", str(private))
    monkeypatch.chdir(folder)
    return folder


def refusal(read, *arguments):
    with pytest.raises(fb.FlowbssError, match="outside the folder") as caught:
        read(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_reads_inside_and_tells_nothing_of_outside(folder, setting):
    name, text, read = SETTINGS[setting]
    private, bundle = folder.with_name("private"), documents.bundled("graphs")["mobile"].parent

    def naming(path):
        (folder / "it.yaml").write_text(text.replace("@", path))
        return read(folder / "it.yaml")

    ways = ["../private", private, "~", "door", "links", "own/../../private", "loop/../door", "~nobody"]
    ways += ["../private/../studio/own", f"{bundle}/{'../' * len(bundle.parts)}{private}"]
    assert naming(f"../private/{name}")
    with confined(folder):
        assert naming(f"own/{name}")
        there = [refusal(naming, f"{way}/{name}") for way in ways]
        shutil.rmtree(private)
        assert [refusal(naming, f"{way}/{name}") for way in ways] == there
    assert "private" not in "".join(there)


def test_recordings_and_the_files_of_a_scene_folder(folder):
    (folder / "own/sounds/truth.rttm").symlink_to("../../../private/none.rttm")
    with confined(folder):
        assert open_recording(["own/sounds/mix.wav"]).channels == 2
        for path in ("door/sounds/mix.wav", "links/sounds", "../private/none.wav", "own/sounds"):
            refusal(open_recording, [path])


def test_linked_speech_is_not_drawn_or_counted(folder):
    (folder / "own/sounds/other.wav").symlink_to(folder / "door/sounds/mix.wav")
    (folder / "it.yaml").write_text(
        ON_PHONE + "speech: own/sounds\ntalkers: [{direction: 0}, {direction: 50}]"
    )
    assert load_scene("it.yaml")
    with confined(folder), pytest.raises(fb.FlowbssError, match="has 1 to give"):
        load_scene("it.yaml")


def test_it_holds_in_every_thread_until_the_block_ends(folder):
    with ThreadPoolExecutor(1) as pool, confined(folder):
        refusal(pool.submit(fb.load, "door/graph.yaml").result)
    assert fb.load("door/graph.yaml")


def test_what_is_bundled_or_cached_still_opens(folder, monkeypatch):
    model = fb.Pretrained("a model", "maker/model", "0", "m.onnx", DIGEST, len(WEIGHTS), "A_MODEL")
    monkeypatch.setenv("HF_HUB_CACHE", str(folder.with_name("hub")))
    (cached := folder.with_name("hub") / "models--maker--model/snapshots/0/m.onnx").parent.mkdir(parents=True)
    cached.symlink_to(folder.with_name("private") / "model.bin")
    with confined(folder):
        assert fb.load("mobile").cost("cortex-m7")
        assert all(voice.is_file() for voice in load_scene("mobile").voices())
        assert fb.Network(model.path()).exists()
        refusal(fb.Network(cached.with_name("other.onnx")).exists)


def test_a_draft_confines_itself_and_runs_no_code(folder):
    refusal(Draft.start, "door/graph.yaml", folder)
    for setting in ("extends", "profile", "array", "onnx"):
        name, text, _ = SETTINGS[setting]
        draft = Draft(text.replace("@", f"links/{name}"), folder)
        (fault,) = draft.faults
        assert ("outside the folder" in fault.message, fault.line) == (True, len(text.splitlines()))
        assert not draft.graph or "private" not in str(draft.graph.pipeline.document.data)
    (folder / "code.py").write_text("open('ran', 'w')")
    for line in ("nodes: {a: {type: code.py}}", "profile: code.py", "x: !!python/module:code ''"):
        assert Draft(GRAPH + line, folder).faults
    assert not (folder / "ran").exists()
