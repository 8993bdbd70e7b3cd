import pickle
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile as sf
from scipy.signal import chirp

from flowbss.audio import Reading, as_recording, open_recording
from flowbss.audio.recording import full_scale
from flowbss.errors import FlowbssError

RATE = 48000
TIME = np.arange(2 * RATE + 123) / RATE
AUDIO = 0.4 * np.stack([chirp(TIME, 200, 2, 2000), chirp(TIME, 1500, 2, 300)], axis=1)

# Each name maps to its soundfile format and subtype, or its FFmpeg codec, and the RMS error it may have.
FILES = {
    "8.wav": ("WAV", "PCM_U8", 1e-2),
    "16.wav": ("WAV", "PCM_16", 1e-4),
    "24.wav": ("WAVEX", "PCM_24", 1e-6),
    "32.wav": ("WAV", "PCM_32", 1e-6),
    "float.wav": ("WAV", "FLOAT", 1e-6),
    "double.wav": ("WAV", "DOUBLE", 1e-6),
    "rf64.wav": ("RF64", "PCM_16", 1e-4),
    "a.flac": ("FLAC", "PCM_16", 1e-4),
    "a.aiff": ("AIFF", "PCM_16", 1e-4),
    "a.w64": ("W64", "PCM_24", 1e-6),
    "a.caf": ("CAF", "PCM_16", 1e-4),
    "a.au": ("AU", "PCM_16", 1e-4),
    "a.sph": ("NIST", "PCM_16", 1e-4),
    "a.ogg": ("OGG", "VORBIS", 0.02),
    "a.opus": ("OGG", "OPUS", 0.02),
    "a.mp3": ("MP3", "MPEG_LAYER_III", 0.02),
    "a.m4a": (None, "aac", 0.02),
    "a.mov": (None, "aac", 0.02),
    "a.mp4": (None, "alac", 1e-4),
    "a.oga": (None, "flac", 1e-4),
    "a.wv": (None, "wavpack", 1e-2),
    "a.webm": (None, "libopus", 0.02),
}


def encode(path, codec, audio=AUDIO, title="", **options):
    with av.open(str(path), "w", options=options) as container:
        container.metadata["title"] = title
        stream = container.add_stream(codec, RATE, layout="stereo")
        stream.codec_context.bit_rate = 192000
        frame = av.AudioFrame.from_ndarray(audio.astype("f4").reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def make(folder, name, audio=AUDIO):
    container, codec, _ = FILES[name]
    if container is None:
        return encode(folder / name, codec, audio)
    sf.write(folder / name, audio, RATE, codec, format=container)
    return folder / name


def refusal(*inputs):
    with pytest.raises(FlowbssError) as caught:
        open_recording(inputs)
    assert caught.value.fix
    return caught.value.message


@pytest.mark.parametrize("name", FILES)
def test_every_format_reads_unshifted_and_in_exact_blocks(tmp_path, name):
    recording = pickle.loads(pickle.dumps(open_recording([make(tmp_path, name)])))
    whole = recording.read()
    assert (recording.rate, recording.channels, recording.samples) == (RATE, 2, len(whole))
    assert whole.dtype == np.float32
    assert abs(len(whole) - len(AUDIO)) < (1 if FILES[name][0] else RATE // 1000)  # video counts in ms
    assert np.std(whole[: 2 * RATE] - AUDIO[: 2 * RATE]) < FILES[name][2]
    blocks = list(recording.blocks(1001))
    assert {len(block) for block in blocks[:-1]} == {1001}
    np.testing.assert_array_equal(np.concatenate(blocks), whole)


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_is_refused(tmp_path, name, kept):
    path = make(tmp_path, name)
    data = path.read_bytes()
    path.write_bytes(data[: max(30, int(kept * len(data)))])
    assert "truncated" in refusal(path)


@pytest.mark.parametrize("options", [{"movflags": "faststart"}, {"movflags": "frag_keyframe+empty_moov"}])
def test_an_m4a_with_its_index_first_is_refused_when_cut(tmp_path, options):
    path = encode(tmp_path / "a.m4a", "aac", **options)
    assert open_recording([path]).samples >= 2 * RATE
    path.write_bytes(path.read_bytes()[:20000])
    assert "truncated" in refusal(path)


@pytest.mark.parametrize("name", ["8.wav", "16.wav", "24.wav", "float.wav"])
@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000, 0x7FFFEFFC])
def test_a_piped_wav_reads_whole(tmp_path, name, length):
    path = make(tmp_path, name)
    expected, data = sf.read(path, dtype="float32")[0], bytearray(path.read_bytes())
    at = data.index(b"data") + 4
    struct.pack_into("<I", data, at, length)
    struct.pack_into("<I", data, 4, min(length + at - 4, 0xFFFFFFFF))
    path.write_bytes(data)
    np.testing.assert_array_equal(open_recording([path]).read(), expected)


