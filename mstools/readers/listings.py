"""Whether a path that may be spectra or a sample sheet should be read as a sheet."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mstools.core.errors import MsError
from mstools.readers.cells import is_number, lines_of, split
from mstools.readers.formats import TEXT
from mstools.readers.records import TITLE_LINES, find_header
from mstools.readers.streams import read_errors


def lists_files(name: str, features: Iterable[str] = ()) -> bool:
    """A table of spectra, or of these features, may have a column `file` too."""
    if not (name.lower().endswith(TEXT.suffixes) and Path(name).is_file()):
        return False
    with suppress(MsError), read_errors():
        lines = list(islice(lines_of(Path(name)), TITLE_LINES))
        if found := find_header(lines, "file"):
            cells = split(lines[found[0]], found[1])
            return not any(map(is_number, cells)) and {*cells}.isdisjoint(features)
    return False
