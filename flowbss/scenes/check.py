"""Whether a scene can be rendered: its files, its geometry and its size."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..arrays import Array, load_array
from ..documents import Document, Keys, bundled
from ..errors import DocumentError, FlowbssError, Problem, suggest
from . import speech
from .room import reflection_order
from .scene import POSTURES, Scene, Seat, Talker

MAX_SAMPLES = 500_000_000  # in the images and the mixture: 2 GB
MAX_ORDER = 200  # the image sources then take about 2 GB
MAX_ARRIVALS = 2_000_000_000  # image sources, summed over microphones and talkers
SPHERE_CLEARANCE = 1.1  # radii from its centre: for a nearer talker, the series converges too slowly
CLEARANCE = 0.005  # metres from a microphone: the level grows without bound as a talker nears one

Fault = tuple[Keys, str, str]


def check(scene: Scene, document: Document) -> Array:
    """The scene's array, or all the scene's faults at their places in the document."""
    try:
        array = load_array(scene.array)
    except DocumentError:
        raise
    except FlowbssError as error:
        path = Path(scene.array)
        fix = error.fix if path.is_file() else suggest(path.name, bundled("arrays"))
        raise document.refuse(("array",), error.message, fix) from None
    faults = [*_size(scene, array), *_room(scene, array), *_speech(scene)]
    for index, talker in enumerate(scene.sources):
        place = scene.key(index)
        faults += [
            ((*place, *keys), f"{'.'.join(map(str, place))} {text}", fix)
            for keys, text, fix in _talker(talker, scene, array)
        ]
    if faults:
        raise DocumentError([Problem(document.place(*keys), message, fix) for keys, message, fix in faults])
    return array


def _size(scene: Scene, array: Array) -> Iterator[Fault]:
    samples = scene.samples * (len(array.positions) + bool(scene.loudspeaker)) * (len(scene.sources) + 1)
    if samples > MAX_SAMPLES:
        message = f"the mixture and images would hold {samples:,} samples; the limit is {MAX_SAMPLES:,}."
        yield ("seconds",), message, "Lower seconds or sample_rate."


def _room(scene: Scene, array: Array) -> Iterator[Fault]:
    orders = [
        reflection_order(scene.room, seat.distance + talker.sway)
        for talker in scene.sources
        for seat in talker.seats * (POSTURES if talker.sway else 1)
        if not seat.response
    ]
    if not orders:
        return
    microphones = scene.room.centre + array.points - array.centre
    if (microphones <= 0).any() or (microphones >= scene.room.size).any():
        yield ("room", "array_position"), "the array is not inside the room.", "Move it or enlarge the room."
    arrivals = sum(4 * order**3 // 3 for order in orders) * len(microphones)
    if max(orders) > MAX_ORDER or arrivals > MAX_ARRIVALS:
        message = (
            f"an rt60 of {scene.room.rt60:g} s needs reflections of order {max(orders)} and {arrivals:,} "
            f"arrivals; the limits are {MAX_ORDER} and {MAX_ARRIVALS:,}."
        )
        yield ("room", "rt60"), message, "Lower rt60 (it is in seconds) or enlarge the room."


def _speech(scene: Scene) -> Iterator[Fault]:
    if scene.speech and not Path(scene.speech).is_dir():
        yield ("speech",), f"{scene.speech} is not a folder.", "Check the path."
        return
    try:
        scene.voices()
    except FlowbssError as error:
        yield ("speech" if scene.speech else "talkers",), error.message, error.fix


def _talker(talker: Talker, scene: Scene, array: Array) -> Iterator[Fault]:
    if talker.voice and not speech.named(talker.voice).is_file():
        fix = suggest(Path(talker.voice).name, speech.bundled_voices())
        yield ("voice",), f"names {talker.voice}, which is neither a file nor a bundled voice.", fix
    yield from _seat(talker, talker.sway, scene, array)
    for index, move in enumerate(talker.moves):
        for keys, text, fix in _seat(move, talker.sway, scene, array):
            yield ("moves", index, *keys), f"{text[:-1]}, after the move at {move.time:g} s.", fix
    for index, (earlier, move) in enumerate(pairwise(talker.moves), 1):
        if move.time <= earlier.time:
            message = f"moves at {move.time:g} s after moving at {earlier.time:g} s."
            yield ("moves", index, "time"), message, "List the moves in order of time."
    yield from _turns(talker.turns or (), scene)


def _turns(turns: tuple[tuple[float, float], ...], scene: Scene) -> Iterator[Fault]:
    free = 0.0
    for index, (start, end) in sorted(enumerate(turns), key=lambda item: item[1]):
        if end <= start:
            message = f"has a turn from {start:g} to {end:g} s."
            yield ("turns", index), message, "Write [start, end], with the end after the start."
        elif start < free:
            message = f"starts a turn at {start:g} s, but is speaking until {free:g} s."
            yield ("turns", index), message, "Join the two turns."
        free = max(free, end)
    if turns and min(turns)[0] >= scene.seconds:
        yield ("turns",), f"first speaks at {min(turns)[0]:g} s, when the scene is over.", "Raise seconds."


def _seat(seat: Seat, sway: float, scene: Scene, array: Array) -> Iterator[Fault]:
    if seat.response:
        if (
            seat.direction is not None
            or seat.elevation
            or seat.distance != type(seat).model_fields["distance"].default
        ):
            yield (), "has both a response and a position.", "Keep one of them."
        if sway:
            yield ("response",), "cannot sway with a measured response.", "Remove sway."
        yield from _response(Path(seat.response), len(array.positions))
    elif seat.direction is None:
        yield (), "has no direction.", "Give it one in degrees, or a measured response."
    else:
        position = scene.room.centre + seat.offset
        if (position <= sway).any() or (position + sway >= scene.room.size).any():
            where = ", ".join(f"{value:.2f}" for value in position)
            message = f"{'can sway' if sway else 'is'} outside the room, at ({where}) m."
            yield ("distance",), message, "Lower distance or enlarge the room."
        points = array.points - array.centre
        radius = np.linalg.norm(points, axis=1).max()
        on_sphere = array.body != "open" and seat.distance - sway < SPHERE_CLEARANCE * radius
        if on_sphere or np.linalg.norm(points - seat.offset, axis=1).min() - sway < CLEARANCE:
            yield ("distance",), "touches the array.", "Raise distance."


def _response(path: Path, microphones: int) -> Iterator[Fault]:
    if not path.is_file():
        yield ("response",), f"names {path}, which is not a file.", "Check the path."
        return
    with speech.opened(path) as file:
        channels, seconds = file.channels, file.frames / file.samplerate
    if channels != microphones:
        message = f"has a {channels}-channel response, but the array has {microphones} microphones."
        yield ("response",), message, "Name the array that measured it."
    if seconds > speech.MAX_RESPONSE_SECONDS:
        message = f"has a response of {seconds:.0f} s; the limit is {speech.MAX_RESPONSE_SECONDS} s."
        yield ("response",), message, "Trim it."
