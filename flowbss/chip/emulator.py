"""Running a linked program in Unicorn, and counting what it executes.

The emulator reports each block of instructions that it enters. A compiled hook tallies how often each block
followed each other one. The cycles of such a pair are worked out once, from its disassembly.
"""

import ctypes
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import capstone
import numba
import numpy as np
import unicorn
from numpy.typing import NDArray
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from ..errors import FlowbssError
from .compiler import FLASH, MARK, RAM, Image
from .cores import Core, Instruction, decode

PAGE = 4096
FLASH_BYTES, RAM_BYTES = 16 * 2**20, 256 * 2**20  # the most that is emulated
BUFFERS, BUFFER_BYTES = 0xC000_0000, 2**22  # for each argument that is an array
STACKS, STACK_BYTES = 0xD000_0000, 2**22  # each function has its own, so that its depth can be told
PAINT = 0xA5  # a stack is filled with it, and has been used down to the last byte that differs
RETURN = FLASH - PAGE  # a function returns to this address, where the emulator stops
MOST_BLOCKS = 10**9  # in one call. A chip would need a minute for them, so the call is taken never to end
OUTSIDE = -1  # the node of code that belongs to none

SLOTS = 2**16  # of the tally's hash table: far more pairs of blocks than a program has
# The hook's memory begins with the word that the program marks its node in.
TALLY = np.dtype(
    [
        ("node", "i4"),
        ("previous", "i8"),
        ("allowed", "i8"),  # blocks that this call may still enter
        ("used", "i8"),
        ("counts", "i8", SLOTS),
        ("keys", "i8", (SLOTS, 3)),  # node, previous block, block. A block is (address << 16) + bytes
        ("order", "i8", SLOTS),  # the slots that are used
    ],
    align=True,
)


@cache
def _hook() -> Any:
    stop = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("uc_emu_stop", uclib))

    def entered(engine: Any, address: int, size: int, memory: Any) -> None:
        tally = numba.carray(memory, 1, TALLY)[0]  # type: ignore[attr-defined]
        node, previous, block = tally.node, tally.previous, (np.int64(address) << 16) + size
        keys, counts = tally["keys"], tally.counts
        slot = ((previous >> 17) * 31 + (block >> 17) + node) & (SLOTS - 1)
        while counts[slot] and (keys[slot, 0], keys[slot, 1], keys[slot, 2]) != (node, previous, block):
            slot = (slot + 1) & (SLOTS - 1)
        if not counts[slot]:
            keys[slot, 0], keys[slot, 1], keys[slot, 2] = node, previous, block
            tally.order[tally.used] = slot
            tally.used += 1
        counts[slot] += 1
        tally.previous = block
        tally.allowed -= 1
        if tally.allowed < 0 or tally.used > SLOTS // 2:
            stop(engine)

    types = numba.types
    return numba.cfunc(types.void(types.voidptr, types.uint64, types.uint32, types.voidptr))(entered)


@dataclass(frozen=True)
class Call:
    """What one call returned, and what each node executed in it."""

    result: int
    instructions: dict[int, int]
    cycles: dict[int, int]

    @property
    def total(self) -> int:
        """Its cycles."""
        return sum(self.cycles.values())


