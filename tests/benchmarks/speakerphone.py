"""`speakerphone` beside SpeexDSP and WebRTC, after a change of path, in noise, in C and on the emulated chips.

python tests/benchmarks/speakerphone.py MEETINGS CONVERSATIONS [--parts device path ...] [--minutes 60]

It reads the sets `device` and `street` of MEETINGS, and `alone` and `talk` of CONVERSATIONS. The peers are the library
libspeexdsp and the package livekit, and hear the first microphone. The exit status is 1 if a target is missed.
"""

import argparse
import ctypes
import ctypes.util
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.signal import correlate

import flowbss as fb
from flowbss.export import translate
from flowbss_nodes.metrics.measures import sdr

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.exported import SANITIZED, built

RATE = 16000
SETTLED = 10 * RATE  # samples that are not scored on `device`
GUARD = 0.3  # seconds around a near turn that do not count as the far end alone
CHIPS = {"speakerphone": ("cortex-m7", 0.5), "speakerphone-pair": ("cortex-m4f", 1.0)}  # and the most load


class Scene(NamedTuple):
    mix: np.ndarray  # (sample, channel); on `device` the playback is last
    near: np.ndarray  # the sum of the talkers at the first microphone
    echo: np.ndarray | None  # (sample, microphone)
    turns: list[tuple[float, float]]


def scenes(folder):
    for scene in sorted(folder.iterdir()):
        near = sum(soundfile.read(image)[0][:, 0] for image in scene.glob("image_*.wav"))
        echo = soundfile.read(scene / "echo.wav")[0] if (scene / "echo.wav").exists() else None
        words = [line.split() for line in (scene / "truth.rttm").read_text().splitlines()]
        turns = [(float(line[3]), float(line[3]) + float(line[4])) for line in words]
        yield Scene(soundfile.read(scene / "mix.wav")[0], near, echo, turns)


def ours(mix, playback=True, name="speakerphone"):
    """As a stream, and aligned with the input."""
    stream = fb.load(name).stream(RATE, mix.shape[1], playback=mix.shape[1] - 1 if playback else None)
    return np.concatenate([stream.process(mix), stream.flush()])[stream.delay :, 0]


def blocks(mix, size):
    """The first microphone and the playback, as 16-bit blocks."""
    whole = np.pad(mix[:, [0, -1]], ((0, -len(mix) % size), (0, 0)))
    return np.ascontiguousarray(np.round(32767 * whole.T), np.int16).reshape(2, -1, size)


def speex(mix, size=128, tail=4096):
    """Its canceller, with as long a filter as ours, and then its preprocessor."""
    library, pointer = ctypes.CDLL(ctypes.util.find_library("speexdsp")), ctypes.c_void_p
    library.speex_echo_state_init.restype = library.speex_preprocess_state_init.restype = pointer
    canceller = pointer(library.speex_echo_state_init(size, tail))
    preprocessor = pointer(library.speex_preprocess_state_init(size, RATE))
    set_rate, set_canceller = 24, 24  # SPEEX_ECHO_SET_SAMPLING_RATE and SPEEX_PREPROCESS_SET_ECHO_STATE
    library.speex_echo_ctl(canceller, set_rate, ctypes.byref(ctypes.c_int(RATE)))
    library.speex_preprocess_ctl(preprocessor, set_canceller, canceller)
    heard, played = blocks(mix, size)
    clean = np.zeros_like(heard)
    for near, far, out in zip(heard, played, clean, strict=True):
        library.speex_echo_cancellation(canceller, near.ctypes, far.ctypes, out.ctypes)
        library.speex_preprocess_run(preprocessor, out.ctypes)
    library.speex_preprocess_state_destroy(preprocessor)
    library.speex_echo_state_destroy(canceller)
    return aligned(clean.ravel() / 32767, mix[:, 0])


def webrtc(mix, size=160):
    from livekit import rtc

    module, clean = rtc.AudioProcessingModule(echo_cancellation=True, noise_suppression=True), []
    for near, far in zip(*blocks(mix, size), strict=True):
        module.process_reverse_stream(rtc.AudioFrame(far.tobytes(), RATE, 1, size))
        module.process_stream(frame := rtc.AudioFrame(near.tobytes(), RATE, 1, size))
        clean.append(np.array(frame.data))
    return aligned(np.concatenate(clean) / 32767, mix[:, 0])


def aligned(output, microphone, most=640, slack=32):
    """Without a peer's delay, but for some samples that keep the SDR's filter causal."""
    lag = correlate(output, microphone)[len(microphone) - 1 :][:most].argmax()
    return np.pad(output, (0, most))[max(0, lag - slack) :][: len(microphone)]


def decibels(one, other):
    return 10 * np.log10(np.sum(one**2) / np.sum(other**2))


