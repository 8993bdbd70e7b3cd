"""Cross-compiled C on the emulator."""

from importlib.resources import files

import numpy as np
import pytest
import unicorn

from flowbss.chip import compiler, emulator
from flowbss.chip.cores import CORES
from flowbss.chip.emulator import OUTSIDE, Emulator
from flowbss.errors import FlowbssError
from flowbss.export.fourier import plan_source

M4 = CORES["cortex-m4f"]
PROGRAM = f"""#include "fb_runtime.h"
{plan_source("plan", 120)}
void transform(float *samples, fb_complex *spectrum) {{ fb_rfft(&plan, samples, spectrum); }}

static inline void spin(int turns)
{{
    __asm__ volatile("1: vdiv.f32 s0, s1, s2; subs %0, #1; bne 1b" : "+r"(turns) : : "s0", "cc");
}}

void nodes(int first, int second)
{{
    SEPARATOR_ENTER(0); spin(first); SEPARATOR_ENTER(-1);
    SEPARATOR_ENTER(3); spin(second); SEPARATOR_ENTER(-1);
}}

void deep(void) {{ volatile int words[500]; for (int i = 0; i < 500; i++) words[i] = i; }}
void shift(char *bytes, int from, int to, unsigned size) {{ __builtin_memmove(bytes + to, bytes + from, size); }}
void fill(char *bytes, int from, unsigned size) {{ __builtin_memset(bytes + from, 200, size); }}
int conditional(int *word)
{{
    int sum = 1;
    __asm__ volatile("cmp %0, #0; itt ne; strne %0, [%1]; addne %0, #10; cmp %0, %0; b 1f; nop; 1: add %0, #100"
                     : "+r"(sum) : "r"(word) : "cc", "memory");
    return sum;
}}
void store(int *address) {{ *address = 1; }}
int counter = 40, spare[1000];
int count(void) {{ return spare[counter] ? 0 : counter++; }}
"""
KEPT = ["transform", "nodes", "deep", "shift", "fill", "conditional", "store", "count"]
SOURCES = {path.name: path.read_text() for path in (files("flowbss.export") / "runtime").iterdir()}
SOURCES["program.c"] = PROGRAM


def started(core=M4):
    return Emulator(compiler.build(SOURCES, KEPT, core), core)


@pytest.mark.parametrize("core", CORES)
def test_the_fft_gives_numpys_spectrum_and_every_instruction_is_counted(core):
    chip, stepped = started(CORES[core]), []
    chip._engine.hook_add(unicorn.UC_HOOK_CODE, lambda _, address, size, __: stepped.append(address))
    samples, spectrum = np.random.default_rng(0).standard_normal(120, "f4"), np.zeros(61, "c8")
    call = chip.call("transform", samples.copy(), spectrum)
    np.testing.assert_allclose(spectrum, np.fft.rfft(samples), atol=1e-5)
    # Stepping leaves out an instruction whose condition fails, which still takes its cycle.
    assert len(stepped) <= call.instructions[OUTSIDE] <= 1.005 * len(stepped)


def test_each_node_is_charged_its_own_instructions_and_cycles():
    chip = started()
    short, long = chip.call("nodes", 10, 10), chip.call("nodes", 10, 1010)
    assert (long.instructions[0], long.cycles[0]) == (short.instructions[0], short.cycles[0])
    assert long.instructions[3] - short.instructions[3] == 1000 * 3
    assert long.cycles[3] - short.cycles[3] == 1000 * (14 + 1 + 3)
    assert long.cycles[OUTSIDE] == short.cycles[OUTSIDE] < 30


def test_memory_is_measured_and_lasts_from_call_to_call():
    chip = started()
    assert [chip.call("count").result for _ in range(3)] == [40, 41, 42]
    assert chip.image.ram_bytes == 4 + 4000
    chip.call("deep")
    assert 2000 <= chip.stack_bytes("deep") <= 2040
    assert chip.stack_bytes("count") <= 16


def test_the_library_moves_and_fills_at_any_alignment():
    chip = started()
    for start, end, size in np.random.default_rng(1).integers(0, 17, (300, 3)).tolist():
        found, expected = np.arange(40, dtype="u1"), np.arange(40, dtype="u1")
        chip.call("shift", found, start, end, size)
        expected[end : end + size] = expected[start : start + size]
        assert np.array_equal(found, expected)
        chip.call("fill", found, start, size)
        expected[start : start + size] = 200
        assert np.array_equal(found, expected)


def test_conditional_stores_leave_the_next_instructions_alone():
    word = np.zeros(1, "i4")
    assert (started().call("conditional", word).result, word[0]) == (111, 1)


def test_a_crash_and_an_endless_loop_are_reported(monkeypatch):
    with pytest.raises(FlowbssError, match="store crashed"):
        started().call("store", 16)
    monkeypatch.setattr(emulator, "MOST_BLOCKS", 1000)
    with pytest.raises(FlowbssError, match="nodes did not end"):
        started().call("nodes", 1, 0)


def test_doubles_are_refused_as_the_core_has_none():
    with pytest.raises(FlowbssError, match=r"(?s)could not be built.*__aeabi_dmul"):
        compiler.build({"a.c": "double square(double x) { return x * x; }"}, ["square"], M4)


def test_a_program_is_compiled_once_and_again_when_it_changes(monkeypatch):
    first = compiler.build(SOURCES, KEPT, M4)
    zig = compiler._zig
    monkeypatch.setattr(compiler, "_zig", lambda *given: 1 / 0 if "cc" in given else zig(*given))
    assert compiler.build(SOURCES, KEPT, M4).contents == first.contents
    with pytest.raises(ZeroDivisionError):
        compiler.build(SOURCES | {"fb_runtime.h": SOURCES["fb_runtime.h"] + "\n"}, KEPT, M4)
