"""The C's interface: the playback, 16-bit blocks, activity and direction, and the seam for a vendor's FFT."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import flowbss as fb
from flowbss import registry
from flowbss.api import exporting
from flowbss.export import translate

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")

RELEASED = Path(__file__).parents[1] / "released/0.2.0/exported"
GRAPH = """version: 1
input: {sample_rate: 8000, sources: 2}
nodes:
  less: {type: less, in: {audio: input, playback: input.playback}}
  stft: {type: stft, size: 32, in: {audio: less}}
  loud: {type: loud, in: {spectra: stft}}
  istft: {type: istft, in: {spectra: stft}}
output: istft
outputs: {speaking: loud}
"""

# What CMSIS-DSP documents of its real FFT, by the definition of the transform.
ARM_MATH = """#include <math.h>
#include <stdint.h>
typedef struct { int size; } arm_rfft_fast_instance_f32;
enum { ARM_MATH_SUCCESS };
static int arm_rfft_fast_init_f32(arm_rfft_fast_instance_f32 *s, uint16_t size) { return (s->size = size) < LEAST; }
static void arm_rfft_fast_f32(const arm_rfft_fast_instance_f32 *s, float *x, float *y, uint8_t inverse)
{
    for (int n = 0; n < s->size; n++) y[n] = 0;
    for (int n = 0; n < s->size; n++) for (int j = 0; j < s->size; j++) {
        const float angle = 6.2831853f * (float)(n * (j == 1 ? s->size / 2 : j / 2) % s->size) / (float)s->size;
        const float wave = j > 1 && j % 2 ? SIGN * sinf(angle) : cosf(angle);
        if (inverse) y[n] += (j > 1 ? 2 : 1) * x[j] * wave / (float)s->size;
        else y[j] += x[n] * wave;
    }
    for (int n = 0; n < s->size; n++) x[n] = NAN;
}
"""


@pytest.fixture(scope="module")
def graph():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_types", dict(fb.node_types()))

        class Less(fb.FrameNode):
            """Twice the microphones, less the playback."""

            type = "less"

            def step(self, state, audio: fb.Audio, playback: fb.Audio) -> fb.Audio:
                return fb.Audio(
                    audio.context, 2 * audio.data - playback.data, audio.references, final=audio.final
                )

            def plan(self, audio):
                return audio

            def cost(self, audio):
                return fb.Ops(add=audio.samples * audio.channels)

        class Loud(fb.FrameNode):
            """A loud frame is speech, from the direction of a bin's phase."""

            type = "loud"

            def step(self, state, spectra: fb.Spectra) -> fb.Speaking:
                line = spectra.data[2]
                return fb.Speaking(
                    spectra.grid.context, abs(line) > 0.2, np.degrees(np.angle(line)), spectra.grid.hop
                )

            def plan(self, spectra):
                return spectra.but(outputs=spectra.channels)

            def cost(self, spectra):
                return fb.Ops(other=spectra.frames)

        yield fb.parse(GRAPH)


@pytest.fixture(scope="module")
def exported(graph, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exporting, "SECONDS", 1)
        graph.export(folder := tmp_path_factory.mktemp("exported"), name="unit")
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    return Path(shutil.copytree(exported, tmp_path / "c"))


def make(folder, *arguments, flags=""):
    command = ["make", "-s", f"CFLAGS=-O0 -Werror {flags}", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_playback_is_the_last_channel_and_the_folder_passes_its_checks(folder):
    done = make(folder, "test")
    assert done.stdout.count("Passed") == 4 and not done.returncode, done
    sound = np.random.default_rng(0).normal(0, 0.1, (500, 3)).astype(np.float32)
    said = subprocess.run(folder / "separate", input=sound.tobytes(), capture_output=True).stdout
    np.testing.assert_allclose(
        np.frombuffer(said, np.float32).reshape(-1, 2), 2 * sound[:, :2] - sound[:, 2:], atol=1e-5
    )
    assert 0.1 < np.fromfile(folder / "nodes/speaking.f32", "<f4")[::2].mean() < 0.9


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("INT16_MAX)", "INT_MAX)", "16-bit blocks"),
        ("            p->gathered = 0;", "            p->gathered = count == 1;", "16-bit blocks"),
        ("&& s->active[talker]", "&& s->active[1 - talker] > 1", "activity"),
        ("? s->azimuth[talker]", "? -s->azimuth[talker]", "activity"),
    ],
)
def test_the_check_finds_a_fault_in_the_interface(folder, right, wrong, said):
    (folder / "unit.c").write_text((folder / "unit.c").read_text("utf-8").replace(right, wrong), "utf-8")
    done = make(folder, "test-blocks")
    assert done.returncode and f"FAILED: {said}" in done.stdout, done


@pytest.mark.parametrize(("sign", "least", "passes"), [(-1, 32, True), (1, 32, False), (1, 64, True)])
def test_the_guides_fft_is_used_for_the_sizes_that_it_has(folder, sign, least, passes):
    (folder / "arm_math.h").write_text(ARM_MATH)
    (folder / "my_fft.c").write_text(
        (folder / "README.md").read_text("utf-8").split("```c\n")[2].split("```")[0]
    )
    done = make(folder, "test-nodes", "FFT=my_fft.c", flags=f"-DSIGN={sign} -DLEAST={least}")
    assert ("Passed" if passes else "FAILED: node stft") in done.stdout, done


def test_a_program_of_0_2_0_builds_and_runs(graph, tmp_path):
    program = translate(graph.set({"stft.in.audio": "input", "less": None}).pipeline)
    for name, text in program.files.items():
        (tmp_path / name).write_text(text, "utf-8")
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    assert not make(tmp_path, "separate").returncode
    sound = np.random.default_rng(0).normal(0, 0.1, 1000).astype(np.float32)
    said = subprocess.run(tmp_path / "separate", input=sound.tobytes(), capture_output=True).stdout
    np.testing.assert_allclose(np.frombuffer(said, np.float32), sound, atol=1e-5)


@pytest.mark.slow
def test_the_speakerphone_passes_its_checks(tmp_path):
    """Its canceller and its STFT both cut the sound into hops, but only the STFT holds any back."""
    assert fb.load("speakerphone", {"input.array": "square"}).export(tmp_path).lag == 512 - 128
    done = make(tmp_path, "test", flags="-O1")
    assert done.stdout.count("Passed") == 4 and not done.returncode, done


@pytest.mark.slow
def test_it_is_measured_on_an_emulated_core(graph):
    pytest.importorskip("unicorn")
    measured = graph.measure("cortex-m7")
    assert all(node.cycles for node in measured.nodes if node.id in ("less", "loud"))
