"""The options of ms-norm, each of which adds a step."""

from collections.abc import Callable
from typing import Any

import click


class StepOption(click.Option):
    """`step` turns the value into a step's name and parameters; a flag needs none."""

    def __init__(
        self,
        *names: str,
        help: str,
        step: Callable[[Any], tuple[str, dict[str, Any]]] | None = None,
        **value: Any,
    ) -> None:
        super().__init__(names, is_flag=not value, multiple=True, help=help, **value)
        self.step = step or (lambda _: (names[0].lstrip("-"), {}))
