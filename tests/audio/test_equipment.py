"""Files and pipes as other programs write them."""

import io
import re
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile as sf

from flowbss.audio import Reading, open_recording
from flowbss.audio.pipes import PipeReader, PipeWriter
from flowbss.audio.tracks import _gaps
from flowbss.errors import FlowbssError

RATE = 48000
PICTURE = "-f lavfi -i color=s=16x16:r=10:d=2"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    program, *words = line.split()
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    quiet = ["-v", "error", "-nostdin", "-y"] if program == "ffmpeg" else []
    return subprocess.run([program, *quiet, *words], check=True, stdout=subprocess.PIPE).stdout


def tones(channels, seconds=0.5):
    """A pitch for each channel, low enough to pass a bass channel's filter. Also saved as in.wav."""
    time = np.arange(int(seconds * RATE))[:, None] / RATE
    audio = 0.3 * np.sin(2 * np.pi * time * (40 + 8 * np.arange(channels)))
    sf.write("in.wav", audio, RATE)
    return audio


def order(recording, audio):
    """Which channel of `audio` each channel of the recording is most like."""
    return (recording.read()[: len(audio)].T @ audio).argmax(1).tolist()


@pytest.mark.parametrize("channels", [3, 4, 5, 6, 7, 8, 9])
@pytest.mark.parametrize("writer", ["VORBIS", "OPUS", "sox in.wav a.ogg", "ffmpeg -i in.wav a.ogg"])
def test_ogg_channels_come_back_in_the_order_that_went_in(channels, writer):
    audio = tones(channels)
    if writer.isupper():
        sf.write("a.ogg", audio, RATE, writer)
    else:
        run(writer)
    recording = open_recording(["a.ogg"])
    assert (order(recording, audio), recording.notes) == (list(range(channels)), ())


@pytest.mark.parametrize(
    ("channels", "options"),
    [(6, "-c:a libopus"), (8, "-c:a libopus"), (6, "-c:a libopus -mapping_family 255"), (8, "-c:a flac")],
)
def test_so_do_those_of_opus_and_flac_from_ffmpeg(channels, options):
    audio = tones(channels)
    run(f"ffmpeg -i in.wav {options} a.ogg")
    assert order(open_recording(["a.ogg"]), audio) == list(range(channels))


def test_an_order_that_cannot_be_known_is_noted():
    tones(5)
    run("sox in.wav --comment Title=Meeting a.ogg")
    run("ffmpeg -i in.wav a.opus")
    for name in ("a.ogg", "a.opus"):
        assert "standard order" in open_recording([name]).notes[0]


