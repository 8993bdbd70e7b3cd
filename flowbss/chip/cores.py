"""How many cycles a run of Thumb instructions takes on a core. This is a model: no device is timed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

CONDITION = "(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
KINDS = {  # the first pattern that matches the start of a mnemonic gives its kind
    "branch": rf"(b|bl|bx|blx|cbz|cbnz){CONDITION}(\.w)?$",
    "multiple": r"v?(push|pop|ldm|stm)|ldrd|strd",
    "load": r"v?ldr|tb[bh]",
    "store": r"v?str",
    "float divide": r"vdiv|vsqrt",
    "float accumulate": r"vn?ml[as]|vfn?m[as]",
    "float move": r"vmov|vmrs|vmsr",
    "float": r"v",
    "divide": r"[su]div",
    "multiply": r"[su]?m?(mul|ml[as])",
    "simple": r"",
}
REGISTER = re.compile(r"\b(?:[rsd]\d+|sb|sl|fp|ip|sp|lr|pc|fpscr)\b")


class Instruction(NamedTuple):
    kind: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    words: int  # that it moves to or from memory
    jumps: bool = False  # the next instruction to run is not the next in memory


def decode(mnemonic: str, operands: str) -> Instruction:
    """From the assembler's text, like `vadd.f32` and `s0, s1, s2`."""
    kind = next(kind for kind, pattern in KINDS.items() if re.match(pattern, mnemonic))
    named = _registers(operands)
    if re.match(r"v?(ld|st|push|pop)", mnemonic):
        moved = _registers(operands.partition("{")[2] or operands.partition("[")[0])
        kind = "multiple" if len(moved) > 1 else kind
        if re.match(r"v?(ld|pop)", mnemonic):
            address = _registers(operands.partition("[")[2] or operands.partition("{")[0])
            return Instruction(kind, address, moved, len(moved))
        return Instruction(kind, named, (), len(moved))
    if mnemonic.startswith("vcmp"):
        return Instruction(kind, named, ("fpscr",), 0)
    if re.match(r"cmp|cmn|tst|teq|tb[bh]|vmrs", mnemonic) or kind == "branch":
        return Instruction(kind, named, (), 0)
    if kind == "float accumulate":
        return Instruction(kind, named[1:], named[:1], 0)
    updates = operands.count(",") == 1 and not re.match("v|mov[^t]|mov$", mnemonic)  # as `adds r0, #1` does
    return Instruction(kind, named if updates else named[1:], named[:1], 0)


def _registers(text: str) -> tuple[str, ...]:
    """A double register is its two single ones."""
    names = list[str]()
    for name in REGISTER.findall(text):
        names += [f"s{2 * int(name[1:]) + half}" for half in (0, 1)] if name[0] == "d" else [name]
    return tuple(names)


class Timing(NamedTuple):
    unit: str | None  # what it occupies besides a place in its cycle. WHOLE is the whole core
    busy: int  # cycles for which it does so
    latency: int  # cycles until its result can be used


WHOLE = "core"


@dataclass(frozen=True)
class Core:
    """Instructions issue in order, `width` in a cycle, each when its unit is free and its operands are ready."""

    title: str
    cpu: str  # for the compiler
    width: int
    timings: Mapping[str, Timing]
    words_a_cycle: int  # of a multiple load or store, which adds these cycles to its own
    late_sum: int  # cycles into a multiply-accumulate at which it needs the sum so far
    refill: int  # cycles lost after a jump
    check: str  # how far the model can be trusted

    def cycles(self, instructions: Iterable[Instruction]) -> int:
        """The cycle in which the last of them issues, counted from 1."""
        free, ready = defaultdict[str | None, int](int), defaultdict[str, int](int)
        now, issued = 1, 0
        for each in instructions:
            unit, busy, latency = self.timings[each.kind]
            if each.kind == "multiple":
                moving = -(-each.words // self.words_a_cycle)
                busy, latency = busy + moving, latency + moving
            needed = [ready[register] for register in each.reads]
            if each.kind == "float accumulate":
                needed.append(ready[each.writes[0]] - self.late_sum)
            full = issued >= (1 if unit == WHOLE else self.width)
            start = max(now + full, free[WHOLE], free[unit] if unit else 0, *needed)
            now, issued = start, issued + 1 if start == now else 1
            free[unit] = start + busy
            ready.update(dict.fromkeys(each.writes, start + latency))
            if each.jumps:
                free[WHOLE] = max(free[WHOLE], start + 1) + self.refill
        return now


# From GCC's pipeline descriptions, gcc/config/arm/cortex-m4-fpu.md and cortex-m7.md, and for the M4's integer
# instructions from vendors' copies of Arm's summary. Its division takes 2 to 12 cycles, and is charged 7.
CORES = {
    "cortex-m4f": Core(
        title="Cortex-M4F",
        cpu="cortex_m4+vfp4d16sp",
        width=1,
        timings={
            "simple": Timing(WHOLE, 1, 1),
            "multiply": Timing(WHOLE, 1, 1),
            "divide": Timing(WHOLE, 7, 7),
            "branch": Timing(WHOLE, 1, 1),
            "load": Timing(WHOLE, 2, 2),
            "store": Timing(WHOLE, 2, 2),
            "multiple": Timing(WHOLE, 1, 1),
            "float move": Timing(WHOLE, 1, 1),
            "float": Timing(WHOLE, 1, 2),
            "float accumulate": Timing(WHOLE, 3, 4),
            "float divide": Timing(WHOLE, 14, 15),
        },
        words_a_cycle=1,
        late_sum=0,
        refill=2,
        check="The model has one check against hardware: for CMSIS-DSP's FFT it is 10% above an STM32F405.",
    ),
    "cortex-m7": Core(
        title="Cortex-M7",
        cpu="cortex_m7+fp_armv8d16sp",
        width=2,
        timings={
            "simple": Timing(None, 1, 2),
            "multiply": Timing("multiplier", 1, 2),
            "divide": Timing(WHOLE, 4, 4),
            "branch": Timing("branch", 1, 1),
            "load": Timing("memory", 1, 2),
            "store": Timing("memory", 1, 1),
            "multiple": Timing(WHOLE, 0, 1),
            "float move": Timing("float", 1, 3),
            "float": Timing("float", 1, 3),
            "float accumulate": Timing("float", 1, 6),
            "float divide": Timing("float", 5, 16),
        },
        words_a_cycle=2,
        late_sum=3,  # from LLVM's ARMScheduleM7.td. GCC's description has no forwarding
        refill=0,
        check="The model has not been checked against hardware, and takes every cache and branch prediction to hit.",
    ),
}
