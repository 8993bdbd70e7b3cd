"""One line for each parameter. It is updated in place, so that it keeps the focus while it is turned."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from ...views.units import setting
from ..draft import Parameter
from .widgets import FIELD, box, button, flag, named


def _typed(value: Any) -> str:
    """Every digit, since it may be read back."""
    return "" if value is None else repr(value) if isinstance(value, float) else setting(value)


class Control:
    def __init__(self, parameter: Parameter, change: Callable[[Any], None]) -> None:
        self.parameter, self.slider, self.field = parameter, None, None
        self.options = [*([None] * parameter.optional), *(parameter.choices or (False, True))]
        name = parameter.name

        def enter() -> None:
            if self.field and self.field.value != _typed(self.parameter.value):
                change(self.field.value or None)

        def pick(index: int | None) -> None:
            if index is not None and self.options[index] != self.parameter.value:
                change(self.options[index])

        with box("parameter") as self.line:
            ui.label(name).classes("mono")
            if parameter.kind in ("choice", "boolean"):
                self.list = ui.select(
                    dict(enumerate(map(setting, self.options))), on_change=lambda e: pick(e.value)
                )
                named(self.list, name).props(f"{FIELD} options-dense").classes("whole")
            else:
                if len(parameter.stops) > 1:
                    self.slider = named(ui.slider(min=0, max=1, value=0), f"Turn {name}").props("dense")
                    self.slider.on("update:model-value", lambda event: self._preview(event.args))
                    self.slider.on("change", lambda event: change(self._stop(event.args)))
                self.field = named(ui.input(placeholder="none"), name).props(FIELD)
                self.field.classes("" if self.slider else "whole").on("keydown.enter", enter).on(
                    "blur", enter
                )
            named(button("", lambda: change(self.parameter.default), "restart_alt"), f"Reset {name}")
            ui.label(parameter.description.replace("`", "")).classes("quiet")
        self.show(parameter, fresh=True)

    def _stop(self, index: int) -> Any:
        return self.parameter.stops[min(index, len(self.parameter.stops) - 1)]

    def _preview(self, index: int) -> None:
        assert self.field
        self.field.value = _typed(self._stop(index))

    def show(self, parameter: Parameter, fresh: bool = False) -> None:
        """What is being typed or turned here is left alone while only other parameters change."""
        before, self.parameter = self.parameter, parameter
        value, stops = parameter.value, parameter.stops
        flag(self.line, "changed", value != parameter.default)
        if before == parameter and not fresh:
            return
        if self.field:
            self.field.value = _typed(value)
        else:
            self.list.value = self.options.index(value) if value in self.options else None
        if self.slider:
            self.slider.props["max"] = len(stops) - 1
            self.slider.value = stops.index(value) if value in stops else 0
