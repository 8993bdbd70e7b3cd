"""The exported folder as firmware's authors use it: edited, exported again, named, built and run in two tasks."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import flowbss as fb
from flowbss.api import exporting
from flowbss.cost.profile import load_profile
from flowbss.export import translate
from flowbss.files import checksum
from support.exported import STRICT

RELEASED = Path(__file__).parents[1] / "released/0.2.0/exported"
SMALL = {"stft.size": "32ms", "stream.set": {"selector.bins": 8}, "stream.window": 0.5}


def shell(line, folder):
    for tool in {"cc", line.split()[0]}:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on the PATH")
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True, timeout=100)
    assert not done.returncode, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def write(program, folder):
    folder.mkdir(exist_ok=True)
    for name, text in program.files.items():
        (folder / name).write_text(text, "utf-8")


@pytest.fixture(scope="module")
def programs():
    """`store_learn` is also a function of a node."""
    graphs = {"store": SMALL, "Rear_2": SMALL | {"stft.size": "64ms", "stream.block": 0.25}}
    return {
        name: translate(fb.load("mobile-live", sets).pipeline, name=name) for name, sets in graphs.items()
    }


@pytest.fixture
def export(programs, monkeypatch):
    monkeypatch.setattr(exporting, "translate", lambda pipeline, name: programs["store"])
    monkeypatch.setattr(exporting, "_test_files", lambda *_: dict.fromkeys(exporting.VECTORS, b"sound"))
    return lambda folder: fb.load("mobile-live").export(folder, force=True).notes


def test_no_edit_is_lost_however_often_it_is_exported(export, programs, tmp_path):
    fresh = programs["store"].files
    assert export(tmp_path) == export(tmp_path) == ()
    (tmp_path / "Makefile.new").write_text("in the way")
    written = ["in the way"]
    for turn in range(3):
        for name in json.loads((tmp_path / ".export.json").read_text())["files"]:
            written.append(f"{name}, edit {turn}")
            (tmp_path / name).write_text(written[-1])
        written = [text for text in written if text.split(",")[0] not in exporting.STARTING_POINTS]
        notes = export(tmp_path)
        assert set(written) <= {path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
        assert "Kept main.c, which you edited. This export's version is main.c.new." in notes
        assert any("store.c.edited" in note for note in notes)
        assert (tmp_path / "store.c").read_text("utf-8") == fresh["store.c"]
    export(tmp_path)
    assert (tmp_path / "main.c.new").read_text("utf-8") == fresh["main.c"]
    for name in exporting.STARTING_POINTS:
        assert (tmp_path / name).read_text() == f"{name}, edit 2"


def test_edits_in_a_folder_of_0_2_0_are_kept_and_the_rest_is_renewed(export, programs, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "main.c").open("a") as file:
        file.write("/* mine */\n")
    edited = checksum(tmp_path / "main.c")
    assert len(export(tmp_path)) == 1
    assert checksum(tmp_path / "main.c") == edited
    assert (tmp_path / "Makefile").read_text("utf-8") == programs["store"].files["Makefile"]


@pytest.mark.parametrize(
    "name",
    ["", "2mics", "a-b", "a b", "../a", "é", "_a", "a_", "a__b", "a\n", "a" * 33, "int", "class", "Main", "check",
     "fb", "fb_runtime", "c_mul", "left_runtime", "math", "test", "separate", "NUL"],
)  # fmt: skip
def test_unsafe_names_are_refused_before_anything_is_written(name, tmp_path):
    with pytest.raises(fb.FlowbssError, match=r"cannot name|collides with"):
        fb.load("mobile-live").export(tmp_path / "c", name=name)
    assert not list(tmp_path.iterdir())


BOTH = """#include <stdio.h>
#include "store.h"
#include "Rear_2.h"
static store_state front;
static Rear_2_state rear;
static float in[2 * STORE_HOP], out[2 * STORE_HOP];
int main(void)
{
    int passes[2] = {0, 0};
    store_init(&front);
    Rear_2_init(&rear);
    for (int n = 0; n < 2 * REAR_2_BLOCK_HOPS; n++) {
        passes[0] += store_process(&front, in, out);
        store_learn(&front);
        passes[1] += Rear_2_process(&rear, in, out);
        Rear_2_learn(&rear);
    }
    printf("%d %d", passes[0], passes[1]);
}
"""
# As Zephyr does, it hands its flags to whatever links zephyr_interface.
PROJECT = """cmake_minimum_required(VERSION 3.13)
project(firmware C)
add_library(zephyr_interface INTERFACE)
target_compile_options(zephyr_interface INTERFACE -Os)
add_custom_target(zephyr_generated_headers)
add_subdirectory(store)
add_subdirectory(Rear_2)
"""


def test_two_graphs_share_a_program(programs, tmp_path):
    for name, program in programs.items():
        write(program, tmp_path / name)
        assert not any(
            "separator" in f"{file} {text}".lower()
            for file, text in program.files.items()
            if file != f"{name}.c"
        )
    (tmp_path / "both.c").write_text(BOTH)
    sources = "store/store*.c Rear_2/Rear_2*.c"
    said = shell(f"cc {STRICT} -Istore -IRear_2 both.c {sources} -lm -o both && ./both", tmp_path)
    front, rear = (program.block_hops for program in programs.values())
    assert said == f"{2 * rear // front} 2" and front > rear


def test_cmake_takes_two_graphs_and_gives_each_zephyrs_flags(programs, tmp_path):
    for name, program in programs.items():
        write(program, tmp_path / name)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shell("cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", tmp_path)
    commands = [
        each["command"] for each in json.loads((tmp_path / "build/compile_commands.json").read_text())
    ]
    assert len(commands) == 4
    assert all(-1 < command.find("-Os") < command.find("-O2") for command in commands)


def test_esp_idf_can_read_the_component_as_a_script(programs, tmp_path):
    """It first runs each component's CMakeLists.txt with `cmake -P`, where project() is an error."""
    write(programs["store"], tmp_path)
    (tmp_path / "idf.cmake").write_text(
        'set(ESP_PLATFORM 1)\nmacro(idf_component_register)\nmessage(STATUS "${ARGV}")\nreturn()\nendmacro()\n'
        "include(CMakeLists.txt)\n"
    )
    assert "SRCS;store.c;store_runtime.c" in shell("cmake -P idf.cmake", tmp_path)


