"""Which names an export's files, symbols, macros and CMake target may begin with."""

import re

from ..errors import FlowbssError
from ..export.code import RESERVED

LONGEST = 32  # letters, which leaves room for the endings within the 63 that C99 tells apart

# What else goes by a name. NAME.h would hide a system's header from all that has the folder on its include path.
TAKEN = {
    "a keyword of C or C++": """alignas alignof and bitand bitor catch class compl concept constexpr decltype delete
        explicit export friend mutable namespace new noexcept not nullptr operator or private protected public
        requires static_assert template this thread_local throw try typeid typename using virtual xor""",
    "a header or library of C": """alloca assert complex ctype endian errno fcntl features fenv inttypes io iso646
        limits locale m malloc math memory pthread sched setjmp signal stdalign stdarg stdatomic stdbool stddef
        stdint stdio stdlib string strings tgmath threads time uchar unistd wchar wctype""",
    "another file of the export": "check check_blocks check_nodes cmakelists expected input makefile nodes readme separate",
    "a target of CMake or of an RTOS": "all app clean freertos help install kernel package test zephyr",
    "a device on Windows": "aux con nul prn",
}


def check_name(name: str) -> None:
    """Case is ignored, as many file systems ignore it and macros are all capitals."""
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > LONGEST:
        raise FlowbssError(
            f"{name[: 2 * LONGEST]!r} cannot name C's files and symbols.",
            f"Use up to {LONGEST} ASCII letters and digits, a letter first, with single underscores between them.",
        )
    lower = name.lower()
    owners = [owner for owner, names in TAKEN.items() if lower in names.split()]
    if lower in map(str.lower, RESERVED):
        owners.append("a word that C or the exported code reserves")
    if re.match(r"(fb|c)(_|$)", lower) or lower.endswith("_runtime"):
        owners.append("the runtime's files or symbols")
    if owners:
        raise FlowbssError(
            f"the name {name} collides with {owners[0]}.", "Choose another, such as front_mics."
        )
