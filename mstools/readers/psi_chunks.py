"""Cuts an mzML or imzML document into runs of whole spectra. The index is never trusted."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.readers.markup import PADDING, Markup
from mstools.readers.streams import CUT_SHORT, is_gzipped, opened

CHUNK_BYTES = 1 << 23
PART_BYTES = 1 << 25
MAX_ELEMENT_BYTES = 1 << 29
MAX_HEADER_BYTES = 1 << 26
_STEP_BYTES = 1 << 16
_COMMENT = re.compile(rb"<!--.*?(-->|\Z)", re.DOTALL)
_NO_SPECTRA = "it holds no spectra", "export spectra, not only chromatograms"


@record
class Header:
    text: bytes  # all before the first spectrum, without comments or namespace prefix
    size: int  # of that stretch in the file
    prefix: bytes
    groups: bytes  # the parameter groups that spectra refer to


@record
class Part:
    """The spectra that start in a byte range. The last part has no end."""

    start: int = 0
    stop: int | None = None


def cut_into_parts(path: Path, part_bytes: int) -> list[Part]:
    size = path.stat().st_size
    if size <= part_bytes // 4 or is_gzipped(path):
        return [Part()]
    # Parts shrink towards the end, so that the workers finish together.
    starts = [0]
    while (left := size - starts[-1]) > part_bytes // 8:
        starts.append(starts[-1] + min(part_bytes, max(left // 3, part_bytes // 16, 1)))
    return [Part(*ends) for ends in zip(starts, [*starts[1:], None], strict=True)]


def read_header(path: Path) -> Header:
    text = b""
    with opened(path) as file:
        while not (found := re.search(rb"<([\w.-]{1,32}:)?spectrumList\b[^<>]*>", text)):
            more = file.read(max(len(text), _STEP_BYTES // 4))
            if re.search(rb"[<:]chromatogramList\b|[/:]run>", text):
                raise MsError(*_NO_SPECTRA)
            if not more or len(text) > MAX_HEADER_BYTES:
                raise DamagedError("no list of spectra was found" if more else CUT_SHORT)
            text += more
    if found[0].endswith(b"/>"):
        raise MsError(*_NO_SPECTRA)
    prefix = found[1] or b""
    text = _plain(text[: found.end()], prefix)
    if re.search(rb"""<mzML\b[^<>]*\sversion\s*=\s*["'](0\.|1\.0)""", text):
        raise MsError("this mzML is older than version 1.1", "convert it again with msconvert")
    first, last = (
        text.find(b"<referenceableParamGroup"),
        text.rfind(b"</referenceableParamGroupList"),
    )
    return Header(text, found.end(), prefix, text[first:last] if 0 <= first < last else b"")


def chunks(path: Path, header: Header, part: Part) -> Iterator[Markup]:
    """Yield the part's spectra, behind the parameter groups. Each chunk overwrites the last."""
    closing = b"</" + header.prefix + b"spectrum>"
    list_end = b"</" + header.prefix + b"spectrumList"
    with opened(path) as file:
        start, stop = header.size, sys.maxsize
        if isinstance(file, io.BufferedReader):
            # One past the size, so that the last part meets the end of the file.
            stop = path.stat().st_size + 1
            if part.start:
                start = _next_spectrum(file, header, part.start, part.stop or stop)
                if start < 0:
                    return
            if part.stop and (following := _next_spectrum(file, header, part.stop, stop)) >= 0:
                stop = following
        file.seek(start)
        text, base = bytearray(header.groups), len(header.groups)
        held = base
        while start < stop:
            room = max(CHUNK_BYTES, held - base)
            room = stop - start if stop - start < 1.25 * room else room
            if len(text) < held + room + PADDING:
                grown = bytearray(held + room + PADDING + min(room, _STEP_BYTES))
                grown[:held], text = text[:held], grown
            count = file.readinto(memoryview(text)[held : held + room])
            # A download that was left unfinished has whole blocks of zeros.
            if 0 in text[held : held + count : 509]:
                raise DamagedError("part of the file is zeros")
            start, held = start + count, held + count
            whole = text.rfind(closing, base, held)
            whole = base if whole < 0 else whole + len(closing)
            ended = text.find(list_end, whole, held)
            if ended >= 0 or start == stop:
                whole = ended if ended >= 0 else held
            if whole > base:
                yield _markup(text, whole, header.prefix)
            if ended >= 0:
                _check_end(file, bytes(text[ended:held]), header)
                return
            if not count:
                raise DamagedError(CUT_SHORT)
            text[base : base + held - whole] = text[whole:held]
            held -= whole - base
            if held > MAX_ELEMENT_BYTES:
                raise DamagedError(
                    f"one spectrum is over the limit of {MAX_ELEMENT_BYTES >> 20} MB"
                )


def _next_spectrum(file: io.BufferedReader, header: Header, start: int, stop: int) -> int:
    """Return where the first spectrum in a byte range starts, or -1."""
    search = re.compile(b"<" + re.escape(header.prefix) + rb"spectrum\s").search
    for at in range(max(start, header.size), stop, _STEP_BYTES):
        file.seek(at)
        if found := search(file.read(_STEP_BYTES + PADDING)):
            return at + found.start() if at + found.start() < stop else -1
    return -1


def _plain(text: bytes, prefix: bytes) -> bytes:
    text = _COMMENT.sub(b"", text)
    return text.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else text


def _markup(text: bytearray, size: int, prefix: bytes) -> Markup:
    markup = Markup(text, size)
    if not prefix and not markup.has_comments():
        return markup
    if text.rfind(b"<!--", 0, size) > text.rfind(b"-->", 0, size):
        raise MsError("spectra are commented out of the XML", "delete them instead")
    plain = _plain(bytes(text[:size]), prefix)
    return Markup(bytearray(plain + bytes(PADDING)), len(plain))


def _check_end(file: io.BufferedReader, tail: bytes, header: Header) -> None:
    """Require the document's closing tag, so that a cut anywhere is noticed."""
    if isinstance(file, io.BufferedReader):
        here = file.tell()
        file.seek(max(here, file.seek(0, io.SEEK_END) - _STEP_BYTES))
    while more := file.read(CHUNK_BYTES):
        tail = tail[-_STEP_BYTES:] + more
    root = b"indexedmzML" if re.search(rb"[<:]indexedmzML\b", header.text) else b"mzML"
    if not re.search(rb"[/:]" + root + rb"\s*>", tail[-_STEP_BYTES:]):
        raise DamagedError(CUT_SHORT)