@pytest.mark.parametrize("name", ["16.wav", "a.aiff", "a.w64", "a.caf"])
def test_files_joined_end_to_end_are_not_half_read(tmp_path, name):
    path = make(tmp_path, name)
    path.write_bytes(2 * path.read_bytes())
    assert "joined" in refusal(path)


def test_a_piped_flac_reads_whole(tmp_path):
    path = make(tmp_path, "a.flac")
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)
    path.write_bytes(data)
    np.testing.assert_allclose(open_recording([path]).read(), AUDIO, atol=1e-4)


def test_a_variable_rate_mp3_without_a_header_reads_whole(tmp_path):
    loud_then_quiet = np.concatenate([np.random.default_rng(0).normal(0, 0.2, (RATE, 2)), 0 * AUDIO])
    path = make(tmp_path, "a.mp3", loud_then_quiet)
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
    assert open_recording([path]).samples >= len(loud_then_quiet)


@pytest.mark.parametrize("name", ["16.wav", "a.mp3", "a.m4a"])
def test_blocks_do_not_hold_the_file(tmp_path, name, monkeypatch):
    monkeypatch.setattr("flowbss.audio.sound.PIECE_VALUES", 8192)
    monkeypatch.setattr("flowbss.audio.keeping.IN_MEMORY", 65536)
    recording = open_recording([make(tmp_path, name, np.tile(AUDIO, (4, 1)))])
    tracemalloc.start()
    count = sum(map(len, recording.blocks(1000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count * 8 / 4


def test_the_content_decides_the_format(tmp_path):
    for name, alias in (("16.wav", "é 1.raw"), ("a.m4a", "b.wav")):
        assert open_recording([make(tmp_path, name).rename(tmp_path / alias)]).channels == 2


def test_what_is_not_audio_is_refused(tmp_path):
    make(tmp_path, "16.wav")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile 16.wav\n")
    sf.write(tmp_path / "header.wav", AUDIO[:0], RATE)
    sf.write(tmp_path / "slow.wav", AUDIO, 4000)
    sf.write(tmp_path / "wide.wav", np.zeros((10, 257)), RATE)
    assert "No such file" in refusal(tmp_path / "missing.wav")
    assert "is empty" in refusal(tmp_path / "empty.wav")
    assert "no samples" in refusal(tmp_path / "header.wav")
    assert "not an audio file" in refusal(tmp_path / "list.m4a")
    assert "4000 Hz" in refusal(tmp_path / "slow.wav")
    assert "257 channels" in refusal(tmp_path / "wide.wav")
    assert "without mix.wav" in refusal(tmp_path)


def test_a_name_in_a_script_or_playlist_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = make(tmp_path, "a.mp3")
    playlist = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{sound}\n#EXT-X-ENDLIST\n"
    )
    for name, text in (("a.ffconcat", "ffconcat version 1.0\nfile a.mp3\n"), ("a.m3u8", playlist)):
        (tmp_path / name).write_text(text)
        with av.open(name) as unguarded:
            assert unguarded.streams.audio
        assert "not an audio file" in refusal(name)


@pytest.mark.parametrize("name", ["a.m4a", "a.mov", "a.webm"])
def test_tags_need_not_be_utf_8(tmp_path, name):
    path = encode(tmp_path / name, FILES[name][1], title="caf?")
    assert b"caf?" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert open_recording([path]).samples >= 2 * RATE


def test_mono_files_are_channels_in_natural_order(tmp_path):
    late, early, odd = tmp_path / "mic10.wav", tmp_path / "mic2.wav", tmp_path / "odd.wav"
    sf.write(early, AUDIO[:, 0], RATE)
    sf.write(late, AUDIO[:, 1], RATE)
    recording = open_recording([late, early])
    assert recording.paths == (early, late)
    np.testing.assert_allclose(recording.read(), AUDIO, atol=1e-4)
    assert "twice" in refusal(early, late, early)
    for audio, rate, cause in (
        (AUDIO, RATE, "2 channels"),
        (AUDIO[:, 0], 16000, "sample rate"),
    ):
        sf.write(odd, audio, rate)
        assert cause in refusal(early, odd)


def test_mono_files_of_unequal_length_are_padded_and_their_lengths_kept(tmp_path):
    paths = [tmp_path / "a.wav", tmp_path / "b.wav"]
    sf.write(paths[0], AUDIO[:5000, 0], RATE)
    sf.write(paths[1], AUDIO[:, 1], RATE)
    recording = open_recording(paths, Reading(mics=(1, 0)))
    assert (recording.lengths, recording.mics) == ((5000, len(AUDIO)), (1, 0))
    expected = AUDIO.copy()
    expected[5000:, 0] = 0
    np.testing.assert_allclose(np.concatenate(list(recording.blocks(999))), expected, atol=1e-4)
    sf.write(paths[0], AUDIO[:, 0], RATE)
    assert open_recording(paths).lengths == ()


def test_a_scene_folder_brings_its_images(tmp_path):
    for name, gain in (("mix", 1), ("image_1", 0.25), ("image_2", 0.75)):
        sf.write(tmp_path / f"{name}.wav", gain * AUDIO, RATE, "FLOAT")
    scene = open_recording([tmp_path])
    assert [path.stem for path in scene.paths] == ["mix", "image_1", "image_2"]
    np.testing.assert_allclose(scene.images[1].read(), 0.75 * AUDIO, atol=1e-6)
    sf.write(tmp_path / "image_4.wav", AUDIO, RATE)
    assert "image_3.wav is missing" in refusal(tmp_path)
    sf.write(tmp_path / "image_3.wav", AUDIO[:, 0], RATE)
    assert "channel count" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("i2", [-32768, 0, 16384]), (">i4", [-(2**31), 0, 2**30]), ("u1", [0, 128, 192]), ("f2", [-1, 0, 0.5])],
)
def test_arrays_are_scaled_to_one(dtype, values):
    read = as_recording(np.array([values, values], dtype).T, 8000).read()
    assert read.dtype == np.float32
    assert read[:, 1].tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize(
    ("kind", "bits"), [(list, 16), ("i8", 16), ("i4", 16), ("i8", 24), ("i8", 32), ("i4", 32), (">i4", 16)]
)
@pytest.mark.parametrize("gain", [0.05, 2.4])
def test_wide_integers_are_scaled_by_the_samples_that_they_hold(kind, bits, gain):
    audio = gain * AUDIO[:999]
    whole = np.rint(np.stack([audio, audio / 1000]) * 2 ** (bits - 1)).astype(int)
    whole = whole.tolist() if kind is list else whole.astype(kind)
    recording = as_recording(whole[0], RATE, whole)
    np.testing.assert_allclose(np.concatenate(list(recording.blocks(7))), audio, atol=2e-5)
    np.testing.assert_allclose(recording.images[1].read(), audio / 1000, atol=2e-5)


