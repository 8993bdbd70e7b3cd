"""Answers that are kept while one job checks, plans or costs many graphs that have most of their nodes in common.

They last no longer than that job, since a node's plan may also depend on a file or on the environment.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from ..node import named

Answer = TypeVar("Answer")

MOST_ANSWERS = 4096  # many times those of the largest bundled graph, in some tens of megabytes

_answers = ContextVar[dict[Hashable, Any] | None]("answers", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Within it, `once` keeps its answers."""
    outer = _answers.get()
    token = _answers.set({} if outer is None else outer)
    try:
        yield
    finally:
        _answers.reset(token)


def once(compute: Callable[[], Answer], question: Hashable, about: Iterable[object] = ()) -> Answer:
    """The answer that an equal question got, if it was about these very objects."""
    if (answers := _answers.get()) is None:
        return compute()
    about = tuple(about)  # kept with the answer, so that no other object takes their ids
    key = question, *map(id, about)
    answers[key] = entry = answers.pop(key, None) or (compute(), about)
    if len(answers) > MOST_ANSWERS:
        del answers[next(iter(answers))]  # the longest unused
    answer: Answer = entry[0]
    return answer


def ask(method: Any, shapes: Mapping[str, Any]) -> Any:
    """Call a node's method with the shapes that it names, `once`."""
    arguments = named(method, shapes)
    owner = getattr(method, "__self__", None)
    return once(
        lambda: method(**arguments),
        tuple(arguments),
        (owner, getattr(method, "__func__", method), *arguments.values()),
    )
