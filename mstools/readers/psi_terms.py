"""The controlled terms that describe scans and arrays in mzML and imzML."""

import re
from collections.abc import Container, Iterable

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.core.spectra import NOT_MS, Mode, Scans
from mstools.core.table import Table, Text
from mstools.readers.codecs import Codec
from mstools.readers.markup import MISSING, Markup, first_within

Elements = tuple[Array, Array]

MS_LEVEL, MSN_SPECTRUM, SCAN_TIME = b"MS:1000511", b"MS:1000580", b"MS:1000016"
POSITIVE, NEGATIVE = b"MS:1000130", b"MS:1000129"
FILTER_STRING = b"MS:1000512"
WINDOW_TARGET, SELECTED_ION = b"MS:1000827", b"MS:1000744"
CENTROID, PROFILE = b"MS:1000127", b"MS:1000128"
MZ_ARRAY, INTENSITY_ARRAY = b"MS:1000514", b"MS:1000515"
PIXEL = {"x": b"IMS:1000050", "y": b"IMS:1000051"}
# Wavelength array; electromagnetic radiation, emission, absorption and PDA spectrum.
LIGHT = (b"MS:1000617", b"MS:1000804", b"MS:1000805", b"MS:1000806", b"MS:1000620")
SECONDS = {
    **dict.fromkeys([b"UO:0000010", b"MS:1000039", b"second"], 1.0),
    **dict.fromkeys([b"UO:0000031", b"MS:1000038", b"minute"], 60.0),
    **dict.fromkeys([b"UO:0000028", b"millisecond"], 0.001),
    **dict.fromkeys([b"UO:0000032", b"hour"], 3600.0),
}
TYPES = {
    b"MS:1000521": "<f4",
    b"MS:1000523": "<f8",
    b"MS:1000520": "<f2",
    b"MS:1000519": "<i4",
    b"MS:1000522": "<i8",
    b"IMS:1000141": "<i4",
    b"IMS:1000142": "<i8",
    b"IMS:1100000": "<i1",
    b"IMS:1100001": "<i2",
}
# Whether the bytes are deflated, and the numpress codec under that.
COMPRESSIONS = {
    b"MS:1000576": (False, ""),
    b"MS:1000574": (True, ""),
    b"MS:1002312": (False, "linear"),
    b"MS:1002313": (False, "pic"),
    b"MS:1002314": (False, "slof"),
    b"MS:1002746": (True, "linear"),
    b"MS:1002747": (True, "pic"),
    b"MS:1002748": (True, "slof"),
}
_CODEC_NAME = re.compile(
    rb"compress|zstd|shuffle|encod(ing|ed) ?(and|with|$)|numpress|truncat", re.I
)
_FUNCTION = re.compile(r"function=\d+")
_ID_BYTES = 128


def _key(accession: bytes) -> int:
    """Return bytes 2 to 10 of "MS:1000511", or 3 to 11 of an IMS term marked as such."""
    digits = accession[-7:]
    return int.from_bytes((b"I" if accession.startswith(b"I") else b":") + digits, "little")


def _distinct(keys: Array) -> set[int]:
    ordered = np.sort(keys)
    return {*ordered[:1].tolist(), *ordered[1:][ordered[1:] != ordered[:-1]].tolist()}


