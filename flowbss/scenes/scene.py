"""The scene format."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .. import documents
from ..arrays import Points
from . import speech

MAX_TALKERS = 64
MAX_MOVES = 100
POSTURES = 3  # places of a swaying head at each seat; each costs a room's response

Length = Annotated[float, Field(ge=1, le=100)]
Time = Annotated[float, Field(ge=0, le=3600)]
Name = Annotated[str, Field(min_length=1)]


class Room(documents.Model):
    """A shoebox whose walls all absorb alike."""

    size: tuple[Length, Length, Length] = Field((6.0, 5.0, 2.8), description="x, y, z in metres.")
    array_position: tuple[float, float, float] | None = Field(
        None, description="The array's centre, in metres from a corner. By default, near the middle."
    )
    rt60: float = Field(0.2, ge=0, le=10, description="Reverberation time in seconds. 0 is anechoic.")

    @property
    def centre(self) -> Points:
        """Where the array is. The exact middle would make many reflections coincide."""
        return np.array(self.array_position or np.multiply(self.size, (0.48, 0.43, 0.41)))


class Seat(documents.Model):
    """A position, or a measured impulse response."""

    direction: float | None = Field(
        None, ge=-360, le=360, description="Degrees. 0 is straight ahead (+y), 90 is +x."
    )
    distance: float = Field(1.0, gt=0, le=100, description="Metres from the array's centre.")
    elevation: float = Field(0.0, ge=-90, le=90, description="Degrees above the array.")
    response: Name | None = Field(None, description="A WAV file with a channel per microphone.")

    @property
    def offset(self) -> Points:
        """xyz from the array's centre."""
        turn, rise = np.radians([self.direction or 0.0, self.elevation])
        unit = [np.sin(turn) * np.cos(rise), np.cos(turn) * np.cos(rise), np.sin(rise)]
        return np.array([self.distance * part for part in unit])


class Move(Seat):
    """A change of seat."""

    time: Time = Field(description="Seconds from the start.")


class Talker(Seat):
    """One voice, from a direction or through a measured impulse response."""

    level: float = Field(0.0, ge=-60, le=60, description="Decibels at the array, relative to the others.")
    voice: Name | None = Field(None, description="A bundled voice or an audio file. By default, drawn.")
    turns: tuple[tuple[Time, Time], ...] | None = Field(
        None,
        min_length=1,
        description="When they speak: [start, end] in seconds. By default, drawn or always.",
    )
    sway: float = Field(0.0, ge=0, le=0.5, description="Metres that the head is from its seat in each turn.")
    moves: tuple[Move, ...] = Field(
        (), max_length=MAX_MOVES, description="Changes of seat, in order of time."
    )

    @property
    def seats(self) -> tuple[Seat, ...]:
        return (self, *self.moves)


class Loudspeaker(Talker):
    """It plays the far end of a call, which takes turns like a talker. A move changes the echo's path."""

    distance: float = Field(0.1, gt=0, le=100, description="Metres from the array's centre.")
    level: float = Field(6.0, ge=-60, le=60, description="Decibels at the array, relative to the talkers.")
    delay: float = Field(
        0.02, ge=0, le=2, description="Seconds from the playback channel to the loudspeaker."
    )
    distortion: float = Field(
        0.0, ge=0, le=0.5, description="What soft clipping adds, as a share of the RMS."
    )


class Conversation(documents.Model):
    """Turns drawn from the seed, for the talkers who list none."""

    turn: float = Field(3.0, ge=0.2, le=600, description="A turn's mean length in seconds.")
    pause: float = Field(0.5, ge=0, le=600, description="The mean silence between turns, in seconds.")
    overlap: float = Field(0.3, ge=0, le=1, description="The share of turns that interrupt the one before.")


class Noise(documents.Model):
    """Gaussian noise with a flat spectrum."""

    snr: float = Field(ge=-40, le=200, description="Decibels below all the talkers together.")
    kind: Literal["white", "diffuse"] = Field(
        "white", description="Independent at each microphone, or arriving from all directions."
    )


class Scene(documents.Model):
    """Talkers in a room, heard by an array."""

    version: Literal[1]
    description: str = ""
    array: Name = Field(description="A bundled array or a geometry file.")
    room: Room = Room()
    sample_rate: int = Field(16000, ge=8000, le=96000)
    seconds: float = Field(10.0, ge=0.1, le=3600)
    talkers: tuple[Talker, ...] = Field(min_length=1, max_length=MAX_TALKERS)
    loudspeaker: Loudspeaker | None = None
    conversation: Conversation | None = None
    noise: Noise | None = None
    gain_mismatch: float = Field(0.0, ge=0, le=20, description="Microphone gains lie within ± this many dB.")
    seed: int = Field(0, ge=0)
    speech: Name | None = Field(None, description="A folder of speech. By default, the bundled voices.")

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)

    @property
    def sources(self) -> tuple[Talker, ...]:
        """The talkers, and then the loudspeaker."""
        return (*self.talkers, self.loudspeaker) if self.loudspeaker else self.talkers

    def key(self, source: int) -> documents.Keys:
        """Where a source stands in the file."""
        return ("talkers", source) if source < len(self.talkers) else ("loudspeaker",)

    @property
    def has_turns(self) -> bool:
        return self.conversation is not None or any(talker.turns for talker in self.sources)

    def voices(self) -> list[Path]:
        """Each source's speech file: the one it names, or one of the others, drawn by the seed."""
        named = [speech.named(talker.voice) if talker.voice else None for talker in self.sources]
        drawn = speech.draw(self.speech, named.count(None), {path for path in named if path}, self.seed)
        return [path or drawn.pop(0) for path in named]

    def files(self) -> list[Path]:
        """Every file that the rendering reads."""
        responses = [Path(seat.response) for talker in self.sources for seat in talker.seats if seat.response]
        return list(dict.fromkeys([documents.locate(self.array, "arrays"), *self.voices(), *responses]))
