"""Spectra in text or spreadsheets: one in two columns, or many in rows, columns or stacked."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import MsError, about
from mstools.core.spectra import BATCH_POINTS, Points, Scans, Spectra, Wanted, check_points
from mstools.core.table import Table, Text, distinct, join, take, text
from mstools.readers.cells import blocks_of
from mstools.readers.columns import carried
from mstools.readers.streams import is_gzipped, read_errors, suffix_of
from mstools.readers.text import body, features
from mstools.readers.text.axis import axis_of
from mstools.readers.text.head import read_head
from mstools.readers.text.layout import CONVINCING, Layout, ordered
from mstools.readers.text.orient import find_layout

PART_BYTES = 1 << 24
SMALL_BYTES = 1 << 18
_ONE_SCAN, _FIRST = Scans.plain(1), np.arange(1)
_SAMPLE_KEYS = ("sample", "name", "id", "label", "patient", "subject")
Part = tuple[int, int | None]


def parts(path: Path) -> list[Part]:
    size = os.stat(path).st_size
    if size <= PART_BYTES or is_gzipped(path) or suffix_of(path) == ".xlsx":
        return [(0, None)]
    starts = list(range(0, size, PART_BYTES))
    return list(zip(starts, [*starts[1:], None], strict=True))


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
    return Spectra(_ONE_SCAN, _FIRST, Points(pairs[:, 0], pairs[:, 1], np.array([0, len(pairs)])))


def _warned(found: Iterator[Spectra], warnings: tuple[str, ...]) -> Iterator[Spectra]:
    return (replace(spectra, warnings=spectra.warnings + warnings) for spectra in found)


def _read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    if part == (0, None) and not wanted.axis_file:
        pairs = body.plain_pairs(block for _, block in blocks_of(path))
        if pairs is not None:
            yield from _stacked(pairs, {})
            return
    layout = _layout(path, wanted.axis_file, _version(path))
    if isinstance(layout, Layout) and layout.kind == "rows":
        yield from _rows(body.tables(path, layout, *part), layout)
    elif part[0]:
        return  # only rows can be read apart, so the first part reads everything
    elif not isinstance(layout, Layout):
        yield features.read(path, layout)
    else:
        pieces = list(body.tables(path, layout))
        values = np.concatenate([values for values, _ in pieces])
        if layout.kind == "columns":
            yield from _columns(values, layout)
        else:
            keys: Table = {name: values[:, 2 + at] for at, name in enumerate(layout.keys)}
            keys |= join([columns for _, columns in pieces])
            yield from _warned(_stacked(values, keys), layout.warnings)


def _version(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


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


def _columns(values: Array, layout: Layout) -> Iterator[Spectra]:
    axis = layout.axis
    if axis is None:
        axis, values = np.ascontiguousarray(values[:, 0]), values[:, 1:]
    if len(axis) != len(values):
        raise MsError(
            f"its {len(values):,} rows and {values.shape[1]:,} columns do not fit the "
            f"{len(axis):,} positions of --axis-file",
            "check that the two files belong together",
        )
    described = carried({name: Text.of(cells) for name, cells in layout.headers.items()})
    for at in batches(np.arange(values.shape[1] + 1) * len(axis), BATCH_POINTS):
        rows = np.ascontiguousarray(values[:, at].T)
        scans = Scans.plain(len(rows), take(described, at))
        several = values.shape[1] > 1
        yield Spectra(scans, np.arange(len(rows)), Points.on_axis(axis, rows), independent=several)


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
    samples = any(name.lower().startswith(_SAMPLE_KEYS) for name in columns)
    scans = Scans.plain(len(lengths), columns)
    yield Spectra(scans, np.arange(len(lengths)), points, independent=samples)
