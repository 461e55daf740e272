"""Cuts a large file into ranges of bytes, which workers read at the same time."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mstools.readers.streams import is_gzipped

PART_BYTES, MIN_PART_BYTES = 1 << 25, 1 << 16


class Part(NamedTuple):
    """The spectra that start in a range. The last part has no end."""

    start: int = 0
    stop: int | None = None


def parts_from(starts: list[int]) -> list[Part]:
    return [*(Part(*ends) for ends in pairwise(starts)), Part(starts[-1])]


def cut_file(path: Path, share: float = 1) -> list[Part]:
    return [Part()] if is_gzipped(path) else cut(path.stat().st_size, share)


def cut(size: int, share: float) -> list[Part]:
    """Where each byte stands for more work, a part takes only a `share` of the usual number."""
    most, starts = max(int(PART_BYTES * share), MIN_PART_BYTES), [0]
    # Parts shrink towards the end, so that the workers finish together.
    while size > most // 4 and (left := size - starts[-1]) > most // 8:
        starts.append(starts[-1] + min(most, max(left // 3, most // 16, 1)))
    return parts_from(starts)
