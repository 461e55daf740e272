"""One file per format, all yielding batches of spectra. A new format is one line in FORMATS."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.spectra import Spectra, Wanted
from mstools.readers.streams import opened, read_errors, suffix_of

HEAD_BYTES = 1 << 16


class Reader(Protocol):
    """What a format's module provides."""

    def parts(self, path: Path) -> list[Any]:
        """Cut a file into stretches that can be read at the same time. Cheap for small files."""

    def read(self, path: Path, part: Any, wanted: Wanted) -> Iterator[Spectra]:
        """Yield one part's spectra in order, or raise MsError."""


@record
class Format:
    name: str
    module: str
    suffixes: tuple[str, ...]
    signature: bytes  # a pattern that the file's first bytes match

    @property
    def reader(self) -> Reader:
        return cast(Reader, import_module(f"{__name__}.{self.module}"))


FORMATS = (
    Format("imzML", "imzml", (".imzml",), rb".*[<:]mzML\s.*IMS:10000(30|31|80)"),
    Format("mzML", "mzml", (".mzml",), rb".*[<:](indexed)?mzML[\s>]"),
    Format("ANDI netCDF", "andi", (".cdf", ".nc"), rb"CDF[\x01\x02]"),
    Format("Excel", "text", (".xlsx",), rb"PK\x03\x04"),
    Format("text", "text", (".txt", ".csv", ".tsv", ".tab", ".dat", ".xy", ".asc"), rb"[^\0]*\Z"),
)
SUFFIXES = {suffix: format for format in FORMATS for suffix in format.suffixes}


def detect(path: Path) -> Format:
    """Go by the suffix, and by the first bytes if the suffix is not a known one."""
    with read_errors(), opened(path) as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise MsError("the file is empty", "copy or export it again")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise MsError("the text is UTF-16", "save it as UTF-8 (in Excel, 'CSV UTF-8')")
    named = SUFFIXES.get(suffix_of(path))
    for format in (named, *FORMATS) if named else FORMATS:
        if named not in (None, format) and format.module == "text":
            break
        if re.match(format.signature, head, re.DOTALL):
            return format
    if named:
        raise MsError(f"the content is not {named.name}", "check that it is the right file")
    known = ", ".join(format.name for format in FORMATS)
    raise MsError("not a format that mstools reads", f"convert it to one of: {known}")


def read(format: Format, path: Path, part: Any, wanted: Wanted) -> Iterator[Spectra]:
    with read_errors():
        yield from format.reader.read(path, part, wanted)


def parts(format: Format, path: Path) -> list[Any]:
    with read_errors():
        return format.reader.parts(path)


def read_whole(path: Path, wanted: Wanted) -> Iterator[Spectra]:
    format = detect(path)
    for part in parts(format, path):
        yield from read(format, path, part, wanted)
