"""One module per format, all yielding the same batches of spectra."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from mstools.core.errors import MsError
from mstools.core.spectra import Spectra, Wanted
from mstools.readers.formats import FORMATS, MARKERS, TEXT, Format
from mstools.readers.streams import opened, read_errors, suffix_of

HEAD_BYTES = 1 << 16


class Reader(Protocol):
    """What a format's module provides. For a format with markers, `path` is the folder."""

    def parts(self, path: Path) -> list[Any]:
        """Cut a file into stretches that can be read at the same time. Cheap for small files."""

    def read(self, path: Path, part: Any, wanted: Wanted) -> Iterator[Spectra]:
        """Yield one part's spectra in order, or raise MsError."""


def marked_by(names: Iterable[str]) -> Format | None:
    """Return the format of a folder with these entries, if it is one input."""
    found = {MARKERS[name] for name in map(str.lower, names) if name in MARKERS}
    return min(found, key=FORMATS.index, default=None)


def detect(path: Path) -> Format:
    with read_errors():
        format = marked_by(os.listdir(path)) if os.path.isdir(path) else _by_content(path)
    if format is None:
        raise MsError("a folder, but not one acquisition", "list its files in the sheet instead")
    if format.converter:
        raise MsError(f"mstools cannot read {format.name} data", format.converter)
    return format


def _by_content(path: Path) -> Format:
    """Try the formats that the suffix suggests, then the others."""
    suffix = suffix_of(path)
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise MsError("the file is empty", "copy or export it again")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise MsError("the text is UTF-16", "save it as UTF-8 (in Excel, 'CSV UTF-8')")
    named = [format for format in FORMATS if suffix in format.suffixes]
    if named and named[0].converter:
        return named[0]
    # Text, HDF5, ZIP and OLE files are of too many kinds to go by content against the suffix.
    others = [f for f in FORMATS if f.module not in ("", "mzmlb", "spc", "text")]
    disguised = named == [TEXT] and re.search(rb"<|BEGIN IONS|##", head[:1024])
    for format in [*others, *named] if disguised else [*named, *others, *[TEXT] * (not named)]:
        if re.match(format.signature, head, re.DOTALL):
            return format
    if named:
        raise MsError(f"the content is not {named[0].name}", "check that it is the right file")
    raise MsError("not a format that mstools reads", "convert it to mzML, or export it as text")


@cache
def _module(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


@contextmanager
def _reader(format: Format) -> Iterator[Reader]:
    try:
        with read_errors():
            yield _module(format.module)
    except ModuleNotFoundError as error:
        raise MsError(
            f"reading {format.name} needs the package {error.name} from the extra 'vendor'",
            "run pip install '.[vendor]' in the mstools checkout",
        ) from None


def parts(format: Format, path: Path) -> list[Any]:
    with _reader(format) as reader:
        return reader.parts(path)


def read(format: Format, path: Path, part: Any, wanted: Wanted) -> Iterator[Spectra]:
    with _reader(format) as reader:
        yield from reader.read(path, part, wanted)


def read_whole(name: Path | str, wanted: Wanted) -> Iterator[Spectra]:
    name = os.fspath(name)
    plain = name.lower().endswith(TEXT.suffixes) and not wanted.axis_file
    if plain and (spectra := _module(TEXT.module).small_pairs(name)):
        yield spectra
        return
    with _reader(detect(path := Path(name))) as reader:
        for part in reader.parts(path):
            yield from reader.read(path, part, wanted)