class Emulator:
    """A core with a program in its memory, which lasts from call to call."""

    def __init__(self, image: Image, core: Core) -> None:
        if image.flash_bytes > FLASH_BYTES or image.ram_bytes > RAM_BYTES:
            raise FlowbssError(
                f"the program needs {image.flash_bytes:,} bytes of flash and {image.ram_bytes:,} of RAM, "
                f"and at most {FLASH_BYTES:,} and {RAM_BYTES:,} are emulated.",
                "Use fewer bins or a shorter window.",
            )
        self.image, self.core = image, core
        self._stacks: dict[str, int] = {}
        self._pairs: dict[tuple[int, int], tuple[int, int]] = {}
        self._disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8)
        self._memory = np.zeros(TALLY.itemsize, np.uint8)
        self._tally = self._memory.view(TALLY)[0]

        self._engine = engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M7)  # which runs the M4's instructions too
        data = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        engine.mem_map(RETURN, PAGE + FLASH_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        engine.mem_map(RAM, (image.ram_bytes // PAGE + 2) * PAGE, data)
        engine.mem_map(BUFFERS, 4 * BUFFER_BYTES, data)
        engine.mem_map_ptr(MARK, PAGE, data, self._memory.ctypes.data)
        for address, content in image.contents.items():
            engine.mem_write(address, content)
        # Unicorn's Python class takes only Python callbacks, which are several times slower.
        handle, callback = ctypes.c_size_t(), ctypes.c_void_p(_hook().address)
        memory, everywhere = ctypes.c_void_p(self._memory.ctypes.data), map(ctypes.c_uint64, (1, 0))
        uclib.uc_hook_add(
            engine._uch, ctypes.byref(handle), unicorn.UC_HOOK_BLOCK, callback, memory, *everywhere
        )

    def call(self, function: str, *arguments: int | NDArray[Any]) -> Call:
        """Up to four arguments. An array is passed as a pointer, and gets what the function wrote there."""
        engine, tally = self._engine, self._tally
        arrays = dict[int, NDArray[Any]]()
        for number, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                address = BUFFERS + number * BUFFER_BYTES
                engine.mem_write(address, argument.tobytes())
                arrays[address], argument = argument, address
            engine.reg_write(arm.UC_ARM_REG_R0 + number, argument)
        engine.reg_write(arm.UC_ARM_REG_SP, self._stack(function) + STACK_BYTES)
        engine.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        tally["node"], tally["previous"], tally["used"], tally["allowed"] = OUTSIDE, 0, 0, MOST_BLOCKS
        try:
            engine.emu_start(self.image.addresses[function], RETURN)
        except unicorn.UcError as error:
            raise FlowbssError(f"{function} crashed on the emulated core: {error}.") from None
        if engine.reg_read(arm.UC_ARM_REG_PC) != RETURN:
            raise FlowbssError(f"{function} did not end on the emulated core.", "Give every loop a bound.")
        for address, array in arrays.items():
            array[...] = np.frombuffer(engine.mem_read(address, array.nbytes), array.dtype).reshape(
                array.shape
            )
        return Call(engine.reg_read(arm.UC_ARM_REG_R0), *self._counted())

    def stack_bytes(self, function: str) -> int:
        """The most that any call of it has used."""
        return len(self._engine.mem_read(self._stack(function), STACK_BYTES).lstrip(bytes([PAINT])))

    def _stack(self, function: str) -> int:
        if function not in self._stacks:
            # The gap below each makes an overflow a crash.
            self._stacks[function] = bottom = STACKS + 2 * STACK_BYTES * len(self._stacks)
            self._engine.mem_map(bottom, STACK_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
            self._engine.mem_write(bottom, bytes([PAINT]) * STACK_BYTES)
        return self._stacks[function]

    def _counted(self) -> tuple[dict[int, int], dict[int, int]]:
        """Each node's instructions and cycles. It empties the tally."""
        slots, counts = self._tally["order"][: self._tally["used"]], self._tally["counts"]
        instructions, cycles = defaultdict[int, int](int), defaultdict[int, int](int)
        for (node, *pair), times in zip(
            self._tally["keys"][slots].tolist(), counts[slots].tolist(), strict=True
        ):
            length, duration = self._after(*pair)
            instructions[node] += times * length
            cycles[node] += times * duration
        counts[slots] = 0
        return dict(instructions), dict(cycles)

    def _after(self, previous: int, block: int) -> tuple[int, int]:
        """The instructions of a block, and the cycles that it adds to the one before it."""
        if (previous, block) not in self._pairs:
            before, own = self._decoded(previous) if previous else [], self._decoded(block)
            if before and sum(divmod(previous, 2**16)) != block >> 16:
                before[-1] = before[-1]._replace(jumps=True)
            start = self.core.cycles(before) if before else 0
            self._pairs[previous, block] = len(own), self.core.cycles(before + own) - start
        return self._pairs[previous, block]

    def _decoded(self, block: int) -> list[Instruction]:
        address, size = divmod(block, 2**16)
        listing = list(self._disassembler.disasm_lite(bytes(self._engine.mem_read(address, size)), address))
        if sum(length for _, length, _, _ in listing) != size:
            raise FlowbssError(f"the instructions at {address:#x} could not be disassembled.")
        return [decode(mnemonic, operands) for _, _, mnemonic, operands in listing]
