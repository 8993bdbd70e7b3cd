"""Cross-compiling C for a core, with the clang and the linker that the `ziglang` package holds."""

import hashlib
import io
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from ..errors import FlowbssError
from ..kernels import store
from .cores import Core

# Data lies where a Cortex-M cannot execute, or the emulator would check every store for changed code, at six
# times the cost. Its virtual TLB would avoid that too, but corrupts conditional loads and stores.
FLASH, RAM = 0x0800_0000, 0xA000_0000

# On the M4 a fused multiply-add is slower than its two halves.
FLAGS = "-std=c99 -O2 -g0 -fno-math-errno -ffp-contract=off -fomit-frame-pointer -ffunction-sections -fdata-sections"

ALL_RAM = 2**32 - RAM  # bytes, to the end of the addresses
LAYOUT = f"""MEMORY {{
    flash : ORIGIN = {FLASH:#x}, LENGTH = {RAM - FLASH:#x}
    ram : ORIGIN = {RAM:#x}, LENGTH = @ram_bytes@
}}
SECTIONS {{
    .text : {{ *(.text*) *(.rodata*) }} > flash
    .data : {{ *(.data*) }} > ram
    .bss : {{ *(.bss*) *(COMMON) }} > ram
    /DISCARD/ : {{ *(.ARM.exidx*) *(.ARM.extab*) }}
}}"""

# The emulator reads this word. The barrier ends its block of instructions, so each block has one node.
MARK = 0x4000_0000
MARKING = f"""#define SEPARATOR_ENTER(n) \\
    do {{ __asm__ volatile("str %0, [%1]; isb" : : "r"(n), "r"({MARK:#x}) : "memory"); }} while (0)
"""


class DoesNotFit(FlowbssError):
    """The linker found no room for the program's data."""


class Image:
    """A linked program."""

    def __init__(self, linked: bytes) -> None:
        elf = ELFFile(io.BytesIO(linked))
        loaded = [each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        self.contents: dict[int, bytes] = {each["sh_addr"]: each.data() for each in loaded}
        self.flash_bytes: int = sum(each["sh_size"] for each in loaded if each["sh_type"] != "SHT_NOBITS")
        self.ram_bytes: int = sum(each["sh_size"] for each in loaded if each["sh_addr"] >= RAM)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())  # type: ignore[union-attr]
        self.addresses: dict[str, int] = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.sizes: dict[str, int] = {symbol.name: symbol["st_size"] for symbol in symbols}


def build(
    files: Mapping[str, str],
    kept: Sequence[str],
    core: Core,
    flags: Sequence[str] = (),
    ram_bytes: int = ALL_RAM,
) -> Image:
    """Compiles every `.c` among the files, and links the symbols `kept`, with their data in one region of RAM."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "program.o").write_bytes(_compiled(files, core, flags, folder))
        layout = LAYOUT.replace("@ram_bytes@", str(min(ram_bytes, ALL_RAM)))
        (folder / "layout.ld").write_text(layout, encoding="utf-8")
        roots = ["-e", kept[0], *(f"-u{name}" for name in kept)]
        _zig(folder, "ld.lld", "-T", "layout.ld", "--gc-sections", *roots, "program.o", "-o", "image.elf")
        return Image((folder / "image.elf").read_bytes())


def _compiled(files: Mapping[str, str], core: Core, flags: Sequence[str], folder: Path) -> bytes:
    """One object file. It is stored beside the compiled kernels, under a key of all that went into it."""
    here = Path(__file__)
    support = here.with_name("support.c").read_text(encoding="utf-8")
    files = {**files, "support.c": support, "marking.h": MARKING}
    target = ["-target", "thumb-freestanding-eabihf", f"-mcpu={core.cpu}"]
    compiling = ["cc", *target, *FLAGS.split(), "-include", "marking.h", *flags, "-c"]
    key = "chip-" + hashlib.sha256(repr((files, compiling, version("ziglang"))).encode()).hexdigest()
    for stored in store.load(here, key):
        return stored
    sources = [name for name in files if name.endswith(".c")]
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name in sources:
        _zig(folder, *compiling, name, "-o", f"{name}.o")
    _zig(folder, "ld.lld", "-r", "--unique", *(f"{name}.o" for name in sources), "-o", "joined.o")
    joined = (folder / "joined.o").read_bytes()
    store.save(here, key, joined)
    return joined


def _zig(folder: Path, *arguments: str) -> None:
    # Its own cache would need a home folder, and would only grow.
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "cache"))
    command = [sys.executable, "-m", "ziglang", *arguments]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | caches, capture_output=True, text=True, errors="replace"
    )
    if ran.returncode and "will not fit in region 'ram'" in ran.stderr:
        raise DoesNotFit(
            "the program's data does not fit the core's memory.", "Use fewer bins or a shorter window."
        )
    if ran.returncode:
        said = "\n  ".join([line for line in ran.stderr.splitlines() if "error" in line.lower()][:5])
        raise FlowbssError(
            f"the C could not be built for the core:\n  {said}", "`flowbss export` writes it out."
        )
