"""mzML 1.1, plain or gzipped. Scans that are not wanted are never decoded."""

from collections.abc import Iterator
from pathlib import Path

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError
from mstools.core.spectra import Spectra, Wanted
from mstools.readers import codecs, psi_chunks
from mstools.readers.codecs import unbase64
from mstools.readers.markup import MISSING, Markup, first_within
from mstools.readers.psi import Chunk
from mstools.readers.psi_terms import Arrays
from mstools.readers.ranges import Part, cut_file
from mstools.readers.streams import opened


def parts(path: Path) -> list[Part]:
    return cut_file(path)


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    axes = _Axes()
    with opened(path) as file:
        for markup in psi_chunks.chunks(file, psi_chunks.read_header(file), part):
            yield from _spectra(Chunk(markup, wanted), axes)


class _Axes:
    """Time-of-flight scans often repeat one axis, which is most of the file: decode it once."""

    last: tuple[bytes, codecs.Codec, int] | None = None

    def decode(self, packed: bytes, codec: codecs.Codec, count: int) -> Array:
        if (packed, codec, count) != self.last:
            self.axis, self.last = codec.decode(packed, count), (packed, codec, count)
        return self.axis


def _spectra(chunk: Chunk, known: _Axes) -> Iterator[Spectra]:
    counts = chunk.stated_counts()
    binaries = chunk.markup.named(b"binary")
    mz_texts = _texts(chunk.markup, binaries, chunk.mz)
    intensity_texts = _texts(chunk.markup, binaries, chunk.intensity)

    def arrays(at: slice) -> Iterator[tuple[Array, Array, int]]:
        for count, mz_text, mz_codec, text, codec in zip(
            counts[at].tolist(),
            mz_texts[at],
            chunk.mz.codecs[at],
            intensity_texts[at],
            chunk.intensity.codecs[at],
            strict=True,
        ):
            mz = known.decode(unbase64(mz_text), mz_codec, count)
            yield mz, codec.decode(unbase64(text), count), count

    return chunk.batches(counts, lambda at, filled: codecs.joined(arrays(at), filled))


def _texts(markup: Markup, binaries: Array, arrays: Arrays) -> list[memoryview]:
    found = first_within(binaries, arrays.elements)
    if (found == MISSING).any():
        raise DamagedError("an array has no <binary> element")
    return markup.contents(binaries[found])
