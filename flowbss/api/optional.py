"""What is made after the separation, and must never cost its sound."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..errors import FlowbssError
from ..registry import blame

Value = TypeVar("Value")


class Failures:
    """Turns any failure into one of its `messages`, so that the rest of a result is still delivered."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.messages = folder, list[str]()

    def value(self, what: str, make: Callable[[], Value]) -> Value | None:
        try:
            return make()
        except Exception as error:
            self._note(what, error)
            return None

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """The path to write. Nothing is left there if the block fails."""
        try:
            yield self.folder / name
        except Exception as error:
            (self.folder / name).unlink(missing_ok=True)
            self._note(name, error)

    def _note(self, what: str, error: Exception) -> None:
        cause = " ".join(_cause(error).split()).rstrip(".")
        self.messages.append(f"{what} could not be made: {cause}. The sound and the turns are complete.")


def _cause(error: Exception) -> str:
    if isinstance(error, FlowbssError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return blame(error) or f"flowbss met an error of its own, {error!r}"
