"""Microphone geometry."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from . import array_files, documents

SOUND_SPEED = 340.0  # metres per second, as in the dissertation
MAX_MICROPHONES = 256
MIN_SPAN, MAX_SPAN = 0.002, 4.0  # metres between the two farthest microphones
MIN_SPACING, MAX_SPACING = 0.0001, 3.0  # and between the two closest: spaced pairs reach 3 m
WIDE_SPACING = 1.0  # metres between the two closest: from here on, centimetres are as likely to be meant
MAX_RADIUS = 0.5  # metres: a larger sphere was most likely typed in another unit
SILENCE = np.float64(1e-200)  # keeps a product of two powers from dividing by zero

Points = NDArray[np.float64]
Curves = NDArray[np.floating[Any]]
Position = tuple[float, float, float]


def _in_space(point: Any) -> Any:
    if not isinstance(point, list | tuple | np.ndarray) or len(point) not in (2, 3):
        raise ValueError("it should be [x, y] or [x, y, z], with decimal points")
    if any(isinstance(value, bool) for value in point):
        raise ValueError("a coordinate cannot be true or false")
    return (*point, 0.0)[:3]


def _distances(points: Points) -> Points:
    return np.asarray(np.hypot.reduce(points[:, None] - points, axis=-1))


def _sphere_centre(points: Points) -> Points:
    """The least-squares centre. Points on a line or in a plane get the centre that lies in it too."""
    offsets = points - points.mean(0)
    squares = (offsets**2).sum(1)
    return np.asarray(points.mean(0) + np.linalg.lstsq(2 * offsets, squares - squares.mean(), rcond=0.02)[0])


def _likely_unit(span: float) -> str:
    unit, factor = ("centimetres", 100) if span < 20 else ("millimetres", 1000)
    return f"Positions are in metres; if these are {unit}, divide them by {factor}"


class Array(documents.Model):
    """Where the microphones are, in channel order."""

    version: Literal[1]
    description: str = ""
    positions: tuple[Annotated[Position, BeforeValidator(_in_space)], ...] = Field(
        description="x, y, z in metres. z may be left out."
    )
    groups: tuple[tuple[int, ...], ...] = Field((), description="Microphones on one face, counted from 1.")
    body: Literal["open", "rigid_sphere"] = "open"

    @field_validator("positions")
    @classmethod
    def _plausible(cls, positions: tuple[Position, ...]) -> tuple[Position, ...]:
        if not 2 <= len(positions) <= MAX_MICROPHONES:
            raise ValueError(f"an array has 2 to {MAX_MICROPHONES} microphones, not {len(positions)}")
        distances = _distances(np.array(positions)).round(9)  # so that a limit itself is within the limits
        span = distances.max()
        np.fill_diagonal(distances, np.inf)
        first, second = divmod(int(distances.argmin()), len(positions))
        if 0 < span < MIN_SPAN:
            raise ValueError(f"the array is only {span * 1000:.3g} mm across. Positions are in metres")
        if distances.min() < MIN_SPACING:
            raise ValueError(f"microphones {first + 1} and {second + 1} coincide. Give each its own position")
        if span > MAX_SPAN or distances.min() > MAX_SPACING:
            raise ValueError(f"the array is {span:.3g} m across. {_likely_unit(span)}")
        return positions

    @field_validator("groups")
    @classmethod
    def _partition(cls, groups: tuple[tuple[int, ...], ...], info: ValidationInfo) -> Any:
        if not groups or "positions" not in info.data:
            return groups
        microphones = range(1, len(info.data["positions"]) + 1)
        counts = Counter(microphone for group in groups for microphone in group)
        if unknown := [microphone for microphone in counts if microphone not in microphones]:
            raise ValueError(f"there is no microphone {unknown[0]}. Count from 1 to {len(microphones)}")
        if odd := [microphone for microphone in microphones if counts[microphone] != 1]:
            raise ValueError(f"microphone {odd[0]} is listed {counts[odd[0]]} times. List each one once")
        if not all(groups):
            raise ValueError("a group is empty. Remove it")
        return groups

    @field_validator("body")
    @classmethod
    def _on_one_sphere(cls, body: str, info: ValidationInfo) -> str:
        if body == "rigid_sphere" and "positions" in info.data:
            points = np.array(info.data["positions"])
            radii = np.linalg.norm(points - _sphere_centre(points), axis=1)
            radius = float(np.median(radii))
            if (errors := abs(radii - radius)).max() > 0.03 * radius:
                raise ValueError(
                    f"microphone {errors.argmax() + 1} is {errors.max() * 1000:.1f} mm off the sphere "
                    "that fits best. Check its position, or use `body: open`"
                )
            if radius > MAX_RADIUS:
                raise ValueError(f"its radius is {radius:.3g} m. {_likely_unit(2 * radius)}")
        return body

    @property
    def notes(self) -> list[str]:
        """On a geometry that is possible, but may have been typed in another unit."""
        closest = self.pair_distances.min()
        if closest < WIDE_SPACING:
            return []
        return [f"The microphones are taken to be {closest:.3g} m apart. {_likely_unit(closest)}."]

    @property
    def points(self) -> Points:
        """(microphone, xyz)"""
        return np.array(self.positions)

    @property
    def centre(self) -> Points:
        """The centre of the sphere, or of the microphones if the body is open."""
        return _sphere_centre(self.points) if self.body == "rigid_sphere" else self.points.mean(0)

    @property
    def distances(self) -> Points:
        """(microphone, microphone), in metres."""
        return _distances(self.points)

    @property
    def faces(self) -> NDArray[np.intp]:
        """Each microphone's group, from 0. Without groups, all share one."""
        faces = np.zeros(len(self.positions), np.intp)
        for face, group in enumerate(self.groups):
            faces[np.array(group) - 1] = face
        return faces

    @property
    def has_faces(self) -> bool:
        """Whether some pairs of microphones share a face, and some do not."""
        return 1 < len(self.groups) < len(self.positions)

    @property
    def pair_distances(self) -> Points:
        """(pair,), in metres. Pairs are everywhere in the order (1, 2), (1, 3), ..., (2, 3), ..."""
        return self.distances[np.triu_indices(len(self.positions), 1)]

    @property
    def face_pairs(self) -> NDArray[np.bool_]:
        """(2, pair): row 0 marks the pairs on different faces, and row 1 those on one face."""
        first, second = np.triu_indices(len(self.positions), 1)
        same = self.faces[first] == self.faces[second]
        return np.stack([~same, same])

    def face_means(self, curves: Curves) -> Curves:
        """(2, bin): the mean of curves (bin, pair) across faces, and on one face. It needs `has_faces`."""
        return np.stack([curves[:, pairs].mean(axis=1) for pairs in self.face_pairs])

    def diffuse_coherence(self, hertz: Curves) -> Curves:
        """(bin, pair): magnitude squared coherence in a diffuse field, without the body (Eq. 4.2)."""
        return np.sinc(hertz[:, None] * (self.pair_distances * (2 / SOUND_SPEED))) ** 2

    @staticmethod
    def coherence(covariance: NDArray[Any]) -> Curves:
        """(bin, pair): magnitude squared coherence, from (bin, microphone, microphone). In silence it is 0."""
        first, second = np.triu_indices(covariance.shape[1], 1)
        cross, power = covariance[:, first, second], np.diagonal(covariance, axis1=1, axis2=2).real
        return np.asarray((cross.real**2 + cross.imag**2) / (power[:, first] * power[:, second] + SILENCE))


def load_array(name: str | Path, beside: Path = Path()) -> Array:
    """A bundled array, or a YAML, Acoular XML or CSV file relative to the folder `beside`."""
    path = documents.locate(name, "arrays", beside)
    return array_files.READERS.get(path.suffix.lower(), documents.read)(path).validate(Array)
