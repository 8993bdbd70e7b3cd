"""`make test` names the node whose C differs from its Python, and no other."""

import os
import re
import shutil
import subprocess
from functools import partial

import pytest

import flowbss as fb
from flowbss.api import exporting
from flowbss.export import translate
from flowbss.export.driver import Driver

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")

SMALL = {"stft.size": "32ms", "stream.set.selector.bins": 8, "stream.window": 1}

# FAULT in the environment names a function of the graph, which then does nothing.
FAULTS = """#include <stdlib.h>
#include <string.h>
static int chosen(const char *name) { return !strcmp(getenv("FAULT"), name); }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exporting, "SECONDS", 3)
        fb.load("mobile-live", SMALL).export(folder)
    return folder


def make(folder, *arguments, fault=""):
    command = ["make", "-s", "CFLAGS=-O0", *arguments]
    return subprocess.run(
        command, cwd=folder, env=os.environ | {"FAULT": fault}, capture_output=True, text=True
    )


def named(done):
    return set(re.findall(r"FAILED: node (\w+) differs", done.stdout))


def test_a_fault_in_any_node_names_that_node_alone(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    code = (tmp_path / "separator.c").read_text("utf-8")
    head = r"(static void (\w+_(?:step|fold|learn|run))\(separator_state \*s\)\n\{\n)"
    functions = [name for _, name in re.findall(head, code)]
    code = re.sub(head, r'\1    if (chosen("\2")) return;\n', code)
    (tmp_path / "separator.c").write_text(FAULTS + code, "utf-8")
    assert not make(tmp_path, "test-nodes").returncode
    assert {"stft_step", "store_fold", "ica_run", "permuter_run", "istft_step"} <= set(functions)
    for function in functions:
        done = make(tmp_path, "test", fault=function)
        assert done.returncode and named(done) == {function.rpartition("_")[0]}, (function, done.stdout)


def test_one_wrong_number_in_a_table_is_found(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    code = (tmp_path / "separator.c").read_text("utf-8")
    code, count = re.subn(r"(istft_window\[\d+\] = \{\s*)0\.0f", r"\g<1>0.5f", code)
    (tmp_path / "separator.c").write_text(code, "utf-8")
    assert count and named(make(tmp_path, "test")) == {"istft"}


def test_a_recording_that_is_cut_short_does_not_pass(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    os.truncate(tmp_path / "nodes/recorded.f32", 100_000)
    done = make(tmp_path, "test")
    assert done.returncode and "damaged" in done.stdout


# As on Windows, a stream ends at the byte 26 unless it is binary.
TEXT_MODE = """#include <stdio.h>
#include <string.h>
#define _WIN32
#define _O_BINARY 1
#define _fileno(stream) ((stream) == stdout)
static int binary[2];
static inline void _setmode(int stream, int mode) { binary[stream] = mode; }
static inline size_t read_text(void *to, size_t size, size_t count, FILE *file)
{
    count = fread(to, size, count, file);
    return file == stdin && !binary[0] && memchr(to, 26, size * count) ? 0 : count;
}
#define fread read_text
#define fwrite(from, size, count, file) (binary[1] ? fwrite(from, size, count, file) : 0)
#define fopen(name, mode) (strchr(mode, 'b') ? fopen(name, mode) : NULL)
"""


def test_it_passes_where_streams_open_as_text(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for name, text in {"windows.h": TEXT_MODE, "io.h": "", "fcntl.h": ""}.items():
        (tmp_path / name).write_text(text)
    done = make(tmp_path, "test", "CFLAGS=-O0 -I. -include windows.h")
    assert done.stdout.count("Passed") == 4, done


def test_a_result_that_c_lost_names_its_node(tmp_path, monkeypatch):
    """The translation drops what `second` returns, and with it all that learns from that."""

    class Forgetful(Driver):
        def _translated(self, step, *rest):
            block, found = super()._translated(step, *rest)
            return block, None if step.id == "second" else found

    monkeypatch.setattr(exporting, "translate", partial(translate, driver=Forgetful))
    monkeypatch.setattr(exporting, "SECONDS", 3)
    fb.load("mobile-live", SMALL).export(tmp_path)
    assert named(make(tmp_path, "test")) == {"second"}


@pytest.mark.slow
def test_auxiva_passes_though_it_starts_from_close_microphones(tmp_path):
    fb.load("auxiva").export(tmp_path)
    done = make(tmp_path, "test-nodes")
    assert done.returncode == 0, done.stdout
