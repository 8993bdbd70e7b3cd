"""A scene as it is seen from above, with places in metres from a corner."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import atan2, degrees, hypot
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import documents
from ..api.graph import Graph
from ..arrays import load_array
from ..errors import DocumentError, FlowbssError
from ..scenes import Scene, load_scene
from ..scenes.load import overridden
from ..scenes.scene import Talker

MAX_SECONDS = 300  # of a room or a recording: a page holds every talker's sound
MAX_VALUES = 150_000_000  # samples in all channels of the mixture and the images: 600 MB
MAX_TALKERS = 12
MAX_RT60 = 1.0  # seconds. The time to simulate grows with its cube
WALL = 0.15  # metres that whatever is moved stays from the walls
NEAREST = 0.2  # metres from the array's centre that a talker may come, seen from above
MANY_MICROPHONES, BRIEF = 16, 2.0  # with more microphones, a default room lasts only this many seconds

Who = int | Literal["array", "loudspeaker"]  # talkers count from 0
SETTINGS = {"rt60": "room.rt60", "size": "room.size", "snr": "noise.snr", "rate": "sample_rate"}


class Place(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Room:
    """Every change gives a new room, or is refused as a scene file with that change would be."""

    scene: Scene

    def __post_init__(self) -> None:
        scene = self.scene
        channels = len(load_array(scene.array).positions)
        check_size("the room", scene.seconds, scene.samples * channels * (len(scene.sources) + 1))
        _check_talkers(len(scene.talkers))
        if scene.room.rt60 > MAX_RT60:
            message = f"the room's rt60 is {scene.room.rt60:g} s; the studio's limit is {MAX_RT60:g} s."
            raise FlowbssError(message, "Lower it, or use `flowbss simulate`.")

    @classmethod
    def load(cls, name_or_path: str | Path) -> "Room":
        """A bundled scene or a scene file."""
        return cls(load_scene(name_or_path))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Room":
        return cls(overridden(documents.Document("the room", dict(data)), {}))

    @classmethod
    def for_graph(cls, graph: Graph) -> "Room":
        """The bundled scene that is most like what the graph is for, at its rate and with its array."""
        pipeline = graph.pipeline
        given, microphones = pipeline.input, pipeline.microphones
        types = {node.type for node in graph.nodes.values()}
        talkers = given.sources
        if pipeline.hears_playback and not pipeline.choices:
            name, talkers = "speakerphone", None
        elif types & {"people", "enrol"}:
            name = "meeting"
        else:
            name = "dhma" if microphones > MANY_MICROPHONES else "circle" if microphones > 2 else "mobile"
            talkers = talkers or (3 if "cacgmm.guided" in types else None)  # it is for more talkers than two
        array = given.array if isinstance(given.array, str) else _array_of(microphones)
        settings: dict[str, Any] = {"array": array, "sample_rate": given.sample_rate}
        if microphones > MANY_MICROPHONES:
            settings["seconds"] = BRIEF
        room = cls(load_scene(name, settings))
        return room.with_talkers(min(talkers, MAX_TALKERS)) if talkers else room

    def as_dict(self) -> dict[str, Any]:
        """Plain data in the scene format."""
        return self.scene.model_dump(mode="json", exclude_defaults=True)

    def to_yaml(self) -> str:
        """A scene file, for `flowbss simulate`."""
        return documents.dump(self.as_dict())

    @property
    def size(self) -> Place:
        return Place(*self.scene.room.size[:2])

    @property
    def rt60(self) -> float:
        return self.scene.room.rt60

    @property
    def snr(self) -> float | None:
        return self.scene.noise.snr if self.scene.noise else None

    @property
    def array(self) -> Place:
        return Place(*self.scene.room.centre[:2].tolist())

    @property
    def talkers(self) -> list[Place]:
        return [self._place(talker) for talker in self.scene.talkers]

    @property
    def loudspeaker(self) -> Place | None:
        return self._place(self.scene.loudspeaker) if self.scene.loudspeaker else None

    def _place(self, talker: Talker) -> Place:
        return Place(*(self.scene.room.centre + talker.offset)[:2].tolist())

    def but(self, **changes: Any) -> "Room":
        """With another `rt60`, `snr`, `size` or `rate`, or any key of a scene file, such as `seconds` or `seed`."""
        return self._set({SETTINGS.get(key, key): value for key, value in changes.items()})

    def moved(self, who: Who, x: float, y: float) -> "Room":
        """Heights stay, and so does everybody else. Only the loudspeaker goes along with the array."""
        x, y = np.clip([x, y], WALL, np.subtract(self.size, WALL)).round(2).tolist()
        if who == "array":
            centre = Place(x, y)
            changes: dict[str, Any] = {"room.array_position": [x, y, float(self.scene.room.centre[2])]}
            for n, (talker, place) in enumerate(zip(self.scene.talkers, self.talkers, strict=True)):
                changes |= _seated(f"talkers.{n}", talker, place, centre)
            return self._set(changes)
        index = len(self.talkers) if who == "loudspeaker" else who
        if index not in range(len(self.scene.sources)):
            raise FlowbssError(f"the room has no {who if isinstance(who, str) else f'talker {who + 1}'}.")
        key = ".".join(map(str, self.scene.key(index)))
        return self._set(_seated(key, self.scene.sources[index], Place(x, y), self.array))

    def with_talkers(self, count: int) -> "Room":
        """The last ones leave, or each newcomer sits in the middle of the widest gap."""
        _check_talkers(count)
        talkers = self.as_dict()["talkers"][:count]
        # Two microphones cannot tell front from back, so their talkers sit in front.
        pair = len(load_array(self.scene.array).positions) == 2
        while len(talkers) < count:
            taken = np.array([talker.get("direction", 0) for talker in talkers], float)
            if pair:
                edges = np.sort([-90, *np.degrees(np.arcsin(np.sin(np.radians(taken)))), 90])
            else:
                edges = np.sort([*taken % 360, min(taken % 360) + 360])
            widest = np.diff(edges).argmax()
            talkers.append({"direction": round(edges[widest : widest + 2].mean()) % 360})
        return self._set({"talkers": talkers})

    def _set(self, changes: Mapping[str, Any]) -> "Room":
        data = self.as_dict()
        data.pop("description", None)  # it told of the room as it was
        try:
            return Room(overridden(documents.Document("the room", data), changes))
        except DocumentError as error:  # it has no file, so a fault has no place
            raise FlowbssError(error.problems[0].message, error.problems[0].fix) from None


Source = Room | Path  # a path is a recording, a scene folder or a scene file


def check_size(name: str, seconds: float, values: int) -> None:
    fix = "Use a shorter piece here, and `flowbss run` for the whole."
    if seconds > MAX_SECONDS:
        raise FlowbssError(f"{name} lasts {seconds:.0f} s; the studio's limit is {MAX_SECONDS} s.", fix)
    if values > MAX_VALUES:
        raise FlowbssError(
            f"{name} holds {values:,} samples in all; the studio's limit is {MAX_VALUES:,}.", fix
        )


def _check_talkers(count: int) -> None:
    if not 1 <= count <= MAX_TALKERS:
        message = f"the room would have {count} talkers; the studio's limits are 1 and {MAX_TALKERS}."
        raise FlowbssError(message, "For more, use `flowbss simulate`.")


def _seated(key: str, talker: Talker, place: Place, centre: Place) -> dict[str, float]:
    across, ahead, up = place.x - centre.x, place.y - centre.y, float(talker.offset[2])
    reach = max(hypot(across, ahead), NEAREST)
    return {
        f"{key}.direction": round(degrees(atan2(across, ahead)), 1),
        f"{key}.distance": round(hypot(reach, up), 3),
        f"{key}.elevation": round(degrees(atan2(up, reach)), 1),
    }


def _array_of(microphones: int) -> str:
    """The bundled array with the nearest number of microphones."""
    return min(
        documents.bundled("arrays"), key=lambda name: abs(len(load_array(name).positions) - microphones)
    )
