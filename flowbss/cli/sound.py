"""The options that say how sound is read and written."""

import re
from typing import Annotated

from typer import Option

from ..audio import Encoding, Reading
from ..audio.recording import MAX_CHANNELS
from ..errors import FlowbssError

Mics = Annotated[
    str | None, Option("--mics", metavar="LIST", help="The channels to use, from 1, like 1,3 or 2-5.")
]
Playback = Annotated[
    int | None,
    Option(
        "--playback",
        metavar="N",
        help="The channel, from 1, that holds what a loudspeaker played: the echo reference.",
    ),
]
Parts = Annotated[
    bool, Option("--parts", help="The files are consecutive parts of one recording, in the order given.")
]
Rate = Annotated[int | None, Option("--rate", help="The sample rate of raw PCM, in Hz.")]
Channels = Annotated[int, Option("--channels", help="The number of channels of raw PCM.")]
RawEncoding = Annotated[Encoding, Option("--encoding", help="The sample format of raw PCM, little-endian.")]
Bits = Annotated[int, Option("--bits", help="Bits a sample in the output: 16, 24, or 32 for floats.")]
AllMics = Annotated[
    bool, Option("--all-mics", help="Write each talker at every microphone: stereo stays stereo.")
]


def reading(
    mics: str | None,
    rate: int | None,
    channels: int,
    encoding: Encoding,
    parts: bool = False,
    playback: int | None = None,
) -> Reading:
    if playback is not None and playback < 1:
        raise FlowbssError(f"--playback {playback}: there is no such channel.", "Count them from 1.")
    return Reading(
        None if mics is None else parse_mics(mics),
        rate,
        channels,
        encoding,
        parts,
        None if playback is None else playback - 1,
    )


def parse_mics(text: str) -> tuple[int, ...]:
    """Channels as typed, like `1,3-5`, as indices from 0 in that order."""

    def refuse(fault: str) -> FlowbssError:
        return FlowbssError(
            f"--mics {text:.60}: {fault}.", "Name each channel once, counted from 1, like 1,3 or 2-5."
        )

    mics: list[int] = []
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)):
            raise refuse(f"{part!r:.20} is neither a number nor a range")
        first, last = int(found[1]), int(found[2] or found[1])
        if first > last:
            raise refuse(f"the range {first}-{last} runs backwards")
        if first < 1 or last > MAX_CHANNELS:
            raise refuse(f"there is no channel {last if first else 0}")
        for number in range(first, last + 1):
            if number - 1 in mics:
                raise refuse(f"channel {number} is named twice")
            mics.append(number - 1)
    if len(mics) < 2:
        raise refuse("separation takes at least two microphones")
    return tuple(mics)
