"""mzML 1.1, plain or gzipped. Scans that are not wanted are never decoded."""

import binascii
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pybase64

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError
from mstools.core.spectra import Points, Spectra, Wanted, check_points
from mstools.core.table import Text
from mstools.readers import codecs, psi_chunks
from mstools.readers.markup import MISSING, Markup, first_within
from mstools.readers.psi import Chunk
from mstools.readers.psi_terms import Arrays

_FUNCTION = re.compile(rb"function=(\d+)")


def parts(path: Path) -> list[psi_chunks.Part]:
    return psi_chunks.cut_into_parts(path, psi_chunks.PART_BYTES)


def read(path: Path, part: psi_chunks.Part, wanted: Wanted) -> Iterator[Spectra]:
    axes = _Axes()
    for markup in psi_chunks.chunks(path, psi_chunks.read_header(path), part):
        yield from _spectra(Chunk(markup, wanted), axes)


class _Axes:
    """Time-of-flight scans often repeat one axis, which is most of the file: decode it once."""

    last: tuple[bytes, codecs.Codec, int] | None = None

    def decode(self, packed: bytes, codec: codecs.Codec, count: int) -> Array:
        if (packed, codec, count) != self.last:
            self.axis, self.last = codec.decode(packed, count), (packed, codec, count)
        return self.axis


def _spectra(chunk: Chunk, known: _Axes) -> Iterator[Spectra]:
    _mark_functions(chunk)
    counts = _counts(chunk)
    binaries = chunk.markup.named(b"binary")
    mz_texts = _texts(chunk.markup, binaries, chunk.mz)
    intensity_texts = _texts(chunk.markup, binaries, chunk.intensity)

    def decode(at: slice, filled: Array) -> Points:
        axes, intensities = [], []
        for count, mz_text, mz_codec, text, codec in zip(
            counts[at].tolist(),
            mz_texts[at],
            chunk.mz.codecs[at],
            intensity_texts[at],
            chunk.intensity.codecs[at],
            strict=True,
        ):
            mz = known.decode(_unbase64(mz_text), mz_codec, count)
            intensity = codec.decode(_unbase64(text), count)
            if len(mz) != count or len(intensity) != count:
                mz, intensity = codecs.paired(mz, intensity, count)
            axes.append(mz)
            intensities.append(intensity)
        return codecs.joined(axes, intensities, filled)

    return chunk.batches(counts, decode)


def _mark_functions(chunk: Chunk) -> None:
    """Waters lock-spray scans pass for MS1; only the function in their id tells them apart."""
    markup, spectra = chunk.markup, chunk.spectra[0]
    if len(spectra) and b"function=" in markup.between(spectra[0], spectra[0] + 1):
        matches = map(_FUNCTION.match, markup.values(spectra, b"id").tolist())
        chunk.scans.columns["function"] = Text.of(m[1].decode() if m else "" for m in matches)


def _counts(chunk: Chunk) -> Array:
    markup = chunk.markup
    counts = np.nan_to_num(markup.numbers(chunk.chosen_spectra[0], b"defaultArrayLength"))
    if counts[~chunk.filled].any():
        raise DamagedError("a spectrum has a length but no arrays")
    counts = counts[chunk.filled]
    if len(counts):
        own = markup.numbers(chunk.mz.elements[0], b"arrayLength")
        counts = np.where(np.isnan(own), counts, own)
        check_points(counts.max())
        check_points(counts.min())
    return counts.astype(np.int64)


def _texts(markup: Markup, binaries: Array, arrays: Arrays) -> list[memoryview]:
    found = first_within(binaries, arrays.elements)
    if (found == MISSING).any():
        raise DamagedError("an array has no <binary> element")
    tags, text, view = binaries[found], markup.text, memoryview(markup.text)
    bounds = zip(markup.starts[tags].tolist(), markup.starts[tags + 1].tolist(), strict=True)
    return [view[text.find(b">", start, stop) + 1 or start : stop] for start, stop in bounds]


def _unbase64(text: memoryview) -> bytes:
    try:
        return pybase64.b64decode(text, validate=True)
    except binascii.Error:
        if len(unwrapped := b"".join(bytes(text).split())) < len(text):
            return _unbase64(memoryview(unwrapped))
        raise DamagedError("an array is not valid base64") from None
