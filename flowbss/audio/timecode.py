"""A Broadcast WAV's place in time: its `bext` chunk (EBU Tech 3285), and the frame rate and slate in its `iXML`."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

# Description, originator, its reference, date, time, time reference, version, and what version 1 may leave zero.
BEXT = struct.Struct("<256s32s32s10s8sQH254x")
TIMECODE_CHUNKS = (b"bext", b"iXML")
SLATE = ("PROJECT", "SCENE", "TAKE", "TAPE", "CIRCLED", "UBITS", "NOTE")
SPEED = (
    "MASTER_SPEED",
    "CURRENT_SPEED",
    "TIMECODE_RATE",
    "TIMECODE_FLAG",
    "FILE_SAMPLE_RATE",
    "DIGITIZER_SAMPLE_RATE",
    "TIMESTAMP_SAMPLE_RATE",
)
STAMP = "TIMESTAMP_SAMPLES_SINCE_MIDNIGHT"
# Lines of a recorder's description, like sTRK1=Boom, that are true only of its own file.
OF_THE_ORIGINAL = re.compile(rb"^[a-z](TRK\d+|FILENAME)=.*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Timecode:
    """`samples` counts from midnight to the first sample. `slate` and `speed` are by their names in iXML."""

    samples: int
    date: str
    time: str
    description: bytes
    slate: Mapping[str, str]
    speed: Mapping[str, str]

    def as_dict(self, rate: int) -> dict[str, Any]:
        return {
            "time_reference": self.samples,
            "seconds": self.samples / rate,
            "date": self.date or None,
            "time": self.time or None,
            "frame_rate": self.speed.get("TIMECODE_RATE"),
            "flag": self.speed.get("TIMECODE_FLAG"),
            "slate": {name.lower(): text for name, text in self.slate.items()},
        }

    def chunks(self) -> bytes:
        """To stand before the sound of a WAV file that starts at the same instant."""
        date, time = self.date.encode("latin-1"), self.time.encode("latin-1")
        bext = _chunk(b"bext", BEXT.pack(self.description, b"flowbss", b"", date, time, self.samples, 1))
        if not (self.slate or self.speed):
            return bext
        root = ElementTree.Element("BWFXML")
        for name, text in {"IXML_VERSION": "1.5", **self.slate}.items():
            ElementTree.SubElement(root, name).text = text
        speed, (high, low) = ElementTree.SubElement(root, "SPEED"), divmod(self.samples, 2**32)
        for name, text in {**self.speed, f"{STAMP}_HI": str(high), f"{STAMP}_LO": str(low)}.items():
            ElementTree.SubElement(speed, name).text = text
        return bext + _chunk(b"iXML", ElementTree.tostring(root, "UTF-8", xml_declaration=True))


def read_timecode(chunks: Mapping[bytes, bytes]) -> Timecode | None:
    """From the content of a file's chunks, by name. `bext` decides where the two differ."""
    try:
        root = ElementTree.fromstring(chunks.get(b"iXML", b"").strip(b"\0 \r\n"))
    except (ElementTree.ParseError, LookupError, ValueError):  # also an encoding that Python lacks
        root = ElementTree.Element("BWFXML")
    slate = {name: text for name in SLATE if (text := root.findtext(name))}
    speed = {name: text for name in SPEED if (text := root.findtext(f"SPEED/{name}"))}
    if bext := chunks.get(b"bext"):
        description, _, _, date, time, samples, _ = BEXT.unpack_from(bext.ljust(BEXT.size, b"\0"))
        date, time = (field.partition(b"\0")[0].decode("latin-1").strip() for field in (date, time))
        description = OF_THE_ORIGINAL.sub(b"", description.partition(b"\0")[0])
        return Timecode(samples, date, time, description, slate, speed)
    high, low = (root.findtext(f"SPEED/{STAMP}_{half}", "").strip() for half in ("HI", "LO"))
    if re.fullmatch(r"0*\d{1,9} \d{1,10}", f"{high} {low}"):
        return Timecode(int(high) * 2**32 + int(low), "", "", b"", slate, speed)
    return None


def _chunk(name: bytes, content: bytes) -> bytes:
    """Of even length, since not every reader skips a pad byte. XML may end in a space."""
    content = content.ljust(len(content) + len(content) % 2)
    return struct.pack("<4sI", name, len(content)) + content
