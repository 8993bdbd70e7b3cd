"""Values that are kept for the next run, within a bound on their memory."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")
OVERHEAD = 10_000  # bytes that any value is taken to need besides its arrays, which bounds their number


class Cache:
    """What was used longest ago goes first. The latest value stays, however large."""

    def __init__(self, most: int) -> None:
        self.most, self.bytes = most, 0
        self._held: dict[Hashable, tuple[Any, int]] = {}

    def get(self, key: Hashable) -> Any:
        if key not in self._held:
            return None
        self._held[key] = self._held.pop(key)
        return self._held[key][0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        self.bytes += size + OVERHEAD - self._held.pop(key, (None, 0))[1]
        self._held[key] = value, size + OVERHEAD
        while self.bytes > self.most and len(self._held) > 1:
            self.bytes -= self._held.pop(next(iter(self._held)))[1]

    def made(self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]) -> Value:
        """The value that is held, or else a new one."""
        value: Value | None = self.get(key)
        if value is None:
            value = make()
            self.put(key, value, size(value))
        return value
