"""Spectra in text or spreadsheets: one in two columns, or many in rows, columns or stacked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeGuard

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import MsError, about
from mstools.core.spectra import BATCH_POINTS, Points, Scans, Spectra, Wanted, check_points
from mstools.core.table import Table, Text, distinct, join, take, text
from mstools.readers.cells import blocks_of
from mstools.readers.columns import carried
from mstools.readers.ranges import Part, cut_file
from mstools.readers.streams import read_errors, suffix_of, version_of
from mstools.readers.text import body, features
from mstools.readers.text.axis import axis_of
from mstools.readers.text.head import read_head
from mstools.readers.text.layout import CONVINCING, Layout, ordered
from mstools.readers.text.orient import find_layout

SMALL_BYTES = 1 << 18
_ONE_SCAN, _FIRST = Scans.plain(1), np.arange(1)
_SAMPLE_KEYS = ("sample", "name", "id", "label", "patient", "subject")


def parts(path: Path) -> list[Part]:
    found = [Part()] if suffix_of(path) == ".xlsx" else cut_file(path, 1 / 2)
    with suppress(MsError):  # it may need an --axis-file
        if len(found) > 1 and not _in_rows(_layout(path, None, version_of(path))):
            return [Part()]
    return found


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    if suffix_of(path) != ".xlsx":
        return _read(path, part, wanted)
    from mstools.readers.xlsx import warnings_of

    return _warned(_read(path, part, wanted), warnings_of(path))


def small_pairs(path: str) -> Spectra | None:
    """Return a small file of two tidy columns. For thousands, detection would double the cost."""
    try:
        with open(path, "rb", buffering=0) as file:
            content = file.read(SMALL_BYTES)
            whole = not file.read(1)
    except OSError:
        return None
    if not whole or (pairs := body.plain_pairs([content])) is None:
        return None
    _check_single(pairs[:, 0])
    return Spectra(_ONE_SCAN, _FIRST, Points(pairs[:, 0], pairs[:, 1], np.array([0, len(pairs)])))


def _warned(found: Iterator[Spectra], warnings: tuple[str, ...]) -> Iterator[Spectra]:
    return (replace(spectra, warnings=spectra.warnings + warnings) for spectra in found)


def _read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    if part == Part() and not wanted.axis_file:
        pairs = body.plain_pairs(block for _, block in blocks_of(path))
        if pairs is not None:
            yield from _stacked(pairs, {})
            return
    layout = _layout(path, wanted.axis_file, version := version_of(path))
    if _in_rows(layout):
        yield from _rows(body.tables(path, layout, *part), layout)
    elif not part.start:  # only rows can be read apart, so the first part reads everything
        yield from _whole(path, layout, version)


def _in_rows(layout: Layout | features.Found) -> TypeGuard[Layout]:
    return isinstance(layout, Layout) and layout.kind == "rows"


@lru_cache(maxsize=1)
def _whole(path: Path, layout: Layout | features.Found, version: object) -> list[Spectra]:
    """Cached, because choosing the bins needs the first spectra, and so all of these."""
    if not isinstance(layout, Layout):
        return [features.read(path, layout)]
    pieces = list(body.tables(path, layout))
    if layout.kind == "columns":
        return list(_columns([values for values, _ in pieces], layout))
    values = np.concatenate([values for values, _ in pieces])
    keys: Table = {name: values[:, 2 + at] for at, name in enumerate(layout.keys)}
    keys |= join([columns for _, columns in pieces])
    return list(_warned(_stacked(values, keys), layout.warnings))


@lru_cache(maxsize=1)
def _layout(path: Path, axis_file: str | None, version: object) -> Layout | features.Found:
    """Cached, because every part needs it."""
    if found := features.recognised(path):
        return found
    head = read_head(path)
    if not axis_file:
        return find_layout(head)
    if (beside := path.parent / axis_file).exists():
        with about(str(beside)), read_errors():
            axis = axis_of(beside)
        return find_layout(head, axis)
    # A model trained with --axis-file must still take files that have positions of their own.
    with suppress(MsError):
        layout = find_layout(head)
        at = layout.numeric[0] - head.margin
        down = layout.dialect.numbers(cell for cells in head.sample for cell in cells[at : at + 1])
        if layout.kind != "pairs" or (len(down) >= CONVINCING and ordered(down)):
            return layout
    raise MsError(f"there is no {axis_file} beside it", "copy it there, or correct --axis-file")


def _rows(tables: Iterator[tuple[Array, Table]], layout: Layout) -> Iterator[Spectra]:
    assert layout.axis is not None
    for values, columns in tables:
        repeats = (values[values[:, 0] == layout.axis[0]] == layout.axis).all(axis=1)
        if repeats.any() and len(layout.axis) >= CONVINCING:
            raise MsError("its header is repeated among its rows", "delete the repeats")
        scans = Scans.plain(len(values), carried(columns))
        pixels = {"x", "y"} <= scans.columns.keys()
        points = Points.on_axis(layout.axis, values)
        yield Spectra(scans, np.arange(len(values)), points, independent=not pixels)


def _columns(blocks: list[Array], layout: Layout) -> Iterator[Spectra]:
    # A block at a time turns faster than the whole table.
    values, axis = np.empty((len(layout.numeric), sum(map(len, blocks)))), layout.axis
    np.concatenate([block.T for block in blocks], axis=1, out=values)
    if axis is None:
        axis, values = values[0], values[1:]
        _check_single(axis)
    count, length = values.shape
    if len(axis) != length:
        raise MsError(
            f"its {length:,} rows and {count:,} columns do not fit the "
            f"{len(axis):,} positions of --axis-file",
            "check that the two files belong together",
        )
    described = carried({name: Text.of(cells) for name, cells in layout.headers.items()})
    for at in batches(np.arange(count + 1) * length, BATCH_POINTS):
        points = Points.on_axis(axis, values[at])
        scans = Scans.plain(len(points), take(described, at))
        yield Spectra(scans, np.arange(len(points)), points, independent=count > 1)


def _stacked(values: Array, keys: Table) -> Iterator[Spectra]:
    """Make a spectrum of the lines that agree in every key column."""
    lengths, columns = np.array([len(values)]), {}
    if keys and len(values):
        spectra, first = distinct(*(c.codes if isinstance(c, Text) else c for c in keys.values()))
        values, lengths = values[np.argsort(spectra, kind="stable")], np.bincount(spectra)
        keys = take(keys, first)
        columns = carried({name: text(keys, name) for name in keys})
    check_points(lengths.max())
    positions, intensities = np.ascontiguousarray(values[:, :2].T)
    points = Points(positions, intensities, offsets_of(lengths))
    for number in range(len(points)):
        _check_single(points.one(number)[0])
    samples = any(name.lower().startswith(_SAMPLE_KEYS) for name in columns)
    scans = Scans.plain(len(lengths), columns)
    yield Spectra(scans, np.arange(len(lengths)), points, independent=samples)


def _check_single(positions: Array) -> None:
    """Refuse spectra pasted one below another, which would be summed.

    A list of peaks may be in any order, and the stretches of a stitched spectrum overlap a little.
    """
    turns = positions[1:] < positions[:-1]
    if 2 * (count := np.count_nonzero(turns)) > len(turns):
        count = np.count_nonzero(turns := positions[1:] > positions[:-1])
    if not 0 < count * CONVINCING < len(positions):
        return
    runs = np.split(positions, np.flatnonzero(turns) + 1)
    (low, high), (next_low, next_high) = ((run.min(), run.max()) for run in runs[:2])
    shared, spanned = min(high, next_high) - max(low, next_low), np.ptp(np.concatenate(runs[:2]))
    if min(map(len, runs)) >= CONVINCING and 2 * shared > spanned:
        raise MsError(
            f"its positions start again after {len(runs[0]):,} lines, as in a second spectrum",
            "tell them apart by a column 'sample' or, if they are one spectrum, sort the lines",
        )
