"""Synthetic speech for a graph to work on while it is measured."""

import numpy as np
from numpy.typing import NDArray

from ..scenes.speech import bundled_voices, read_speech

STEP = 1e-4  # seconds from one microphone to the next for a talker in line with them, as at 3.4 cm
LEVEL = 0.25  # each talker's peak
NOISE = 1e-4  # each microphone's own, as a root mean square
ECHO_DELAY, ECHO_DECAY = (
    0.02,
    0.005,
)  # seconds until an echo arrives, and in which its amplitude falls to 1 / e


def mixture(
    samples: int, rate: int, microphones: int, talkers: int, playback: bool = False
) -> NDArray[np.float32]:
    """(sample, channel): bundled voices that all talk at once, from evenly spread directions.

    With `playback`, one more voice is the last channel, and the microphones hear its echo.
    """
    rng, voices = np.random.default_rng(0), list(bundled_voices().values())
    hertz = np.fft.rfftfreq(samples, 1 / rate)
    spectra = np.zeros((len(hertz), microphones), complex)
    for talker in range(talkers):
        voice = np.fft.rfft(LEVEL * read_speech(voices[talker % len(voices)], rate, samples, rng))
        delays = STEP * np.cos(np.pi * (talker + 0.5) / talkers) * np.arange(microphones)
        spectra += voice[:, None] * np.exp(-2j * np.pi * np.outer(hertz, delays))
    sound = np.fft.irfft(spectra, samples, axis=0) + NOISE * rng.standard_normal((samples, microphones))
    if playback:
        played = LEVEL * read_speech(voices[-1], rate, samples, rng)
        times = np.arange(samples)[:, None] / rate - ECHO_DELAY
        paths = rng.standard_normal((samples, microphones)) * np.exp(-abs(times) / ECHO_DECAY) * (times >= 0)
        gains = np.fft.rfft(paths / np.linalg.norm(paths, axis=0), axis=0)
        echo = np.fft.irfft(np.fft.rfft(played)[:, None] * gains, samples, axis=0)
        sound = np.column_stack([sound + echo, played])
    return sound.astype(np.float32)
