"""What an export's `make test` needs to check each node's C against its Python."""

from ..export import Program
from ..export.program import filled_in
from ..signals import Real
from .checking import node_checks
from .recording import recorded


def check_files(program: Program, sound: Real) -> dict[str, bytes]:
    """The check's sources, and what the nodes give in Python for `sound`, which is (sample, channel)."""
    checks = node_checks(program.translation, f"{program.name}_state")
    outputs = [
        f"    {{{program.nodes.index(node)}, {_literal('.'.join(map(str, ('result', *keys))))}}},"
        for node, keys in checks.outputs
    ]
    blanks = {
        "name": program.name,
        "NAME": program.name.upper(),
        "checks": checks.code,
        "node_names": ", ".join(map(_literal, program.nodes)),
        "outputs": "\n".join(outputs),
    }
    files = {name: text.encode() for name, text in filled_in(__name__, "templates", blanks).items()}
    return files | recorded(program.translation.driver, checks, sound)


def _literal(text: str) -> str:
    """Any text as a string of C."""
    plain = {byte: chr(byte) for byte in range(128) if chr(byte).isalnum() or chr(byte) in "_.-"}
    return '"' + "".join(plain.get(byte, f"\\{byte:03o}") for byte in text.encode()) + '"'
