"""The parts of a page. All their text is plain, and the template escapes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mstools.evaluation.results import Result

MOST_LINES = 30


class Gap(str):
    """What no file records, and the authors must fill in."""


Words = str | tuple[str, ...]  # some of which may be gaps


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    words: Words
    style: str = ""  # a class of the style sheet


class Bullets(NamedTuple):
    items: list[str]


class Code(NamedTuple):
    lines: list[str]


class Facts(NamedTuple):
    items: dict[str, Words]
    caption: str = ""


class Grid(NamedTuple):
    caption: str
    header: Sequence[str]
    lines: list[Sequence[str]]
    figures: Sequence[int]  # the columns that hold numbers
    note: str = ""


class Pictures(NamedTuple):
    items: list[tuple[str, str, bool]]  # a caption, an SVG element, and whether it needs a row


Block = Heading | Paragraph | Bullets | Code | Facts | Grid | Pictures


def grid(
    caption: str,
    header: Sequence[str],
    lines: Iterable[Sequence[str]],
    words: Sequence[int] = (0,),
    note: str = "",
    total: int | None = None,
) -> Grid:
    """Cut a long table short, and drop its empty columns. Those not in `words` hold numbers."""
    rest = iter(lines)
    shown = list(islice(rest, MOST_LINES))
    total = total or len(shown) + sum(1 for _ in rest)
    if total > len(shown):
        note = f"The first {len(shown)} of {total:,} are shown. {note}".strip()
    kept = [n for n in range(len(header)) if any(line[n] for line in shown)]
    figures = [place for place, n in enumerate(kept) if n not in words]
    cells = [[line[n] for n in kept] for line in (header, *shown)]
    return Grid(caption, cells[0], [*cells[1:]], figures, note)


def of_each(
    results: Sequence[Result], build: Callable[[Result], Iterable[Block]]
) -> Iterator[Block]:
    """Say once what holds for every model, and otherwise for each under its name."""
    each = [list(build(result)) for result in results]
    shared = [block for block in each[0] if all(block in own for own in each)]
    yield from shared
    for result, blocks in zip(results, each, strict=True):
        if own := [block for block in blocks if block not in shared]:
            yield from (Heading(result.name), *own)