class Terms:
    """The cvParams of a chunk. One in a parameter group counts wherever the group is cited."""

    def __init__(self, markup: Markup) -> None:
        self.markup = markup
        self._tags = markup.named(b"cvParam")
        at = markup.locate(self._tags, b"accession")
        imaging = markup.words(at) & np.uint64(0xFF) == ord("I")
        keys = markup.words(at + 2 + imaging)
        self._keys = np.where(imaging, keys & ~np.uint64(0xFF) | np.uint64(ord("I")), keys)
        self._present = _distinct(self._keys)
        self._citations = self._cited_groups()

    def _cited_groups(self) -> list[tuple[int, int, Array]]:
        """Return each group's first and last tag, and the tags that cite it."""
        markup = self.markup
        citing = markup.named(b"referenceableParamGroupRef")
        if not len(citing):
            return []
        cited = markup.values(citing, b"ref", _ID_BYTES)
        opening, closing = markup.elements(b"referenceableParamGroup")
        groups, known = [], np.zeros(len(citing), bool)
        for first, last, name in zip(
            opening, closing, markup.values(opening, b"id", _ID_BYTES), strict=True
        ):
            known |= (citations := cited == name)
            groups.append((first, last, citing[citations]))
        if not known.all():
            name = cited[known.argmin()].decode(errors="replace")
            raise DamagedError(f"it cites the parameter group {name!r} but does not define it")
        return groups

    def find(self, accession: bytes, elements: Elements) -> Array:
        """Return the tag that states the term for each element, or MISSING."""
        found = np.full(len(elements[0]), MISSING)
        if _key(accession) not in self._present:
            return found
        tags = self._tags[self._keys == _key(accession)]
        for first, last, citing in self._citations:
            at = np.searchsorted(tags, first)
            if at < len(tags) and tags[at] < last:
                found[first_within(citing, elements) != MISSING] = tags[at]
        own = first_within(tags, elements)
        return np.where(own != MISSING, tags[own], found)

    def has(self, accession: bytes, elements: Elements) -> Array:
        present: Array = self.find(accession, elements) != MISSING
        return present

    def numbers(self, accession: bytes, elements: Elements) -> Array:
        return self.markup.numbers(self.find(accession, elements))

    def which(self, accessions: Iterable[bytes], elements: Elements) -> Array:
        """Return a number per element whose bits say which of the terms it holds."""
        bits = np.zeros(len(elements[0]), np.int64)
        for bit, accession in enumerate(accessions):
            if _key(accession) in self._present:
                bits[self.has(accession, elements)] |= 1 << bit
        return bits

    def unknown_codecs(self) -> Iterable[tuple[bytes, str]]:
        """Yield the accession and name of each way of packing arrays that is not read."""
        known = {_key(accession) for accession in COMPRESSIONS}
        # Every such term of the vocabulary came after numpress, or is an imaging term.
        for key in self._present - known:
            text = key.to_bytes(8, "little")
            if text[1:] > b"1002748" or text.startswith(b"I1005"):
                tag = self._tags[[np.argmax(self._keys == key)]]
                name = self.markup.values(tag, b"name", _ID_BYTES)[0]
                if _CODEC_NAME.search(name):
                    yield self.markup.values(tag, b"accession")[0], name.decode(errors="replace")


def scans_of(terms: Terms, spectra: Elements, level: int | None) -> Scans:
    stated = terms.find(MS_LEVEL, spectra)
    levels = terms.markup.numbers(stated)
    if (unread := np.isnan(levels)).any() and any(terms.markup.values(stated[unread], b"value")):
        raise DamagedError("a spectrum's MS level is not a number")
    # imzML writers state level 0, and some mzML writers no level at all.
    levels = np.where(levels >= 1, np.minimum(levels, 99), 1 + terms.has(MSN_SPECTRUM, spectra))
    levels[terms.which(LIGHT, spectra) > 0] = NOT_MS
    polarities = terms.has(POSITIVE, spectra).astype(np.int8) - terms.has(NEGATIVE, spectra)
    columns: Table = {}
    times = terms.find(SCAN_TIME, spectra)
    if (times != MISSING).any():
        columns["rt"] = _seconds(terms.markup, times)
    if level and level > 1:
        tags = terms.find(WINDOW_TARGET, spectra)
        tags = np.where(tags == MISSING, terms.find(SELECTED_ION, spectra), tags)
        columns["precursor"] = terms.markup.numbers(tags)
    return Scans(
        levels.astype(np.int8), polarities, columns, _filters(terms, spectra, levels, level)
    )


def at_level(tags: Array, levels: Array, level: int | None) -> Array:
    """Drop the tags of other levels' scans, whose many filter strings nobody will look at."""
    return tags if level is None else np.where(levels == level, tags, MISSING)


