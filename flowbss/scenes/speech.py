"""What the talkers say: the bundled synthetic voices or a folder of speech."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import ceil, gcd
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..confinement import is_permitted, permitted, trusted
from ..errors import FlowbssError
from ..files import natural_order

VOICES = trusted(Path(__file__).resolve().parent / "voices")
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".sph")
MAX_RESPONSE_SECONDS = 20
CROSSINGS, KAISER = 10, 8.0  # of the sinc on each side, and its window's β: aliases are 80 dB down


def bundled_voices() -> dict[str, Path]:
    return {path.stem: path for path in sorted(VOICES.glob("*.opus"))}


def named(voice: str) -> Path:
    """A bundled voice, or else a path."""
    return permitted(bundled_voices().get(voice, Path(voice)))


def draw(folder: str | None, count: int, taken: set[Path], seed: int) -> list[Path]:
    """Different audio files from a folder and those below it, other than the ones `taken`."""
    if not count:
        return []
    root = permitted(Path(folder)).resolve() if folder else VOICES
    found = [
        path
        for path in sorted(sorted(root.rglob("*")), key=natural_order)
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
        and is_permitted(path)
        and path.is_file()
        and path.resolve() not in taken
    ]
    if len(found) < count:
        raise FlowbssError(
            f"{count} voices are needed, but {folder or 'the bundled speech'} has {len(found)} to give.",
            f"Set speech to a folder with a file for each talker ({', '.join(SUFFIXES)}).",
        )
    return [found[index] for index in np.random.default_rng(seed).permutation(len(found))[:count]]


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import soundfile

    try:
        with soundfile.SoundFile(permitted(path)) as file:
            yield file
    except soundfile.LibsndfileError as error:
        message = f"{path} cannot be read as audio: {error.error_string}"
        raise FlowbssError(message, "Convert it to WAV or FLAC.") from None


def _resampled(audio: NDArray[np.float64], path: Path, rate: int, target: int) -> NDArray[np.float64]:
    """(sample, channel) at the target rate, peaking near 1."""
    if not np.isfinite(audio).all():
        raise FlowbssError(f"{path} holds samples that are not finite.", "Use another file.")
    if not audio.any():
        raise FlowbssError(f"{path} is silent in the part that the scene uses.", "Use another file.")
    return resampled(audio / abs(audio).max(), rate, target)


def resampled(audio: NDArray[np.float64], rate: int, target: int) -> NDArray[np.float64]:
    """(sample, channel) by a polyphase filter: zeros between the samples, a windowed sinc, and every few kept.

    scipy.signal has this too, but takes longer to import than most scenes take to simulate.
    """
    up, down = target // gcd(rate, target), rate // gcd(rate, target)
    if up == down:
        return audio
    half = CROSSINGS * max(up, down)
    sinc = np.sinc(np.arange(-half, half + 1) / max(up, down)) * np.kaiser(2 * half + 1, KAISER)
    length = ceil(len(sinc) / up)
    phases = np.pad(up * sinc / sinc.sum(), (0, length * up - len(sinc))).reshape(length, up)[::-1]
    recent = sliding_window_view(np.pad(audio, ((length - 1, length), (0, 0))), length, axis=0)
    made = np.empty((ceil(len(audio) * up / down), audio.shape[1]))
    for first in range(min(up, len(made))):
        newest, phase = divmod(first * down + half, up)
        rows = made[first::up]
        np.einsum("nct,t->nc", recent[newest::down][: len(rows)], phases[:, phase].copy(), out=rows)
    return made


def read_speech(path: Path, rate: int, samples: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """A random stretch of a file's loudest channel. A file that is too short repeats."""
    read = _remembered if path.parent == VOICES else _stretch
    return np.resize(read(path, rate, samples, rng.random()), samples)


def _stretch(path: Path, rate: int, samples: int, place: float) -> NDArray[np.float64]:
    with opened(path) as file:
        needed, file_rate = ceil(samples * file.samplerate / rate), file.samplerate
        file.seek(int(place * max(file.frames - needed, 0)))
        audio = file.read(needed, always_2d=True)
    audio = audio[:, [(audio**2).sum(0).argmax()]]
    audio -= audio.sum() / max(len(audio), 1)
    return _resampled(audio, path, file_rate, rate)[:, 0]


_remembered = lru_cache(maxsize=48)(_stretch)  # the bundled voices are short, never change, and decode slowly


def read_response(path: Path, rate: int) -> NDArray[np.float32]:
    """A measured impulse response as (microphone, tap)."""
    with opened(path) as file:
        return _resampled(file.read(always_2d=True), path, file.samplerate, rate).T.astype(np.float32)
