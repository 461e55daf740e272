"""mzXML 1 to 3.2, plain or gzipped. Scans that are not wanted are never decoded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import NOT_MS, Mode, Scans, Spectra, Wanted
from mstools.core.table import Table
from mstools.readers import codecs, psi, psi_chunks
from mstools.readers.markup import MISSING, Markup, number
from mstools.readers.psi_terms import at_level
from mstools.readers.ranges import Part, cut_file
from mstools.readers.streams import opened

MZXML = psi_chunks.Grammar(b"scan", b"msRun", (b"mzXML", b"msRun"), (b"/msRun",))
_TRUE, _FALSE = (b"1", b"true"), (b"0", b"false")
_CENTROIDED = re.compile(rb"""<dataProcessing\s[^<>]*?centroided\s*=\s*["'](\w*)""")
_DURATION = re.compile(
    rb"(-?)P(?:0+Y)?(?:0+M)?(?:%bD)?(?:T(?:%bH)?(?:%bM)?(?:%bS)?)?" % ((rb"(-?\d*\.?\d+)",) * 4)
)
_ATTRIBUTE = re.compile(rb"""\s(\w+)\s*=\s*["']([^"']*)""")
_LENGTH = re.compile(rb"""compressedLen\s*=\s*["']\d*["']""")
_MAX_TAG_BYTES = 1 << 12
_BYTE_ORDERS = {b"network": ">", b"big": ">", b"little": "<"}
_FLOATS = {b"32": "f4", b"64": "f8"}
_COMPRESSIONS = {b"none": False, b"zlib": True}
# What each kind of <peaks> holds, in turn.
_CONTENTS = {
    b"m/z-int": ("mz", "intensity"),
    b"int-m/z": ("intensity", "mz"),
    b"m/z": ("mz",),
    b"intensity": ("intensity",),
    **dict.fromkeys([b"S/N", b"charge", b"TOF"], ()),
}


def parts(path: Path) -> list[Part]:
    return cut_file(path)


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as file:
        header = psi_chunks.read_header(file, MZXML)
        stated = _CENTROIDED.findall(header.text)
        centroided = next((flag for flag in _TRUE + _FALSE if flag in stated), b"")
        for markup in psi_chunks.chunks(file, header, part):
            yield from _spectra(markup, wanted, centroided)


def _spectra(markup: Markup, wanted: Wanted, centroided: bytes) -> Iterator[Spectra]:
    tags, peaks = markup.named(b"scan"), markup.named(b"peaks")
    bounds = _peaks_of_scans(tags, peaks, markup.named(b"/scan"))
    scans = _scans(markup, tags, wanted.ms_level)
    chosen = wanted.among(scans)
    counts = markup.numbers(tags[chosen], b"peaksCount")
    counts = psi.checked_counts(np.where(np.isnan(counts), 0, counts))
    filled = bounds[chosen + 1] > bounds[chosen]
    if counts[~filled].any():
        raise DamagedError("a scan has a number of peaks but no <peaks> element")
    counts, decoded = counts[filled], chosen[filled]
    starts, stops = markup.starts[peaks].tolist(), markup.starts[peaks + 1].tolist()

    def arrays(at: slice) -> Iterator[tuple[Array, Array, int]]:
        firsts, lasts = bounds[decoded[at]].tolist(), bounds[decoded[at] + 1].tolist()
        for first, last, count in zip(firsts, lasts, counts[at].tolist(), strict=True):
            yield *_arrays(markup.text, starts[first:last], stops[first:last], count), count

    mode = _mode(markup.values(tags[chosen], b"centroided", 8), centroided)
    return psi.in_batches(
        scans, chosen, filled, counts, lambda at, filled: codecs.joined(arrays(at), filled), mode
    )


def _peaks_of_scans(scans: Array, peaks: Array, closing: Array) -> Array:
    """Return where each scan's <peaks> start among all, then where the last one's end.

    A scan's own peaks precede the scans nested in it, so no scan closes between it and them.
    """
    bounds = np.append(np.searchsorted(peaks, scans), len(peaks))
    if bounds[0] or not np.array_equal(
        np.searchsorted(closing, peaks), np.searchsorted(closing, scans).repeat(np.diff(bounds))
    ):
        raise DamagedError("a <peaks> element does not follow the start of its scan")
    return bounds


