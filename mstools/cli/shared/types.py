"""Kinds of option value."""

import math
from typing import Any

import click


class Positive(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "number"

    def __init__(self, below: float = math.inf, or_zero: bool = False) -> None:
        self.below, self.or_zero = below, or_zero

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = click.FLOAT.convert(value, param, ctx)
        if not (0 < number < self.below or (self.or_zero and number == 0)):
            limit = f" and below {self.below:g}" if self.below < math.inf else ""
            self.fail(f"{value} is not a number above 0{limit}", param, ctx)
        return number


class Size(Positive):
    """A share below 1, or a whole count."""

    def __init__(self, fewest: int = 1) -> None:
        super().__init__()
        self.fewest = fewest

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = super().convert(value, param, ctx)
        if number >= 1 and not (number.is_integer() and number >= self.fewest):
            self.fail(
                f"{value} is neither a share below 1 nor a count of {self.fewest} or more",
                param,
                ctx,
            )
        return number


class Tolerance(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """Gives a number, and whether it is in ppm."""

    name = "tolerance"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, bool]:
        number = value.lower().removesuffix("ppm")
        return Positive(or_zero=True).convert(number, param, ctx), number != value.lower()


def _pair(value: str, form: str) -> tuple[float, float]:
    try:
        first, second = map(float, value.split(":"))
    except ValueError:
        raise click.BadParameter(f"'{value}' is not {form}") from None
    return first, second


class Range(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "range"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, float]:
        low, high = _pair(value, "LO:HI, such as 100:1600")
        if not -math.inf < low < high < math.inf:
            self.fail(f"in '{value}', LO must be below HI and both finite", param, ctx)
        return low, high


class Shares(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "shares"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, float]:
        start, end = _pair(value, "START:END, such as 0.14:0.4")
        if not (start >= 0 and end >= 0 and start + end < 1):
            self.fail(f"in '{value}', the shares must add up to less than 1", param, ctx)
        return start, end


settle_option = click.option(
    "--settle",
    type=Positive(or_zero=True),
    metavar="SECONDS",
    help="Defer any input that was written to in the last SECONDS.",
)