def test_a_sum_of_16_bit_recordings_keeps_their_scale():
    assert as_recording([[65536, 0], [0, -32768]], RATE).read().tolist() == [[2, 0], [0, -1]]


def test_chunks_share_one_scale_however_quiet():
    assert [full_scale(np.array([value]))[0] for value in (1, 16384, 2**20)] == [2**-15, 0.5, 32]


def test_float32_is_not_copied():
    audio, images = AUDIO.astype("f4"), np.stack([AUDIO, -AUDIO]).astype("f4")
    recording = as_recording(audio, np.float64(RATE), images)
    assert np.shares_memory(recording.read(), audio)
    assert np.shares_memory(recording.images[1].read(), images[1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((AUDIO.T, RATE), "transposed"),
        ((AUDIO[None], RATE), "3 dimensions"),
        ((AUDIO * 1j, RATE), "complex"),
        ((AUDIO[:0], RATE), "empty"),
        (([[1, 2], [3]], RATE), "ragged"),
        (("call.wav", RATE), "not an array of numbers"),
        ((AUDIO, 44.1), "whole number"),
        ((AUDIO, float("nan")), "whole number"),
        ((AUDIO, "16000"), "whole number"),
        ((AUDIO, 16), "16 Hz"),
        ((AUDIO, RATE, AUDIO), "images have shape"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(FlowbssError, match=cause):
        as_recording(*arguments)
