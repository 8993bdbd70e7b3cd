"""A file's data with the place of every key, and its faults against a model in our words."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from ..errors import DocumentError, Problem, suggest

Keys = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)


class Model(BaseModel):
    """Base of everything that users type: frozen, finite and without unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        validate_default=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name in ("version", "description"):  # `version: "1"`, and a description left empty
            value = {"version": 1 if value == "1" else value, "description": value or ""}[info.field_name]
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation not in (
            bool,
            bool | None,
        ):
            raise ValueError("it cannot be true or false")
        return value


def copied(data: Any) -> Any:
    """A deep copy, which for plain data takes a fifth of the time of `deepcopy`."""
    if type(data) is dict:
        return {key: copied(value) for key, value in data.items()}
    if type(data) is list:
        return list(map(copied, data))
    return data if data is None or isinstance(data, str | int | float) else deepcopy(data)


@dataclass
class Document:
    """The data of a file, and the `file:line:column` of every key in it."""

    name: str
    data: Any = None
    places: dict[Keys, str] = field(default_factory=dict)

    def copy(self) -> "Document":
        return Document(self.name, copied(self.data), dict(self.places))

    def place(self, *keys: str | int) -> str:
        """Where these keys were written, or else their nearest parent."""
        known = (keys[:depth] for depth in range(len(keys), -1, -1) if keys[:depth] in self.places)
        return self.places.get(next(known, ()), self.name)

    def refuse(self, keys: Keys, message: str, fix: str = "") -> DocumentError:
        return DocumentError([Problem(self.place(*keys), message, fix)])

    def validate(self, model: type[M], under: Keys = ()) -> M:
        """The data `under` some keys as a model, or all its faults."""
        try:
            return model.model_validate(reduce(getitem, under, self.data))
        except ValidationError as error:
            raise DocumentError(self.problems(error, model, under)) from None

    def problems(self, error: ValidationError, model: type[BaseModel], under: Keys = ()) -> list[Problem]:
        """Pydantic's findings on the data `under` some keys, in our words."""
        found: dict[Keys, Problem] = {}
        for detail in error.errors():
            keys = self._written(under + detail["loc"], detail["type"] == "missing")
            found.setdefault(keys, Problem(self.place(*keys), *_describe(detail, keys, model)))
        return list(found.values())

    def _written(self, location: Keys, missing: bool) -> Keys:
        """The location without the names that pydantic adds for the members of a union."""
        keys: Keys = ()
        data = self.data
        for key in location:
            if key in (
                data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
            ):
                keys, data = (*keys, key), data[key]
        return (*keys, location[-1]) if missing else keys


def _describe(detail: ErrorDetails, keys: Keys, model: type[BaseModel]) -> tuple[str, str]:
    name = ".".join(map(str, keys[1:] if keys[:1] == ("nodes",) and keys[1:] else keys)) or "the file"
    value = detail["input"]
    if keys == ("version",):
        return "the file needs `version: 1`.", "Add that line. A higher version needs a newer flowbss."
    if detail["type"] == "extra_forbidden":
        return f"{name} is not a known key.", suggest(str(keys[-1]), _keys_at(model, detail["loc"][:-1]))
    if detail["type"] == "missing":
        return f"{name} is missing.", "Add it."
    reason = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if detail["type"] in ("model_type", "dict_type"):
        reason = "it should hold `key: value` pairs"
    reason = reason[0].lower() + reason[1:].partition(", unable to parse")[0].rstrip(".")
    if isinstance(value, dict | list):
        return f"{name}: {reason}.", ""
    return f"{name} is {'empty' if value is None else repr(value)[:60]}, but {reason}.", ""


def _keys_at(annotation: Any, location: Keys) -> list[str]:
    """The keys that a model allows at a location."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, location)]
    fields = {info.alias or name: info.annotation for name, info in annotation.model_fields.items()}
    for depth, key in enumerate(location, 1):
        if isinstance(key, str) and key in fields:
            return _keys_at(fields[key], location[depth:])
    return list(fields)