@pytest.mark.parametrize("codec", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("tag", [b"", b"TAG" + bytes(125)], ids=["bare", "tagged"])
def test_a_chain_of_ogg_files_is_read_to_its_end(tmp_path, codec, tag):
    audio, chain = tones(2), tmp_path / "chain.ogg"
    for name, part in (("a.ogg", audio), ("b.ogg", -audio[:9000]), ("mono.ogg", audio[:, 0])):
        sf.write(name, part, RATE, codec)
    a, b, mono = ((tmp_path / name).read_bytes() + tag for name in ("a.ogg", "b.ogg", "mono.ogg"))
    chain.write_bytes(a + b + a)
    expected = np.concatenate([sf.read(name, dtype="float32")[0] for name in ("a.ogg", "b.ogg", "a.ogg")])
    np.testing.assert_allclose(open_recording([chain]).read(), expected, rtol=0, atol=1e-6)
    for data, cause in ((a + b[:-200], "truncated"), (a[:-200] + b, "truncated"), (a + mono, "changes its")):
        chain.write_bytes(data)
        with pytest.raises(FlowbssError, match=cause):
            open_recording([chain])


@pytest.mark.parametrize("target", ["-c:a pcm_s24le a.mov", "-c:a flac a.mkv", "-c:a alac a.mp4"])
def test_a_mono_track_for_each_microphone(target):
    audio = tones(3)
    for number, channel in enumerate(audio.T):
        sf.write(f"{number}.wav", channel, RATE)
    run(f"ffmpeg -i 0.wav -i 1.wav -i 2.wav {PICTURE} -map 3 -map 0 -map 1 -map 2 -c:v mpeg4 {target}")
    recording = open_recording([target.split()[-1]])
    np.testing.assert_allclose(recording.read(), audio, atol=1e-4)
    assert recording.notes == ()


@pytest.mark.parametrize(
    ("tracks", "note"),
    [
        ("00", "track 1 is read, and track 2 is left out"),
        ("10", "track 2 is read, and track 1 is left out"),
        ("110", "tracks 1, 2 are read, and track 3 is left out"),
    ],
)
def test_tracks_that_are_left_out_are_named(tracks, note):
    sf.write("mono.wav", tones(2)[:, 0], RATE)
    run(f"ffmpeg -i in.wav -i mono.wav {' '.join(f'-map {n}' for n in tracks)} -c copy a.mkv")
    recording = open_recording(["a.mkv"])
    assert recording.channels == 2
    assert note in recording.notes[0]


@pytest.mark.parametrize("target", ["-c:a aac a.mp4", "-c:a libopus a.mkv", "-c:a flac a.mkv"])
def test_a_late_start_and_a_gap_keep_the_sound_with_the_picture(target):
    clicks = np.zeros((3 * RATE // 2, 2))
    clicks[[RATE // 4, 5 * RATE // 4]] = [[0.9, 0], [0, 0.9]]
    sf.write("in.wav", clicks, RATE)
    lose = "-af aselect='not(between(t,0.5,0.9))'"
    run(f"ffmpeg {PICTURE} -itsoffset 0.2 -i in.wav {lose} -c:v mpeg4 {target}")
    recording = open_recording([target.split()[-1]])
    slack = (
        0.008 if "opus" in target else 0.002
    )  # some versions of ffmpeg write Opus early by its 6.5 ms delay
    np.testing.assert_allclose(recording.read().argmax(0) / RATE, [0.45, 1.45], atol=slack)
    late, gap = recording.notes
    assert "s late" in late
    assert "in a gap" in gap


def test_jitter_in_timestamps_is_no_gap():
    lags = np.random.default_rng(0).uniform(-0.03, 0.03, 500)
    lags[0] = 0
    assert _gaps(lags, RATE) == {}
    lags[300:] += 1
    gaps = _gaps(lags, RATE)
    assert min(gaps) == 300
    assert sum(gaps.values()) / RATE == pytest.approx(1, abs=0.03)


def test_timestamps_cannot_make_a_small_file_endless():
    tones(2)
    run("ffmpeg -i in.wav -af asetpts='PTS+gt(T,0.2)*9000/TB' -c:a flac a.mkv")
    with pytest.raises(FlowbssError, match="60 minutes"):
        open_recording(["a.mkv"])


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a"])
def test_cover_art_does_not_shift_the_sound(name):
    tones(2)
    run(f"ffmpeg {PICTURE} -frames 1 cover.png")
    run(f"ffmpeg -i in.wav -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic {name}")
    assert open_recording([name]).samples == RATE // 2


@pytest.mark.parametrize("target", ["-c:a mp3 a.wav", "-c:v mpeg2video -r 25 a.mxf", "-c:a pcm_s16le a.avi"])
def test_less_common_files_are_read_whole_or_refused_when_cut(tmp_path, target):
    audio, path = tones(2, seconds=2), tmp_path / target.split()[-1]
    run(f"ffmpeg {PICTURE} -i in.wav {target}")
    assert open_recording([path]).read().shape == pytest.approx(audio.shape, rel=0.02)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FlowbssError, match="truncated"):
        open_recording([path])


def s24_le(length=None, fill=None):
    """What `arecord -f S24_LE` writes, and the samples in it. Some devices leave the fourth byte at zero."""
    whole = np.random.default_rng(0).integers(-(2**23), 2**23, (1000, 2))
    data = (whole if fill is None else whole & 0xFFFFFF).astype("<i4").tobytes()
    length = length or len(data)
    form = struct.pack("<IHHIIHH", 16, 1, 2, RATE, 8 * RATE, 8, 24)
    header = (
        b"RIFF" + struct.pack("<I", length + 36) + b"WAVEfmt " + form + b"data" + struct.pack("<I", length)
    )
    return header, data, whole / 2**23


@pytest.mark.parametrize("fill", [None, 0])
@pytest.mark.parametrize("length", [None, 0x80000000])
def test_24_bits_in_four_bytes(tmp_path, length, fill):
    header, data, expected = s24_le(length, fill)
    for name, content in (("a.wav", header + data), ("a.raw", data)):
        (tmp_path / name).write_bytes(content)
        recording = open_recording([name], Reading(rate=RATE, encoding="s24_32"))
        np.testing.assert_array_equal(recording.read(), expected)
        reader = PipeReader(io.BytesIO(content), RATE, 2, "s24_32" if name == "a.raw" else "s16")
        np.testing.assert_array_equal(np.concatenate(list(reader.chunks())), expected)


def test_24_bits_in_four_bytes_are_written_as_they_came():
    header, data, samples = s24_le()
    back = io.BytesIO()
    format = PipeReader(io.BytesIO(header + data), None, 2, "s16").format
    PipeWriter(back, format)
    assert back.getvalue()[8:40] == header[8:40]
    assert format.encode(samples) == data


@pytest.mark.parametrize(("encoding", "subtype"), [("s16", "PCM_16"), ("s24", "PCM_24"), ("f32", "FLOAT")])
def test_a_raw_file_takes_the_options_of_a_pipe(tmp_path, encoding, subtype):
    sf.write(
        "a.PCM", tones(3) - 2**-15, RATE, subtype, "LITTLE", "RAW"
    )  # it starts like an MP3, with all ones
    recording = open_recording(["a.PCM"], Reading(rate=16000, channels=3, encoding=encoding))
    assert (recording.rate, recording.notes) == (16000, ())
    np.testing.assert_allclose(recording.read(), tones(3), atol=1e-4)
    assert "--channels" in open_recording(["a.PCM"], Reading(rate=RATE, channels=7)).notes[0]
    for reading, cause in (
        (None, "--rate"),
        (Reading(rate=RATE, channels=0), "0 channels"),
        (Reading(rate=RATE, encoding="mp3"), "not an encoding"),
    ):
        with pytest.raises(FlowbssError, match=cause):
            open_recording(["a.PCM"], reading)


def test_the_ffmpeg_pipe_of_the_manual_carries_its_own_format():
    audio = tones(2)
    run("ffmpeg -i in.wav -c:a alac talk.m4a")
    reader = PipeReader(io.BytesIO(run("ffmpeg -i talk.m4a -f wav -")), None, 1, "u8")
    assert reader.format.rate == RATE
    np.testing.assert_allclose(np.concatenate(list(reader.chunks())), audio, atol=1e-4)


def test_mono_through_that_pipe_is_refused_as_mono(tmp_path):
    tones(1)
    command = [sys.executable, "-m", "flowbss", "stream", "mobile-plus", "-", "-o", "talkers"]
    done = subprocess.run(command, input=run("ffmpeg -i in.wav -f wav -"), capture_output=True, check=False)
    assert done.returncode
    assert re.search(rb"mono|1 channel", done.stderr)
    assert not (tmp_path / "talkers").exists()


@pytest.mark.parametrize("target", ["-c:a flac a.mkv", "-c:a aac a.mp4"])
def test_a_screen_recording_has_a_side_on_each_stereo_track(target):
    sides = tones(2)
    for number, track in enumerate([sides[:, [0, 0]], 0 * sides, sides[:, [1, 1]]]):
        sf.write(f"{number}.wav", track, RATE)
    run(f"ffmpeg -i 0.wav -i 1.wav -i 2.wav -map 0 -map 1 -map 2 {target}")
    recording = open_recording([target.split()[-1]])
    assert np.std(recording.read()[: len(sides)] - sides) < 0.1 * sides.std()
    assert "tracks 1, 3 are read, and track 2 is left out" in recording.notes[0]


def test_parts_are_joined_in_the_order_given():
    audio = tones(2)
    sf.write("b.wav", audio[:1001], RATE, "FLOAT")
    sf.write("a.wav", audio[1001:], RATE, "FLOAT")
    blocks = list(open_recording(["b.wav", "a.wav"], Reading(parts=True)).blocks(300))
    assert {len(block) for block in blocks[:-1]} == {300}
    np.testing.assert_allclose(np.concatenate(blocks), audio, atol=1e-7)
    with pytest.raises(FlowbssError, match="add --parts"):
        open_recording(["b.wav", "a.wav"])


@pytest.mark.parametrize(
    ("second", "message"),
    [("slow.wav", "sample rate is 8001"), ("wide.wav", "count is 5"), ("in.wav", "twice"), (".", "a folder")],
)
def test_parts_must_be_of_one_take(second, message):
    sf.write("wide.wav", tones(5), RATE)
    sf.write("slow.wav", tones(2), 8001)
    with pytest.raises(FlowbssError, match=message):
        open_recording(["in.wav", second], Reading(parts=True))
