"""What `speed.py` times: every command with its Python call, and the recordings that they are given."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy.signal import resample_poly

import flowbss as fb
from flowbss.scenes import Scene


@dataclass(frozen=True)
class Job:
    """Both run in a folder that has the inputs, and may write to `out`. The call sees `flowbss` as `fb`."""

    command: str
    call: str | None = None


def separate(file):
    return Job(f"separate {file} -o out", f"fb.separate_files(['{file}'], 'out')")


def reported(file):
    call = f"fb.separate_files(['{file}'], 'out', extras=fb.Extras(report=True))"
    return Job(f"separate {file} -o out --report", call)


def run(graph, file):
    return Job(f"run {graph} {file} -o out", f"fb.load('{graph}').run_files('{file}', 'out')")


def stream(graph, file):
    sound = f"import soundfile; sound, rate = soundfile.read('{file}', dtype='float32')"
    seconds = "(sound[start : start + rate] for start in range(0, len(sound), rate))"
    call = f"{sound}; fb.stream_to_files(fb.load('{graph}').stream(rate, sound.shape[1]), {seconds}, 'out')"
    return Job(f"stream {graph} {file} -o out", call)


def of_graph(command, graph, call, options=""):
    return Job(f"{command} {graph} {options}".strip(), f"fb.load('{graph}'){call}")


JOBS = [
    *map(
        separate, ("pair.wav", "talk-48k.wav", "talk-48k.m4a", "pair-48k.wav", "talk-8.wav", "three-32.wav")
    ),
    *map(reported, ("pair.wav", "talk-48k.wav")),
    run("mobile", "pair.wav"),
    run("mobile", "pair-48k.wav"),
    *(stream(graph, "talk.wav") for graph in ("mobile-instant", "mobile-live", "mobile-plus")),
    *(stream(graph, "talk.wav") for graph in ("speakerphone-pair", "meeting-live")),
    *(Job(f"demo {name} -o out", f"fb.demo('{name}', 'out')") for name in ("mobile", "meeting", "dhma")),
    *(Job(f"simulate {name} -o out", f"fb.simulate('{name}', 'out')") for name in ("mobile", "dhma")),
    *(of_graph("validate", graph, "") for graph in ("mobile", "separate")),
    *(of_graph("cost", graph, ".cost()") for graph in ("mobile", "separate")),
    *(of_graph("render", graph, ".render('out.svg')", "-o out.svg") for graph in ("mobile", "separate")),
    *(of_graph("audit", graph, ".audit()") for graph in ("mobile", "meeting")),
    *(of_graph("export", graph, ".export('out')", "-o out") for graph in ("mobile-live", "speakerphone")),
    of_graph("measure", "mobile-live", ".measure('cortex-m4f')", "--profile cortex-m4f"),
    Job("chart mobile dhma -o out.svg", "fb.chart(['mobile', 'dhma'], 'out.svg')"),
    Job(
        "fit mobile-plus --profile c55x --load 0.08 -o out.yaml",
        "fb.fit('mobile-plus', 'c55x', 'out.yaml', load=0.08)",
    ),
    Job("sweep mobile-bins -o out", "fb.sweep('mobile-bins', 'out')"),
    Job("calibrate -o out.yaml", "fb.calibrate()"),
    Job("reproduce costs", "fb.reproduce_costs()"),
    Job("lessons -o out", "fb.lessons('out')"),
    Job("list", "fb.catalogue('nodes'), fb.catalogue('graphs')"),
    Job("explain mobile.ica", "fb.explain('mobile.ica')"),
    Job("schema", "fb.schema()"),
    Job("studio --no-browser"),
]


def scene(rng, speech, array, talkers, seconds, rate=16000, conversation=None, rt60=(0.2, 0.4)):
    """Each talker has a sector of the half plane, since a pair or a line cannot tell front from back."""
    start, span = (-180, 360) if array in ("dhma", "circle", "eight.yaml") else (-90, 180)
    directions = start + span * (np.arange(talkers) + rng.uniform(0.3, 0.7, talkers)) / talkers
    return Scene(
        version=1,
        array=array,
        room={"rt60": rng.uniform(*rt60)},
        sample_rate=rate,
        seconds=seconds,
        talkers=[{"direction": each, "distance": rng.uniform(0.8, 1.5)} for each in directions],
        conversation=conversation,
        noise={"snr": 40, "kind": "white"},
        speech=speech,
        seed=int(rng.integers(1 << 30)),
    )


def write_array(path, positions):
    path.write_text(f"version: 1\npositions: {np.round(positions, 5).tolist()}\n")


def write_m4a(path, sound, rate):
    with av.open(path, "w") as file:
        track = file.add_stream("aac", rate, layout="stereo", bit_rate=192_000)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.T, np.float32), "fltp", "stereo")
        frame.rate = rate
        for packet in (*track.encode(frame), *track.encode(None)):
            file.mux(packet)


def write_inputs(seed, speech):
    """In the current folder. `talk` is a conversation, and in the others everybody talks at once."""
    drawn = partial(scene, np.random.default_rng(seed), speech)
    turns = {"overlap": 0.6}  # of the turns interrupt, so that two speak for about a fifth of the time
    around = np.arange(8) * np.pi / 4
    write_array(Path("eight.yaml"), 0.05 * np.column_stack([np.cos(around), np.sin(around)]))
    write_array(Path("line.yaml"), np.outer(0.03 * (np.arange(32) - 15.5), [1, 0]))
    scenes = {
        "pair": drawn("phone", 2, 10, rate=8000),
        "talk": drawn("phone", 2, 60, conversation=turns),
        "talk-48k": drawn("phone", 3, 300, conversation=turns),
        "pair-48k": drawn("phone", 2, 300),
        "talk-8": drawn("eight.yaml", 4, 90, conversation=turns),
        "three-32": drawn("line.yaml", 3, 30),
        "twelve-60": drawn("dhma", 12, 4, rt60=(0.15, 0.2)),
        "three-6": drawn("circle", 3, 10),
    }
    for name, each in scenes.items():
        made = fb.simulate(each, "scene", force=True)
        sound, rate = made.mix, made.rate
        if name.endswith("48k"):
            sound, rate = resample_poly(sound, 3, 1), 3 * rate
        sound *= 0.5 / abs(sound).max()
        soundfile.write(f"{name}.wav", sound, rate, "PCM_24" if name == "twelve-60" else "PCM_16")
    write_m4a("talk-48k.m4a", *soundfile.read("talk-48k.wav"))