def scores(scene, output):
    """The SDR, and the fall in level while only the far end speaks."""
    far = scene.mix[:, -1] != 0
    for start, end in [(0, SETTLED / RATE - GUARD), *scene.turns]:
        far[max(0, int((start - GUARD) * RATE)) : int((end + GUARD) * RATE)] = False
    removed = decibels(scene.mix[far, 0], output[far]) if far.any() else np.nan
    return float(sdr(scene.near[SETTLED:], output[SETTLED:])), removed


def device(options):
    methods = {
        "The microphone": lambda mix: mix[:, 0],
        "WebRTC's canceller and noise suppressor": webrtc,
        "SpeexDSP's canceller and preprocessor": speex,
        "`speakerphone-pair`": lambda mix: ours(mix[:, [0, mix.shape[1] // 2, -1]], name="speakerphone-pair"),
        "`speakerphone`": ours,
    }
    print("| | SDR, dB | Worst | Echo removed, dB | Median | Worst |\n|---|--:|--:|--:|--:|--:|")
    for name, method in methods.items():
        quality, removed = np.transpose(
            [scores(s, method(s.mix)) for s in scenes(options.meetings / "device")]
        )
        figures = (
            quality.mean(),
            quality.min(),
            np.nanmean(removed),
            np.nanmedian(removed),
            np.nanmin(removed),
        )
        print(f"| {name} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)
    return quality.mean() >= 21 and np.nanmean(removed) >= 40


def path(options):
    """Each microphone gets its neighbour's echo, 1.5 ms later, as the far end begins its busiest 3 s after 10 s.

    The error from 3 to 8 s after that is compared with that of a run whose path was the new one all along. Both
    are floored 60 dB under the echo, since where no near talker speaks they are two kinds of silence.
    """
    losses = []
    for mix, near, echo, _ in scenes(options.meetings / "device"):
        busy = np.convolve((mix[:, -1] != 0).reshape(-1, RATE).mean(axis=1), np.ones(3), "valid")
        change = (10 + busy[10:-5].argmax()) * RATE
        moved = mix + np.pad(np.roll(echo, (24, 1), (0, 1)) - echo, ((0, 0), (0, 1)))
        after = slice(change + 3 * RATE, change + 8 * RATE)
        runs = (np.vstack([mix[:change], moved[change : after.stop]]), moved[: after.stop])
        errors = [np.hypot(ours(run)[after] - near[after], 1e-3 * echo[after, 0]) for run in runs]
        losses.append(decibels(*errors))
    print(f"After a change of path it is {np.mean(losses):.1f} dB worse: {np.round(losses, 1)}")
    return np.mean(losses) <= 3


def gains(folder):
    found = [sdr(s.near, ours(s.mix, playback=False)) - sdr(s.near, s.mix[:, 0]) for s in scenes(folder)]
    print(f"On {folder.name} it gains {np.mean(found):.1f} dB: {np.round(found, 1)}", flush=True)
    return np.array(found)


def street(options):
    return gains(options.meetings / "street").mean() >= 5


def harm(options):
    return min(gains(options.conversations / name).min() for name in ("alone", "talk")) >= 0


def exported(options):
    """The C's SDR, and the C under the sanitizers on speech, silence, NaN and full scale."""
    program = translate(fb.load("speakerphone").pipeline)
    fours = [scene for scene in scenes(options.meetings / "device") if scene.mix.shape[1] == 5]
    with TemporaryDirectory() as scratch:
        run = built(program, Path(scratch), "-O2")
        apart = [scores(s, run(s.mix)[0][:, 0])[0] - scores(s, ours(s.mix))[0] for s in fours]
        run = built(program, Path(scratch), SANITIZED.replace("O1", "O2"), timeout=3600)
        noise = np.sign(np.random.default_rng(0).standard_normal((5 * RATE, 5)))
        faults = (0 * noise, np.nan * noise, noise)
        ordeal = np.vstack(
            [np.vstack([s.mix, fault]) for s, fault in zip(fours, faults, strict=False)], dtype="f4"
        )
        finite = np.isfinite(run(np.resize(ordeal, (int(60 * options.minutes * RATE), 5)))[0]).all()
    print(f"The C's SDR less Python's: {np.round(apart, 2)} dB. Finite under the sanitizers: {finite}")
    return finite and np.abs(apart).max() <= 0.3


def chips(options):
    met = True
    for name, (profile, most) in CHIPS.items():
        measured = fb.load(name).measure(profile)
        ratio = measured.estimate.load / measured.load
        print(
            f"{name} on {profile}: load {measured.load:.3f}, predicted x{ratio:.2f}, {measured.ram_bytes:,} B"
        )
        internal = {"cortex-m7": 512, "cortex-m4f": 320}[profile] * 1024
        met &= (
            measured.fits
            and measured.load <= most
            and measured.ram_bytes <= internal
            and 0.8 <= ratio <= 1.25
        )
    return met


def main():
    parts = {part.__name__: part for part in (device, path, street, harm, exported, chips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meetings", type=Path)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--minutes", type=float, default=60, help="under the sanitizers")
    options = parser.parse_args()
    missed = [name for name in options.parts if not parts[name](options)]
    sys.exit(f"Targets were missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
