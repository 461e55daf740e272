"""The decorator for plain data."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[Class]) -> type[Class]:
    """Make a dataclass that mypy keeps frozen.

    A really frozen one compiles six methods at import, which adds up to a tenth of start-up.
    """
    return dataclass(cls, eq=False, repr=False)