def _filters(terms: Terms, spectra: Elements, levels: Array, level: int | None) -> Text | None:
    markup, opening = terms.markup, spectra[0]
    # Waters lock-spray scans pass for MS1; only the function in their id tells them apart.
    if len(opening) and b"function=" in markup.between(opening[0], opening[0] + 1):
        matches = map(
            _FUNCTION.search, markup.texts(at_level(opening, levels, level), b"id").tolist()
        )
        return Text.of(match[0] if match else "" for match in matches)
    tags = terms.find(FILTER_STRING, spectra)
    if tags.max(initial=MISSING) == MISSING:
        return None
    if not np.ptp(tags):  # an image states it once, in a parameter group
        return markup.texts(tags[:1], b"value")[np.zeros(len(tags), np.intp)]
    return markup.texts(at_level(tags, levels, level), b"value")


def _seconds(markup: Markup, tags: Array) -> Array:
    times = markup.numbers(tags)
    units = markup.values(tags, b"unitAccession", 16)
    unnamed = units == b""
    units[unnamed] = markup.values(tags[unnamed], b"unitName", 16)
    timed = abs(times) > 0
    for unit in set(units[timed].tolist()):
        if unit and unit not in SECONDS:
            name = unit.decode(errors="replace")
            raise MsError(
                f"scan times are in the unknown unit {name!r}", "convert it with msconvert"
            )
        # With no unit the time is unknown; only --per window needs it.
        times[(units == unit) & timed] *= SECONDS.get(unit, np.nan)
    return times


def mode_of(terms: Terms, spectra: Elements) -> Mode:
    if terms.has(CENTROID, spectra).all():
        return "centroid"
    return "profile" if terms.has(PROFILE, spectra).all() else "unknown"


@record
class Arrays:
    """One kind of array, for each chosen spectrum that has arrays."""

    elements: Elements
    codecs: list[Codec]


def arrays_of(
    terms: Terms, spectra: Elements, own_codecs: Container[bytes]
) -> tuple[Array, Arrays, Arrays]:
    """Return which spectra have arrays, then their m/z arrays and their intensity arrays.

    `own_codecs` are the terms of compression that the caller deals with.
    """
    opening, closing = terms.markup.elements(b"binaryDataArray")
    first, after = np.searchsorted(opening, spectra[0]), np.searchsorted(opening, spectra[1])
    filled = after > first
    spectra, first, after = (spectra[0][filled], spectra[1][filled]), first[filled], after[filled]
    found = []
    for accession in (MZ_ARRAY, INTENSITY_ARRAY):
        arrays = np.flatnonzero(terms.has(accession, (opening, closing)))
        found.append(np.append(arrays, MISSING)[first_within(opening[arrays], spectra)])
    mz, intensity = found
    # MZmine 2 names neither array.
    unnamed = (mz == MISSING) & (intensity == MISSING) & (after - first == 2)
    mz[unnamed], intensity[unnamed] = first[unnamed], first[unnamed] + 1
    if (mz == MISSING).any() or (intensity == MISSING).any():
        raise DamagedError("a mass spectrum lacks its m/z array or its intensity array")
    pairs = [(opening[arrays], closing[arrays]) for arrays in found]
    return (
        filled,
        Arrays(pairs[0], _codecs(terms, pairs[0], own_codecs)),
        Arrays(pairs[1], _codecs(terms, pairs[1], own_codecs)),
    )


def _codecs(terms: Terms, arrays: Elements, own_codecs: Container[bytes]) -> list[Codec]:
    for accession, name in terms.unknown_codecs():
        if accession not in own_codecs and terms.has(accession, arrays).any():
            raise MsError(f"its arrays use {name!r}", "convert it again with zlib compression")
    accessions = [*TYPES, *COMPRESSIONS]
    combinations = terms.which(accessions, arrays).tolist()
    codecs = {}
    for bits in set(combinations):
        held = [accession for bit, accession in enumerate(accessions) if bits >> bit & 1]
        types = {TYPES[accession] for accession in held if accession in TYPES}
        packings = [COMPRESSIONS[accession] for accession in held if accession in COMPRESSIONS]
        numpress = max((name for _, name in packings), default="")
        if len(types) != 1 and not numpress:
            raise DamagedError("an array does not state one number type")
        deflated = any(deflated for deflated, _ in packings)
        codecs[bits] = Codec("<f8" if numpress else types.pop(), deflated, numpress)
    return [codecs[bits] for bits in combinations]
