"""Impulse responses of a shoebox room, by the image-source method."""

from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ..arrays import SOUND_SPEED, Array, Points
from ..kernels import kernel
from ..signals import Indices
from . import sphere
from .scene import Room
from .sphere import Complex, Real

Taps = NDArray[np.float32]

DECAY = 0.85  # reflections are followed for this part of RT60, that is down to about -50 dB
ANGLES = 181  # a reflection's angle on the sphere is rounded to a degree
FRACTIONS = 64  # and its delay to this part of a sample
ROLL_OFF = 0.04  # of the sample rate: the band below Nyquist over which a pulse fades, which keeps it short
HIGH_PASS = 50  # Hz: below any voice
RINGING = 0.08  # seconds in which the high-pass filter dies away, by 150 dB


def reach(room: Room, distance: float) -> float:
    """The longest path that is followed, in metres."""
    return distance + DECAY * room.rt60 * SOUND_SPEED


def reflection_order(room: Room, distance: float) -> int:
    """The most walls that a path within reach can meet."""
    return ceil(reach(room, distance) * np.linalg.norm(1 / np.array(room.size))) + 2 if room.rt60 else 0


@lru_cache(maxsize=16)
def wall_reflection(room: Room) -> float:
    """The pressure reflection coefficient β that gives the room its RT60, measured from -5 to -35 dB.

    Sabine's formula misses, since a shoebox is not diffuse. A path of length d along the unit vector u
    meets w d walls, with w = Σ |u_i| / size_i. The energy still to come after d is then the mean over u of
    e^(-w s) / w, with s = -2 d ln β: one curve, which β only stretches.
    """
    steps = (np.arange(48) + 0.5) / 48
    z, turn = (grid.ravel() for grid in np.meshgrid(steps, steps * np.pi / 2))
    directions = np.c_[np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
    walls = directions @ (1 / np.array(room.size))
    s = np.linspace(0, 9 / walls.min(), 400)
    energy = np.exp(-np.outer(s, walls)) @ (1 / walls)
    decibels = 10 * np.log10(energy / energy[0])
    fitted = (decibels < -5) & (decibels > -35)
    s60 = -60 / np.polyfit(s[fitted], decibels[fitted], 1)[0]
    return float(np.exp(-s60 / (2 * SOUND_SPEED * room.rt60)))


def image_sources(room: Room, offset: Points) -> tuple[Points, Real]:
    """Each reflection's apparent position, from the array's centre, and what the walls leave of it.

    Along a side of length L, a source at x has its n-th image, |n| walls away, at n L + x for even n and at
    (n + 1) L - x for odd n (Allen and Berkley, 1979).
    """
    longest = reach(room, float(np.linalg.norm(offset)))
    places, walls = [], []
    for side, centre, source in zip(room.size, room.centre, room.centre + offset, strict=True):
        n = np.arange(-ceil(longest / side), ceil(longest / side) + 1)
        places.append(n * side + np.where(n % 2, side - source, source) - centre)
        walls.append(abs(n))
    x, y, z = np.ix_(*places)
    within = np.nonzero(x**2 + y**2 < longest**2 - z**2)
    images = np.column_stack([along[kept] for along, kept in zip(places, within, strict=True)])
    orders = np.sum([along[kept] for along, kept in zip(walls, within, strict=True)], axis=0)
    return images[orders > 0], wall_reflection(room) ** orders[orders > 0]


@kernel
def _add_pulses(row: Taps, table: Taps, pulses: Indices, starts: Indices, gains: Taps) -> None:
    """For each arrival, add one of the table's pulses to a response."""
    for arrival in range(len(gains)):
        pulse, taps, gain = table[pulses[arrival]], row[starts[arrival] :], gains[arrival]
        for tap in range(len(pulse)):
            taps[tap] += gain * pulse[tap]


def high_passed(taps: Taps, rate: int) -> Taps:
    """Through a Butterworth filter of order 2: H = s² / (s² + √2 s + 1), with s = i tan(ω / 2) / tan(ω_c / 2)."""
    from scipy import fft

    size = fft.next_fast_len(taps.shape[1] + ceil(RINGING * rate), real=True)
    s = 1j * np.tan(np.pi * fft.rfftfreq(size)) / np.tan(np.pi * HIGH_PASS / rate)
    gains = (s**2 / (s**2 + np.sqrt(2) * s + 1)).astype(np.complex64)
    return np.asarray(fft.irfft(fft.rfft(taps, size) * gains, size)[:, : taps.shape[1]])


class Receiver:
    """An array at a sample rate. Each arrival adds a short pulse, centred `width / 2` samples late."""

    def __init__(self, array: Array, rate: int) -> None:
        self.points, self.rate = array.points - array.centre, rate
        self.extent = float(np.linalg.norm(self.points, axis=1).max())
        self.radius = float(np.linalg.norm(self.points, axis=1).mean()) if array.body != "open" else 0.0
        self.width = 128 + 2 * ceil(4 * self.radius / SOUND_SPEED * rate)  # waves creep round a sphere
        self.hertz = np.linspace(0, rate / 2, self.width // 2 + 1, dtype=np.float64)
        cosines = np.cos(np.linspace(0, np.pi, ANGLES))
        gains = sphere.pressure(cosines, self.hertz, self.radius) if self.radius else np.ones((1, 1), complex)
        late = np.arange(FRACTIONS) / FRACTIONS
        self.table = self._pulses(gains[:, None], late).reshape(-1, self.width)

    def _pulses(self, gains: Complex, late: Real) -> Taps:
        """(pulse, tap) from gains by frequency and delays in samples. The roll-off keeps them short."""
        cycles = self.hertz / self.rate
        roll_off = np.sin(np.pi / 2 * np.minimum((0.5 - cycles) / ROLL_OFF, 1)) ** 2
        delay = np.exp(-2j * np.pi * np.outer(late + self.width / 2, cycles))
        return np.fft.irfft(gains * roll_off * delay).astype(np.float32)

    def response(self, room: Room, offset: Points) -> Taps:
        """(microphone, tap) for a talker at `offset` from the array's centre."""
        distance = float(np.linalg.norm(offset))
        starts = ceil((reach(room, distance) + self.extent) / SOUND_SPEED * self.rate) + 2
        taps = np.zeros((len(self.points), starts + self.width), np.float32)
        if room.rt60:
            taps += self._reflections(*image_sources(room, offset), starts)
        if self.radius:
            paths = np.full(len(taps), distance)
            cosines = self.points @ offset / np.linalg.norm(self.points, axis=1) / distance
            gains = sphere.pressure(cosines, self.hertz, self.radius, distance)
        else:
            paths, gains = np.linalg.norm(offset - self.points, axis=1), np.ones((1, 1), complex)
        late, whole = np.modf(paths / SOUND_SPEED * self.rate)
        direct = self._pulses(gains / paths[:, None], late)
        for row, start, pulse in zip(taps, whole.astype(int), direct, strict=True):
            row[start : start + self.width] += pulse
        return taps

    def _reflections(self, images: Points, strengths: Real, starts: int) -> Taps:
        """Reflections reach a sphere as plane waves, and open microphones each by their own path."""
        taps = np.zeros((len(self.points), starts + self.width), np.float32)
        paths, angles = np.linalg.norm(images, axis=1), np.zeros(len(images), int)
        x, y, z = np.ascontiguousarray(images.T)
        for row, point in zip(taps, self.points, strict=True):
            if self.radius:
                cosines = np.clip(images @ point / paths / np.linalg.norm(point), -1, 1)
                angles = np.rint(np.arccos(cosines) / np.pi * (ANGLES - 1)).astype(int)
            else:
                paths = np.sqrt((x - point[0]) ** 2 + (y - point[1]) ** 2 + (z - point[2]) ** 2)
            start, late = np.divmod(
                np.rint(paths / SOUND_SPEED * self.rate * FRACTIONS).astype(int), FRACTIONS
            )
            _add_pulses(
                row, self.table, angles * FRACTIONS + late, start, (strengths / paths).astype(np.float32)
            )
        # All the pulses are positive, so they pile up into a slow swell that no real room has.
        return high_passed(taps, self.rate)
