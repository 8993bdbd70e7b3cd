"""An exported graph on an emulated core, driven as firmware would drive it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .compiler import ALL_RAM, DoesNotFit, build
from .cores import Core
from .emulator import Call, Emulator

SOURCES = ("separator.h", "separator.c", "fb_runtime.h", "fb_runtime.c")
FUNCTIONS = ("separator_init", "separator_process", "separator_learn")
FIRMWARE = '#include "separator.h"\nseparator_state state;\n'

# When `process` interrupts `learn`, the core first stacks 8 integer registers and 18 words of the FPU's.
INTERRUPT_BYTES = 104


class Device:
    """`files` are those of an exported folder. If its state does not link within `ram_bytes`, it is given more,
    so that there are figures to show, and `links` is false."""

    def __init__(self, files: Mapping[str, str], core: Core, ram_bytes: int = ALL_RAM) -> None:
        sources = {name: files[name] for name in SOURCES} | {"firmware.c": FIRMWARE}
        kept = [*FUNCTIONS, "state"]
        try:
            self.image, self.links = build(sources, kept, core, ram_bytes=ram_bytes), True
        except DoesNotFit:
            self.image, self.links = build(sources, kept, core), False
        self._emulator, self._state = Emulator(self.image, core), self.image.addresses["state"]
        self._emulator.call("separator_init", self._state)

    def process(self, microphones: NDArray[np.float32], talkers: NDArray[np.float32]) -> Call:
        """Fills `talkers`. Both are (sample, channel), for one hop. The result tells whether a pass is due."""
        return self._emulator.call("separator_process", self._state, microphones, talkers)

    def learn(self) -> Call:
        return self._emulator.call("separator_learn", self._state)

    @property
    def stack_bytes(self) -> int:
        """The deepest that it has been, had `process` interrupted `learn` at the worst moment."""
        init, process, learn = map(self._emulator.stack_bytes, FUNCTIONS)
        return max(init, learn + INTERRUPT_BYTES + process)
