"""Cuts an mzML or mzXML document into runs of whole spectra. The index is never trusted."""

import io
import re
import sys
from collections.abc import Iterator

from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.readers.expansion import check_expansion
from mstools.readers.markup import PADDING, Markup
from mstools.readers.ranges import Part
from mstools.readers.streams import CUT_SHORT

CHUNK_BYTES = 1 << 23
MAX_ELEMENT_BYTES = 1 << 28
MAX_HEADER_BYTES = 1 << 25
_STEP_BYTES = 1 << 16
_COMMENT = re.compile(rb"<!--[^-]*+(?:-(?!->)[^-]*+)*+(?:-->)?")
_TOO_LONG = f"one spectrum is over the limit of {MAX_ELEMENT_BYTES >> 20} MB"
_NO_SPECTRA = "it holds no spectra", "export spectra, not only chromatograms"


@record
class Grammar:
    """The names that give a document its shape."""

    spectrum: bytes
    container: bytes  # the element that the spectra lie in
    roots: tuple[bytes, ...]  # outermost first
    too_late: tuple[bytes, ...]  # tags that no spectrum can follow


MZML = Grammar(
    b"spectrum", b"spectrumList", (b"indexedmzML", b"mzML"), (b"/run", b"chromatogramList")
)


@record
class Header:
    grammar: Grammar
    text: bytes  # all before the first spectrum, without comments or namespace prefix
    size: int  # of that stretch in the file
    prefix: bytes
    groups: bytes  # the parameter groups that spectra refer to


def read_header(file: io.BufferedReader, grammar: Grammar = MZML) -> Header:
    text = visible = b""
    while not (found := _first_tag(visible, grammar.spectrum)):
        if any(_first_tag(visible, name) for name in grammar.too_late):
            raise MsError(*_NO_SPECTRA)
        if len(text) >= MAX_HEADER_BYTES:
            raise DamagedError(f"its header is over the limit of {MAX_HEADER_BYTES >> 20} MB")
        if not (more := file.read(max(len(text), _STEP_BYTES // 4))):
            raise DamagedError(CUT_SHORT)
        text += more
        visible = _COMMENT.sub(lambda comment: b" " * len(comment[0]), text)
    size, prefix = found
    text = _plain(visible[:size], prefix)
    if b"<!ENTITY" in text:
        raise MsError("it defines XML entities, which are never expanded", "convert it again")
    if re.search(rb"""<mzML\b[^<>]*\sversion\s*=\s*["'](0\.|1\.0)""", text):
        raise MsError("this mzML is older than version 1.1", "convert it again with msconvert")
    first, last = (
        text.find(b"<referenceableParamGroup"),
        text.rfind(b"</referenceableParamGroupList"),
    )
    return Header(grammar, text, size, prefix, text[first:last] if 0 <= first < last else b"")


def _first_tag(text: bytes, name: bytes) -> tuple[int, bytes] | None:
    """Return where the first tag of this name starts, and its namespace prefix."""
    slash, bare = name[: name.startswith(b"/")], name.lstrip(b"/")
    opening = re.compile(b"<" + slash + rb"([\w.-]{1,32}:)?\Z").search
    for found in re.finditer(rb"%b(?<=[<:/]%b)[\s/>]" % (bare, bare), text):
        if tag := opening(text, found.start() - 35, found.start()):
            return tag.start(), tag[1] or b""
    return None


def chunks(file: io.BufferedReader, header: Header, part: Part) -> Iterator[Markup]:
    """Yield the part's spectra, behind the parameter groups. Each chunk overwrites the last."""
    closing = b"</" + header.prefix + header.grammar.spectrum + b">"
    list_end = b"</" + header.prefix + header.grammar.container
    start, stop = header.size, sys.maxsize
    if plain := isinstance(file, io.BufferedReader):
        # One past the size, so that the last part meets the end of the file.
        stop = file.seek(0, io.SEEK_END) + 1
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
        room = stop - start if stop - start < 1.25 * CHUNK_BYTES else CHUNK_BYTES
        if len(text) < held + room + PADDING:
            if plain and held > CHUNK_BYTES and stop - start > MAX_ELEMENT_BYTES:
                # Looking ahead is cheaper than holding all that the limit allows.
                if _find(file, closing, start, start + MAX_ELEMENT_BYTES) < 0:
                    raise DamagedError(_TOO_LONG)
                file.seek(start)
            spare = min(max(room // 128, 3 * (held - base)), MAX_ELEMENT_BYTES - held)
            grown = bytearray(held + room + PADDING + spare)
            grown[:held], text = memoryview(text)[:held], grown
        count = file.readinto(memoryview(text)[held : held + room])
        check_expansion(file)
        # A download that was left unfinished has whole blocks of zeros.
        if 0 in text[held : held + count : 509]:
            raise DamagedError("part of the file is zeros")
        # What was searched before holds neither tag, and base64 is passed over at once.
        fresh = text.find(b"<", max(base, held - PADDING), held + count)
        start, held = start + count, held + count
        fresh = held if fresh < 0 else fresh
        whole = text.rfind(closing, fresh, held)
        whole = base if whole < 0 else whole + len(closing)
        ended = text.find(list_end, max(whole, fresh), held)
        if ended >= 0 or start == stop:
            whole = ended if ended >= 0 else held
        if whole > base:
            yield _markup(text, whole, header.prefix)
        if ended >= 0:
            _check_end(file, bytes(text[ended:held]), header)
            return
        if not count:
            raise DamagedError(CUT_SHORT)
        if whole > base:
            text[base : base + held - whole] = text[whole:held]
        held -= whole - base
        if held >= MAX_ELEMENT_BYTES:
            raise DamagedError(_TOO_LONG)


def _next_spectrum(file: io.BufferedReader, header: Header, start: int, stop: int) -> int:
    """Return where the first spectrum in a byte range starts, or -1."""
    opening = b"<" + header.prefix + header.grammar.spectrum
    return _find(file, opening, max(start, header.size), stop, rb"\s")


def _find(file: io.BufferedReader, tag: bytes, start: int, stop: int, then: bytes = b"") -> int:
    search = re.compile(re.escape(tag) + then).search
    for at in range(start, stop, _STEP_BYTES):
        file.seek(at)
        text = file.read(_STEP_BYTES + PADDING)
        if b"<" in text and (found := search(text)):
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
        check_expansion(file)
        tail = tail[-_STEP_BYTES:] + more[-_STEP_BYTES:]
    roots = header.grammar.roots
    root = next((name for name in roots if _first_tag(header.text, name)), roots[-1])
    if not re.search(rb"[/:]" + root + rb"\s*>", tail[-_STEP_BYTES:]):
        raise DamagedError(CUT_SHORT)
