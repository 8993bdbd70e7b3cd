"""Headers that understate the sound, and trailers that are not sound."""

import io
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile as sf

from flowbss.audio import TalkerWriter, open_recording
from flowbss.audio.pipes import PipeReader
from flowbss.errors import FlowbssError

RATE = 8000
SOUND = np.random.default_rng(0).uniform(-0.9, 0.9, (30001, 3))


def chunk(name, content):
    return struct.pack("<4sI", name, len(content)) + content + bytes(len(content) % 2)


def ape(flags):
    return b"APETAGEX" + struct.pack("<4I8x", 2000, 47, 1, flags)


ITEM, ID3V1 = struct.pack("<II", 1, 0) + b"Title\0x", b"TAG" + b"a title".ljust(125)
ID3V2 = b"ID3\3\0\0\0\0\1\0" + b"TIT2".ljust(128, b"x")
TRAILERS = {
    "none": b"",
    "chunks": chunk(b"LIST", b"INFOabc") + chunk(b"ours", b"12") + chunk(b"cue ", bytes(28)),
    "picture": chunk(b"id3 ", b"\x93" * 200_000),
    "id3v1": ID3V1,
    "id3v2": ID3V2,
    "ape": ape(0xA0000000) + ITEM + ape(0x80000000) + ID3V1,
    "chunk and tags": chunk(b"iXML", b"<BWFXML/>") + ID3V2 + ID3V1,
}
ONLY_AT_THE_DECLARED_END = {
    "unknown": chunk(b"ours", b"\x93" * 100_001),
    "cut": chunk(b"LIST", bytes(99))[:40],
    "zeros": bytes(500),
    "ape footer": ITEM + ape(0),
}


def encoded(format="WAV", subtype="PCM_16", endian=None, sound=SOUND):
    """The file, and its samples as libsndfile reads them."""
    file = io.BytesIO()
    sf.write(file, sound, RATE, subtype, endian, format)
    return file.getvalue(), sf.read(io.BytesIO(file.getvalue()), dtype="float32")[0]


def declaring(data, length, riff=None):
    at = data.index(b"data") + 4
    riff = (at - 4 + length) % 2**32 if riff is None else riff
    return data[:4] + struct.pack("<I", riff) + data[8:at] + struct.pack("<I", length) + data[at + 4 :]


def from_file(data, folder):
    (folder / "take").write_bytes(data)
    recording = open_recording([folder / "take"])
    return recording.read(), recording.notes


def from_pipe(data, folder):
    reader = PipeReader(io.BytesIO(data), None, 2, "s16")
    return np.concatenate(list(reader.chunks())), reader.notes


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("trailer", TRAILERS | ONLY_AT_THE_DECLARED_END)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8", "PCM_24"])  # the last two need a pad byte
def test_a_trailer_is_not_sound(tmp_path, read, trailer, subtype):
    data, expected = encoded(subtype=subtype)
    sound, notes = read(data + (TRAILERS | ONLY_AT_THE_DECLARED_END)[trailer], tmp_path)
    np.testing.assert_array_equal(sound, expected)
    assert not notes


@pytest.mark.parametrize("read", [from_file, from_pipe])
@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("length", [0, 6 * RATE, 2**32 - 1])
def test_a_stale_wav_is_read_up_to_its_trailer(tmp_path, read, trailer, length):
    data, expected = encoded()
    data += TRAILERS[trailer]
    for riff in (None, len(data) - 8):
        sound, notes = read(declaring(data, length, riff), tmp_path)
        np.testing.assert_array_equal(sound, expected)
        assert ["declares 1.00 s, but 3.75 s" in note for note in notes] == [True] * (length == 6 * RATE)


@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_any_stale_length_and_a_torn_frame_lose_no_whole_frame(tmp_path, read):
    rng = np.random.default_rng(1)
    sound = SOUND * (np.arange(len(SOUND)) // 3000 % 2 == 0)[:, None]  # with digital silence
    data, expected = encoded(sound=sound)
    for length in (*rng.integers(1, 6 * 30000, 60), 6 * 29999):
        np.testing.assert_array_equal(read(declaring(data, length)[:-1], tmp_path)[0], expected[:-1])


@pytest.mark.parametrize(
    "form",
    [
        ("WAV", "FLOAT"),
        ("WAV", "ULAW"),
        ("WAV", "PCM_16", "BIG"),
        ("WAVEX", "PCM_32"),
        ("RF64", "PCM_24"),
        ("W64", "PCM_16"),
        ("AIFF", "PCM_24"),
        ("AIFF", "PCM_16", "LITTLE"),
        ("AIFF", "FLOAT"),
        ("CAF", "PCM_16"),
        ("CAF", "FLOAT", "LITTLE"),
        ("AU", "PCM_16"),
    ],
    ids="-".join,
)
def test_every_container_is_read_past_an_earlier_header(tmp_path, form):
    (whole, expected), (early, _) = encoded(*form, sound=SOUND[:-1]), encoded(*form, sound=SOUND[:RATE])
    frame = (len(whole) - len(early)) // (len(expected) - RATE)
    header = len(early) - RATE * frame
    sound, notes = from_file(early[:header] + whole[header:], tmp_path)
    np.testing.assert_array_equal(sound, expected)
    assert "declares 1.00 s, but 3.75 s" in notes[0]
    sound, notes = from_file(whole + ID3V1, tmp_path)
    np.testing.assert_array_equal(sound, expected)
    assert not notes


def test_stale_compressed_sound_is_refused_and_not_cut(tmp_path):
    data, expected = encoded(subtype="IMA_ADPCM", sound=SOUND[:, :2])
    np.testing.assert_array_equal(from_file(data, tmp_path)[0], expected)
    with pytest.raises(FlowbssError, match="more compressed sound"):
        from_file(declaring(data, 2048), tmp_path)


def test_a_header_without_a_length_that_is_repeated_is_not_read_as_sound(tmp_path):
    with pytest.raises(FlowbssError, match="joined"):
        from_file(declaring(encoded()[0][:44], 0) + encoded()[0], tmp_path)


def test_joined_files_on_a_pipe_are_refused(tmp_path):
    with pytest.raises(FlowbssError, match="joined"):
        from_pipe(2 * encoded()[0], tmp_path)


@pytest.mark.parametrize("trailer", [b"", chunk(b"ours", bytes(100))])
def test_a_size_that_wrapped_at_4_gib(tmp_path, trailer):
    samples = 3000 * 96000
    header = encoded(sound=np.zeros((0, 8)))[0]
    with (tmp_path / "long.wav").open("wb") as file:
        file.write(declaring(header, 16 * samples % 2**32))
        file.seek(len(header) + 16 * (samples - 1))  # the file is sparse
        file.write(b"\1" * 16 + trailer)
    tracemalloc.start()
    recording = open_recording([tmp_path / "long.wav"])
    next(recording.blocks(RATE))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert recording.samples == samples and "36,000.00 s" in recording.notes[0]
    assert peak < 5e6


def test_our_own_file_over_4_gib_is_whole(tmp_path):
    with TalkerWriter(tmp_path, RATE, 1, None) as writer:
        writer.written = 2**30  # leaves a hole
        writer.write([[0.5]])
    recording = open_recording(writer.paths)
    assert recording.samples == 2**30 + 1 and not recording.notes
    assert sf.read(writer.paths[0], start=2**30)[0].tolist() == [0.5]