# The semaphore is left out, as it would order the tasks and so hide a race.
TASKS = """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "example.c"
static int passes;
static unsigned time_now;
void read_channels(short *samples, int count)
{
    for (int n = 0; n < count; n++, time_now++) samples[n] = (short)(rand() % (time_now / 3000 % 3 ? 8000 : 20));
}
void write_talkers(const short *samples, int count) { if (passes == 8) { puts("learned"); fflush(stdout); _exit(0); } }
void give_pass_due(void) { passes++; }
void take_pass_due(void) { usleep(100); }
static void *learning(void *unused) { learning_task(); return unused; }
int main(void)
{
    pthread_t thread;
    prepare();
    pthread_create(&thread, NULL, learning, NULL);
    audio_task();
}
"""


def test_the_guides_two_tasks_do_not_race(programs, tmp_path):
    write(programs["store"], tmp_path)
    example = programs["store"].files["README.md"].split("```c\n")[1].split("```")[0]
    (tmp_path / "example.c").write_text(example)
    (tmp_path / "tasks.c").write_text(TASKS)
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    if subprocess.run("cc -fsanitize=thread empty.c && ./a.out", shell=True, cwd=tmp_path).returncode:
        pytest.skip("the thread sanitizer does not run here")
    line = "cc -fsanitize=thread -pthread tasks.c store.c store_runtime.c -lm && TSAN_OPTIONS=halt_on_error=1 ./a.out"
    assert shell(line, tmp_path) == "learned\n"


@pytest.mark.parametrize(
    ("profile", "kib"), [("cortex-m4f", 320), ("cortex-m7", 512), ("stm32h7a3", 1024), ("esp32-s3", 333)]
)
def test_a_profiles_memory_is_its_parts_largest_bank(profile, kib):
    assert load_profile(profile).internal_memory == kib * 1024


def test_a_state_cannot_span_internal_and_external_memory():
    graph = fb.load("mobile-live")
    most = 0.9 * graph.cost(stream=True).peak_bytes
    halves = load_profile("cortex-m7").model_copy(update={"internal_memory": most, "external_memory": most})
    assert not graph.cost(halves, stream=True).fits
    assert graph.cost(halves.model_copy(update={"external_memory": 2 * most}), stream=True).fits
