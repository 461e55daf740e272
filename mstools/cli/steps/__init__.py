"""The options of ms-norm, each of which adds a step."""

import math
from collections.abc import Callable
from typing import Any

import click

Made = tuple[str, dict[str, Any]]  # a step's name and parameters


class StepOption(click.Option):
    """`step` turns the value into a step's name and parameters; a flag needs none."""

    def __init__(
        self,
        *names: str,
        help: str,
        step: Callable[[Any], Made] | None = None,
        **value: Any,
    ) -> None:
        # With is_flag=False, click would let the value be left out.
        super().__init__(names, is_flag=None if value else True, multiple=True, help=help, **value)
        self.step = step or (lambda _: (names[0].lstrip("-"), {}))


class Fields(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """Values between commas, which `parse` takes as arguments. It refuses them by ValueError."""

    name = "fields"

    def __init__(self, form: str, parse: Callable[..., Made]) -> None:
        self.form, self.parse = form, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Made:
        fields = [field.strip() for field in value.split(",")]
        if not self.form.split("[")[0].count(",") < len(fields) <= self.form.count(",") + 1:
            self.fail(f"'{value}' is not {self.form}", param, ctx)
        try:
            return self.parse(*fields)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def with_fields(name: str, form: str, parse: Callable[..., Made], help: str) -> StepOption:
    return StepOption(name, type=Fields(form, parse), metavar=form, step=tuple, help=help)


def positive(text: str, what: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number above 0, not '{text}'")


def whole(text: str, what: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ValueError(f"{what} must be a whole number of {least} or more, not '{text}'")
    return int(text)