def _scans(markup: Markup, tags: Array, level: int | None) -> Scans:
    levels = markup.numbers(tags, b"msLevel")
    if (unread := np.isnan(levels)).any():
        if any(markup.values(tags[unread], b"msLevel")):
            raise DamagedError("a scan's MS level is not a number")
        # msconvert leaves the level of a UV spectrum empty.
        levels[unread] = markup.locate(tags[unread], b"msLevel") == MISSING
    levels = np.where(levels >= 1, np.minimum(levels, 99), NOT_MS).astype(np.int8)
    signs = markup.values(tags, b"polarity", 8)
    polarities = (signs == b"+").astype(np.int8) - (signs == b"-")
    times = markup.values(tags, b"retentionTime", 48).tolist()
    columns: Table = {"rt": np.array([*map(_seconds, times)])} if any(times) else {}
    if level and level > 1:
        columns["precursor"] = _precursors(markup, tags)
    tags = at_level(tags, levels, level)
    filters = markup.texts(tags, b"filterLine")
    if not filters.names:
        # Only this tells a Waters lock-spray scan, "calibration", from the others.
        filters = markup.texts(tags, b"scanType")
    return Scans(levels, polarities, columns, filters if filters.names else None)


def _precursors(markup: Markup, scans: Array) -> Array:
    tags, precursors = markup.named(b"precursorMz")[::-1], np.full(len(scans) + 1, np.nan)
    # Backwards, so that a scan with several keeps its first.
    precursors[np.searchsorted(scans, tags)] = [number(bytes(at)) for at in markup.contents(tags)]
    return precursors[1:]


def _seconds(text: bytes) -> float:
    """Convert xs:duration. Other text has no known unit, and gives NaN."""
    if text[:2] == b"PT" and text[-1:] == b"S":
        try:
            return float(text[2:-1])
        except ValueError:
            pass
    found = _DURATION.fullmatch(text.strip())
    if not found or not any(fields := found.groups(b"")[1:]):
        return np.nan
    units = zip(fields, (86400, 3600, 60, 1), strict=True)
    return sum(float(field or 0) * unit for field, unit in units) * (-1 if found[1] else 1)


def _mode(own: Array, inherited: bytes) -> Mode:
    flags = {flag or inherited for flag in set(own.tolist())}
    if flags.issubset(_TRUE):
        return "centroid"
    return "profile" if flags.issubset(_FALSE) else "unknown"


def _arrays(
    text: bytearray, starts: list[int], stops: list[int], count: int
) -> tuple[Array, Array]:
    """Decode the <peaks> elements of one scan."""
    found: dict[str, Array] = {}
    for start, stop in zip(starts, stops, strict=True):
        if not (end := text.find(b">", start, min(stop, start + _MAX_TAG_BYTES)) + 1):
            raise DamagedError("a <peaks> tag does not end")
        codec, held = _packing(_LENGTH.sub(b"", text[start:end]))
        if not held:
            continue
        values = codec.decode(codecs.unbase64(memoryview(text)[end:stop]), count * len(held))
        for place, name in enumerate(held):
            if name in found:
                raise DamagedError("a scan has two lists of peaks")
            found[name] = values[place :: len(held)]
    if len(found) < 2:
        raise DamagedError("a scan lacks its m/z values or its intensities")
    return found["mz"], found["intensity"]


@lru_cache(64)
def _packing(tag: bytes) -> tuple[codecs.Codec, tuple[str, ...]]:
    stated = {name: value for name, value in _ATTRIBUTE.findall(tag) if value}
    content = stated.get(b"contentType", stated.get(b"pairOrder", b"m/z-int"))
    try:
        order = _BYTE_ORDERS[stated.get(b"byteOrder", b"network")]
        dtype = order + _FLOATS[stated.get(b"precision", b"32")]
        deflated = _COMPRESSIONS[stated.get(b"compressionType", b"none")]
        return codecs.Codec(dtype, deflated), _CONTENTS[content]
    except KeyError as error:
        name = repr(error.args[0][:40].decode(errors="replace"))
        raise MsError(f"its peaks are stored as {name}", "convert it again to mzML") from None
