"""mzMLb (Bhamber et al., J Proteome Res 20:172, 2021): mzML and its arrays as HDF5 datasets."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import Spectra, Wanted
from mstools.readers import codecs, psi_chunks
from mstools.readers.datasets import Dataset, Stream, opened
from mstools.readers.psi import Chunk, checked_counts
from mstools.readers.psi_terms import Arrays
from mstools.readers.ranges import Part, cut

DATASET, OFFSET, LENGTH = b"MS:1002841", b"MS:1002842", b"MS:1002843"
TRUNCATED, DELTA, LINEAR = b"MS:1003088", b"MS:1003089", b"MS:1003090"
ZSTD = b"MS:1003780"  # like zlib, it names what HDF5 has already undone


def parts(path: Path) -> list[Part]:
    with opened(path) as file:
        xml = Dataset(file, "mzML").size
    return cut(xml, xml / (xml + path.stat().st_size))


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as file:
        datasets: dict[str, Dataset] = {}

        def dataset(name: str) -> Dataset:
            return datasets.get(name) or datasets.setdefault(name, Dataset(file, name))

        xml: io.BufferedReader = io.BufferedReader(Stream(dataset("mzML")))
        for markup in psi_chunks.chunks(xml, psi_chunks.read_header(xml), part):
            if b'"linear prediction"' in markup.text or b'"delta prediction"' in markup.text:
                raise MsError("its arrays use the terms of a draft of mzMLb", "convert it again")
            yield from _spectra(Chunk(markup, wanted, (TRUNCATED, DELTA, LINEAR, ZSTD)), dataset)


def _spectra(chunk: Chunk, dataset: Callable[[str], Dataset]) -> Iterator[Spectra]:
    counts = chunk.stated_counts()
    mz, intensity = (_reader(chunk, each, counts, dataset) for each in (chunk.mz, chunk.intensity))

    def arrays(at: slice) -> Iterator[tuple[Array, Array, int]]:
        return ((mz(n), intensity(n), int(counts[n])) for n in range(at.start, at.stop))

    return chunk.batches(counts, lambda at, filled: codecs.joined(arrays(at), filled))


def _reader(
    chunk: Chunk, arrays: Arrays, counts: Array, dataset: Callable[[str], Dataset]
) -> Callable[[int], Array]:
    """Return a function from a spectrum's number to one of its arrays."""
    terms, elements = chunk.terms, arrays.elements
    names = chunk.markup.texts(terms.find(DATASET, elements), b"value").tolist()
    offsets = terms.numbers(OFFSET, elements)
    lengths = checked_counts(np.nan_to_num(terms.numbers(LENGTH, elements)))
    encoded = np.nan_to_num(chunk.markup.numbers(elements[0], b"encodedLength"))
    delta, linear = terms.has(DELTA, elements), terms.has(LINEAR, elements)

    def read(number: int) -> Array:
        count, length, codec = int(counts[number]), int(lengths[number]), arrays.codecs[number]
        if not count and not length:
            return np.zeros(0, np.float32)
        if not names[number] or not 0 <= offsets[number] < 2**53:
            raise DamagedError("an array has no valid dataset or offset")
        source, start = dataset(names[number]), int(offsets[number])
        if source.packed:
            # ProteoWizard gives the number of bytes as encodedLength, and psims as the length.
            size = int(encoded[number]) or length
            if not codec.numpress or size > 8 * count + 64:
                raise DamagedError("an array of bytes is not numpress of its stated length")
            return _unpacked(source.read(start, size).data, codec, count)
        if length != count:
            raise DamagedError(f"an array holds {length:,} values, not the stated {count:,}")
        values = source.read(start, count)
        return _predicted(values, linear[number]) if delta[number] or linear[number] else values

    return read


def _unpacked(packed: memoryview, codec: codecs.Codec, count: int) -> Array:
    """The term for zlib may describe the array, or the HDF5 filter around it."""
    with suppress(DamagedError):
        return codec.decode(packed, count)
    values = codec._replace(deflated=False).decode(packed, count)
    if len(values) != count:
        raise DamagedError("a numpress array is damaged")
    return values


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _predicted(stored: Array, linear: bool) -> Array:
    """Undo prediction. The writer allowed for each rounding, so the order of the sums matters."""
    if len(stored) < 3:
        return stored
    if not linear:
        # x[i] = stored[i] + x[i-1] - x[0]
        steps = np.column_stack([stored[1:], np.full_like(stored[1:], -stored[0])]).ravel()
        steps[1] = 0
        return np.append(stored[0], steps.cumsum(dtype=stored.dtype)[1::2])
    # x[i] = stored[i] + 2 x[i-1] - x[i-2] - x[1]. Plain sums give it wherever nothing was rounded.
    wide = stored.astype(np.float64)
    slopes = np.append(wide[1] - wide[0], wide[2:] - wide[1]).cumsum()
    values: Array = np.append(wide[0], slopes).cumsum().astype(stored.dtype)
    if np.array_equal(stored[2:] + 2 * values[1:-1] - values[:-2] - stored[1], values[2:]):
        return values
    known = list(stored)
    for at in range(2, len(known)):
        known[at] = known[at] + 2 * known[at - 1] - known[at - 2] - known[1]
    return np.array(known)
