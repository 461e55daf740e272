"""imzML, continuous or processed. Each pixel's own offsets are followed, whatever the mode says."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.core.spectra import Points, Spectra, Wanted, check_points, widened
from mstools.readers import psi_chunks
from mstools.readers.codecs import Codec
from mstools.readers.psi import Chunk
from mstools.readers.psi_terms import PIXEL, Arrays
from mstools.readers.ranges import Part, cut_file
from mstools.readers.streams import opened

OFFSET, LENGTH, ENCODED_LENGTH = b"IMS:1000102", b"IMS:1000103", b"IMS:1000104"
_DEPTH = b"IMS:1000052"
_UUID_TERM = re.compile(rb"<cvParam\b[^<>]*IMS:1000080[^<>]*>")
_UUID_BYTES = 16
_SLACK_BYTES = 64  # for the header of a compressed array


def binary_file(path: Path) -> Path:
    stem = Path(path.name.removesuffix(".gz")).stem
    for suffix in (".ibd", ".IBD"):
        if (candidate := path.with_name(stem + suffix)).exists():
            return candidate
    raise MsError(f"{stem}.ibd is missing", "keep the .ibd file beside the .imzML file")


def parts(path: Path) -> list[Part]:
    xml, ibd = path.stat().st_size, binary_file(path).stat().st_size
    return cut_file(path, xml / (xml + ibd))


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as file:
        header = psi_chunks.read_header(file)
        with open(binary_file(path), "rb") as ibd:
            _check_identity(header.text, ibd.read(_UUID_BYTES))
            for markup in psi_chunks.chunks(file, header, part):
                yield from _spectra(Chunk(markup, wanted), ibd)


def _check_identity(header: bytes, identity: bytes) -> None:
    if len(identity) < _UUID_BYTES:
        raise DamagedError("its .ibd file is cut short")
    term = _UUID_TERM.search(header)
    value = term and re.search(rb"""\svalue\s*=\s*["']([^"']*)""", term[0])
    stated = re.sub(rb"[{}\s-]", b"", value[1]).lower() if value else b""
    # Windows writers store a GUID, whose first three fields are little-endian.
    guid = identity[3::-1] + identity[5:3:-1] + identity[7:5:-1] + identity[8:]
    if len(stated) == 32 and stated not in (identity.hex().encode(), guid.hex().encode()):
        raise MsError("its .ibd file belongs to another image", "put the matching .ibd beside it")


@record
class _External:
    """Where one kind of array lies in the .ibd file, for each pixel."""

    offsets: Array
    sizes: Array
    counts: Array
    codecs: list[Codec]

    def misstated(self) -> tuple[str, ...]:
        """Return a warning if `read` will overrule the stated type."""
        if not self.codecs or self.codecs[0] not in (Codec("<f4"), Codec("<f8")):
            return ()
        stated, other = (32, 64) if self.codecs[0].dtype == "<f4" else (64, 32)
        if self.counts.any() and (8 * self.sizes == other * self.counts).all():
            return (f"arrays marked {stated}-bit have the size of {other}-bit, and are read so",)
        return ()

    def read(self, ibd: io.BufferedReader, at: slice) -> Array:
        """Return the pixels' values end to end."""
        offsets, sizes, counts = self.offsets[at], self.sizes[at], self.counts[at]
        packed, codecs = _read_spans(ibd, offsets, sizes), self.codecs[at]
        if codecs.count(plain := Codec(codecs[0].dtype)) == len(codecs):
            # Some writers give one float type's accession with the other's name.
            for dtype in (plain.dtype, *(("<f4", "<f8") if "f" in plain.dtype else ())):
                if (sizes == counts * np.dtype(dtype).itemsize).all():
                    return np.frombuffer(b"".join(packed), dtype)
        arrays = []
        for codec, array, count in zip(codecs, packed, counts.tolist(), strict=True):
            arrays.append(codec.decode(array, count))
            if len(arrays[-1]) != count:
                raise DamagedError("a pixel's array does not have its stated length")
        return np.concatenate(arrays)


def _read_spans(ibd: io.BufferedReader, offsets: Array, sizes: Array) -> list[memoryview]:
    low, high = int(offsets.min()), int((offsets + sizes).max())
    if len(offsets) > 1 and high - low > 4 * sizes.sum():
        return [_read_spans(ibd, offsets[[n]], sizes[[n]])[0] for n in range(len(offsets))]
    ibd.seek(low)
    view = memoryview(ibd.read(high - low))
    if len(view) < high - low:
        raise DamagedError("its .ibd file is cut short")
    starts = offsets - low
    return [view[a:b] for a, b in zip(starts.tolist(), (starts + sizes).tolist(), strict=True)]


def _external(chunk: Chunk, arrays: Arrays, ibd_size: int) -> _External:
    offsets, counts, sizes = (
        chunk.terms.numbers(term, arrays.elements) for term in (OFFSET, LENGTH, ENCODED_LENGTH)
    )
    if np.isnan(sizes).any():
        implied = counts * [np.dtype(codec.dtype).itemsize for codec in arrays.codecs]
        sizes = np.where(np.isnan(sizes), implied, sizes)
    offsets[counts == 0], sizes[counts == 0] = 0, 0
    valid = (offsets >= 0) & (sizes >= 0) & (counts >= 0) & (offsets == np.floor(offsets))
    if not valid.all():
        pixel = chunk.chosen[chunk.filled][valid.argmin()]
        x, y = (chunk.scans.columns[name][pixel] for name in PIXEL)
        raise DamagedError(f"pixel x={x}, y={y} has no valid offset or length", "export it again")
    if (offsets + sizes > ibd_size).any():
        raise DamagedError("its .ibd file is cut short")
    check_points(counts.max(initial=0))
    if (sizes > 16 * counts + _SLACK_BYTES).any():
        raise DamagedError("a pixel's array does not have its stated length")
    offsets, sizes, counts = np.array([offsets, sizes, counts], np.int64)
    return _External(offsets, sizes, counts, arrays.codecs)


def _spectra(chunk: Chunk, ibd: io.BufferedReader) -> Iterator[Spectra]:
    for name, accession in PIXEL.items():
        coordinates = chunk.terms.numbers(accession, chunk.spectra)
        if not (abs(coordinates) < 2**31).all():
            raise DamagedError(f"a pixel has no position {name}")
        chunk.scans.columns[name] = coordinates.astype(np.int32)
    depths = chunk.terms.numbers(_DEPTH, chunk.spectra)
    chunk.scans.columns["z"] = np.where(abs(depths) < 2**31, depths, 1).astype(np.int32)
    size = ibd.seek(0, io.SEEK_END)
    mz, intensity = _external(chunk, chunk.mz, size), _external(chunk, chunk.intensity, size)
    if (mz.counts != intensity.counts).any():
        raise DamagedError("a pixel has unequal numbers of m/z values and intensities")

    def decode(at: slice, filled: Array) -> Points:
        lengths = np.zeros(len(filled), np.int64)
        lengths[filled] = mz.counts[at]
        if not lengths.any():
            return Points(np.zeros(0), np.zeros(0), offsets_of(lengths))
        shared = bool(len(filled) > 1 and not np.ptp(mz.offsets[at]) and not np.ptp(lengths))
        positions = mz.read(ibd, slice(at.start, at.start + 1) if shared else at)
        return Points(widened(positions), intensity.read(ibd, at), offsets_of(lengths), shared)

    return chunk.batches(mz.counts, decode, mz.misstated() + intensity.misstated())
