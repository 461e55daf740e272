"""The errors that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class MsError(Exception):
    """An expected failure: what is wrong, what to do about it and, once known, in which file."""

    def __init__(self, problem: str, remedy: str, file: str | None = None) -> None:
        super().__init__(problem, remedy, file)
        self.problem, self.remedy, self.file = problem, remedy, file

    @property
    def reason(self) -> str:
        return f"{self.problem}; {self.remedy}"

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}" if self.file else self.reason


class DamagedError(MsError):
    """A raw file that breaks its own format."""

    def __init__(
        self, problem: str, remedy: str = "copy or export it again", file: str | None = None
    ):
        super().__init__(problem, remedy, file)


class UnlikeError(MsError):
    """A sound file of another kind than the recipe takes. ms-predict rejects it."""


class DeferredError(MsError):
    """A file that is still being written."""


class UsageError(MsError):
    """Options that make no sense, whatever the input."""


def unreadable(error: OSError) -> MsError:
    if isinstance(error, FileNotFoundError):
        return MsError("no such file", "check the path")
    cause = (error.strerror or str(error)).lower()
    return MsError(f"cannot read: {cause}", "check the path and its permissions")


@contextmanager
def about(file: str) -> Iterator[None]:
    """Name `file` in any error raised inside that names none."""
    try:
        yield
    except MsError as error:
        if error.file:
            raise
        raise type(error)(error.problem, error.remedy, file) from None


def printable(text: str) -> str:
    """Show the control characters in users' text, so that a terminal does not obey them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def listing(names: Iterable[object], most: int = 6) -> str:
    """Join names for a one-line message."""
    items = [str(name) for name in names]
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    plural = {"spectrum": "spectra", "class": "classes"}.get(noun, noun + "s")
    return f"{count:,} {noun if count == 1 else plural}"
