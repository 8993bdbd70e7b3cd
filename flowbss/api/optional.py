"""What is made after the separation, and must never cost its sound."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..errors import FlowbssError
from ..registry import blame

Value = TypeVar("Value")


class Failures:
    """Turns any failure into one of its `messages`, so that the rest of a result is still delivered.

    Ctrl-C is such a failure, after which nothing more is tried.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.messages, self.interrupted = folder, list[str](), False

    def value(self, what: str, make: Callable[[], Value]) -> Value | None:
        cause = "the run was interrupted"
        try:
            if not self.interrupted:
                return make()
        except KeyboardInterrupt:
            self.interrupted = True
        except Exception as error:
            cause = " ".join(_cause(error).split()).rstrip(".")
        self.messages.append(f"{what} could not be made: {cause}. The sound and the turns are complete.")
        return None

    def file(self, name: str, write: Callable[[Path], object]) -> None:
        """Nothing is left at the path if writing fails."""
        before = len(self.messages)
        self.value(name, lambda: write(self.folder / name))
        if len(self.messages) > before:
            (self.folder / name).unlink(missing_ok=True)


def _cause(error: Exception) -> str:
    if isinstance(error, FlowbssError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return blame(error) or f"flowbss met an error of its own, {error!r}"
