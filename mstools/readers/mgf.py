"""Mascot generic format: peak lists between BEGIN IONS and END IONS, of no stated MS level."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.errors import DamagedError
from mstools.core.spectra import Points, Scans, Spectra, Wanted
from mstools.core.table import Table, Text
from mstools.readers.decimals import UNTIDY, short_lines
from mstools.readers.expansion import check_expansion
from mstools.readers.ranges import Part, cut_file, parts_from
from mstools.readers.streams import CUT_SHORT, opened

BLOCK_BYTES = 1 << 20
MAX_SPECTRUM_BYTES = 1 << 24
# Each line is taken with the line break before it.
_BEGIN, _END = b"\nBEGIN IONS", b"\nEND IONS"
_SPACE_OR_COMMENTS = re.compile(rb"\n(?:\s++|[#;!/][^\n]*+|\xef\xbb\xbf)++")
_NO_PEAK = re.compile(rb"\n(?![\d.+-])([^\n]*)")
_PEAK = re.compile(rb"\n[\d.]")
_LAST_LINE = re.compile(_END + rb"\s*\n(?=BEGIN IONS)")
_SEARCHED_BYTES = 1 << 18
_NUMBER = re.compile(rb"-?\d*\.?\d+(?:[eE][-+]?\d+)?")
_SECONDS = {b"RTINSECONDS": 1, b"RTINMINUTES": 60}
_LEFT_OUT = "peaks outside BEGIN IONS and END IONS are left out"

Fields = dict[bytes, bytes]


def parts(path: Path) -> list[Part]:
    """Cut where a spectrum ends, so that each part reads like a whole file."""
    cuts = {0}
    with open(path, "rb") as file:
        for part in cut_file(path, 1 / 4)[1:]:
            file.seek(part.start)
            if found := _LAST_LINE.search(file.read(_SEARCHED_BYTES)):
                cuts.add(part.start + found.end())
    return parts_from(sorted(cuts))


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    defaults: Fields | None = None
    for text in _runs_of_spectra(path, part):
        before, *spectra = text.split(_BEGIN)
        if defaults is None:
            start = next(_runs_of_spectra(path, Part())) if part.start else before
            defaults = _split(start.partition(_BEGIN)[0])[0]
        described, peaks, between = [], [], [before]
        for spectrum in spectra:
            body, ended, after = spectrum.lstrip(b" \t").partition(_END)
            fields, lines, strays = _split(body)
            if not ended:
                raise DamagedError("a spectrum has no END IONS")
            if strays or body[:1].strip():
                raise _no_peak(strays[0] if strays else _BEGIN[1:] + body)
            described.append(fields)
            peaks.append(lines)
            between.append(after)
        if _END in (outside := b"".join(between)):
            raise DamagedError("a spectrum has no BEGIN IONS")
        warnings = (_LEFT_OUT,) if _PEAK.search(outside) else ()
        scans = _scans(described, defaults)
        chosen = wanted.among(scans)
        points = _points([peaks[number] for number in chosen.tolist()])
        yield Spectra(scans, chosen, points, "centroid", warnings=warnings)


def _runs_of_spectra(path: Path, part: Part) -> Iterator[bytes]:
    """Yield whole spectra, without comments, empty lines or indentation."""
    held, size = b"", 0
    with opened(path) as file:
        file.seek(part.start)
        stop = part.stop or sys.maxsize
        while block := file.read(min(BLOCK_BYTES, stop - file.tell())):
            block += (rest := file.readline(min(MAX_SPECTRUM_BYTES, stop - file.tell())))
            check_expansion(file)
            if b"\0" in block:
                raise DamagedError("part of the file is zeros")
            lines = b"\n" + block
            if b"\r" in lines:
                lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            held += _SPACE_OR_COMMENTS.sub(b"\n", lines).rstrip()
            whole, ended, held = held.rpartition(_END)
            size = len(held) if ended else size + len(block)
            if max(size, len(rest)) >= MAX_SPECTRUM_BYTES:
                limit = MAX_SPECTRUM_BYTES >> 20
                raise DamagedError(f"one spectrum or line is over the limit of {limit} MB")
            if ended:
                yield whole + ended
    last = held[held.rfind(b"\n") :]
    if _BEGIN in held or (last and _BEGIN.startswith(last)):
        raise DamagedError(CUT_SHORT)
    if _PEAK.search(held):
        raise DamagedError("a spectrum has no BEGIN IONS")


def _split(text: bytes) -> tuple[Fields, bytes, list[bytes]]:
    """Return the KEY=VALUE fields, the lines of peaks, and any other lines."""
    pieces = _NO_PEAK.split(text)
    lines = [line.partition(b"=") for line in pieces[1::2]]
    fields = {key.strip().upper(): value.strip() for key, equals, value in lines if equals}
    return fields, b"".join(pieces[::2]), [key for key, equals, _ in lines if not equals]


def _scans(described: list[Fields], defaults: Fields) -> Scans:
    signs = np.array([_polarity(fields, defaults) for fields in described], np.int8)
    times = np.array([_time(fields) for fields in described])
    columns: Table = {} if np.isnan(times).all() else {"rt": times}
    # Exports for SIRIUS hold survey scans too, which are a kind of their own.
    levels = (fields.get(b"MSLEVEL", b"").decode(errors="replace") for fields in described)
    filters = Text.of(level and f"MSLEVEL={level}" for level in levels)
    return Scans(np.zeros_like(signs), signs, columns, filters if filters.names else None)


def _polarity(fields: Fields, defaults: Fields) -> int:
    """A stated mode wins, because many writers put a plus sign on every charge."""
    mode = fields.get(b"IONMODE", defaults.get(b"IONMODE", b"")).lower()
    if sign := mode.startswith(b"pos") - mode.startswith(b"neg"):
        return sign
    charge = fields.get(b"CHARGE", defaults.get(b"CHARGE", b""))
    return (b"+" in charge) - (b"-" in charge) if charge.strip(b"+-0") else 0


def _time(fields: Fields) -> float:
    """Of a range or a list of times, return the first."""
    for key, seconds in _SECONDS.items():
        if found := _NUMBER.match(fields.get(key, b"")[:64]):
            return float(found[0]) * seconds
    return np.nan


def _points(peaks: list[bytes]) -> Points:
    offsets = offsets_of(np.array([lines.count(b"\n") for lines in peaks], np.int64))
    try:
        mz, intensity = _pairs(b"".join(peaks)) if offsets[-1] else np.zeros((2, 0))
    except ValueError:
        raise _no_peak(_first_unreadable(b"".join(peaks).split(b"\n")[1:])) from None
    return Points(mz, intensity, offsets)


def _pairs(lines: bytes) -> Array:
    with suppress(*UNTIDY):
        separator = "\t" if b"\t" in lines[:80] else " "
        return short_lines(lines.lstrip(), separator, 2).T.copy()
    table = np.loadtxt(io.BytesIO(lines), comments="#", usecols=(0, 1), ndmin=2, encoding="latin-1")
    return np.ascontiguousarray(table.T)


def _first_unreadable(lines: list[bytes]) -> bytes:
    while (half := len(lines) // 2) > 0:
        try:
            _pairs(b"\n".join(lines[:half]))
            lines = lines[half:]
        except ValueError:
            lines = lines[:half]
    return lines[0]


def _no_peak(line: bytes) -> DamagedError:
    text = repr(line[:40].decode(errors="replace"))
    return DamagedError(f"the line {text} is not an m/z and an intensity", "correct or remove it")
