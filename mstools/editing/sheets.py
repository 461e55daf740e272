"""Attaches a sheet to the rows of a finished matrix."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mstools.binning.annotate import picked, pixel_groups
from mstools.core.arrays import Array, offsets_of
from mstools.core.columns import column_named, spelled_as_in
from mstools.core.errors import MsError, about, counted, listing
from mstools.core.matrix import named_groups
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, take, text
from mstools.editing.paths import paired
from mstools.readers.columns import NUMERIC, carried
from mstools.readers.records import read_records
from mstools.readers.sheet import Entry, read_sheet

log = logging.getLogger(__name__)


@record
class _Match:
    columns: Table  # the sheet's, without those that it was matched by
    lines: Array  # their line numbers
    found: Array  # for each row of the matrix, its place in `columns`, or -1
    folders: Text | None = None  # for each row, the folder that its line names instead of a file


def attached(obs: Table, sheet: str, on: Sequence[str], averaged: bool) -> tuple[Table, Array]:
    """Return the rows with the sheet's cells, and which of them the sheet lists."""
    keys = [column_named(obs, key) for key in on]
    with about(sheet):
        by_file = keys in ([], ["file"])
        match = _by_file(obs, sheet, averaged) if by_file else _by_columns(obs, sheet, keys)
        listed = match.found >= 0
        if not listed.any():
            first = take(obs, slice(1))
            examples = " and ".join(f"{k} '{text(first, k).tolist()[0]}'" for k in keys or ["file"])
            raise MsError(
                f"none of its lines matches a row, such as the one with {examples}",
                "correct the sheet, or match by another column with --on",
            )
    if len(unused := np.delete(match.lines, match.found[listed])):
        shown = listing(np.sort(unused).tolist())
        log.warning(f"{sheet}: no row matches {counted(len(unused), 'line')}: {shown}")
    if not listed.all():
        telling = keys[0] if keys and keys[0] not in NUMERIC else "file"
        shown = listing(text(obs, telling)[~listed].present(), 3)
        log.warning(f"{sheet} does not list {counted(int((~listed).sum()), 'row')}, of {shown}")
    return _with_cells(obs, match, sheet), listed


def _by_file(obs: Table, sheet: str, averaged: bool) -> _Match:
    try:
        entries = read_sheet(sheet)
    except MsError as error:
        if "named 'file'" not in error.problem:
            raise
        remedy = "say what to match by, as in --on sample or --on x,y"
        raise MsError(error.problem, remedy) from None
    files, table = text(obs, "file"), entries[0].table
    pairs = paired(files.present(), entries)
    found = np.array([pairs[n][0].rows[0] if n in pairs else -1 for n in files.names])[files.codes]
    order, starts = np.argsort(files.codes, kind="stable"), offsets_of(np.bincount(files.codes))
    for code, file in enumerate(files.names):
        if file in pairs and (entry := pairs[file][0]).keys:
            rows = order[starts[code] : starts[code + 1]]
            found[rows] = np.array([*entry.rows, -1])[_picks(entry, take(obs, rows), averaged)]
    lines = np.zeros(sum(len(entry.rows) for entry in entries), int)
    lines[[row for e in entries for row in e.rows]] = [line for e in entries for line in e.lines]
    folders = {file: entry.name for file, (entry, above) in pairs.items() if above}
    named = Text.of(folders.get(name, "") for name in files.names)[files.codes]
    return _Match(table, lines, found, named)


def _picks(entry: Entry, obs: Table, averaged: bool) -> Array:
    picks, by_sample = picked(entry, obs), entry.keys == ("sample",)
    hits = np.bincount(picks[picks >= 0], minlength=len(entry.lines))
    if by_sample and len(text(obs, "sample").present()) > 1:
        # A lone line that names none of them does not describe the whole file.
        own = text(obs, "sample").coded_by(text(entry.columns, "sample").tolist())
        return np.where(own >= 0, picks, -1)
    if hits.max() > 1 and not by_sample:
        problem = f"line {entry.lines[hits.argmax()]} picks several spectra of {entry.name}"
        raise MsError(problem, "tell them apart by 'spectrum'")
    if averaged and not hits.all():
        problem = f"it describes single spectra of {entry.name}, but the rows are averages"
        raise MsError(problem, "give one line per file, or bin with --per spectrum")
    return picks


def _by_columns(obs: Table, sheet: str, keys: list[str]) -> _Match:
    cells, lines = read_records(Path(sheet), keys[0].lower(), "add it, or correct --on")
    columns = carried({name: Text.of(column) for name, column in cells.items()}, own=tuple(keys))
    names = [column_named(columns, key) for key in keys]
    places: dict[tuple[str, ...], int] = {}
    for at, key in enumerate(zip(*(text(columns, n).tolist() for n in names), strict=True)):
        if all(key) and (first := places.setdefault(key, at)) != at:
            raise MsError(
                f"lines {lines[first]} and {lines[at]} both list {', '.join(key)}",
                "delete one, or tell them apart by more columns, as in --on sample,site",
            )
    own = zip(*(text(obs, key).tolist() for key in keys), strict=True)
    found = np.array([places.get(key, -1) for key in own])
    if set(keys) <= set(NUMERIC):
        # Every file has its own spectrum 0 and its own pixel 1,1.
        met = found[distinct(found, text(obs, "file").codes)[1]]
        if (files := np.bincount(met[met >= 0], minlength=1)).max() > 1:
            problem = f"line {lines[files.argmax()]} matches rows of {files.max():,} files"
            raise MsError(problem, "add a column 'file', and leave out --on")
    return _Match({n: c for n, c in columns.items() if n not in names}, np.array(lines), found)


def _with_cells(obs: Table, match: _Match, sheet: str) -> Table:
    """A filled cell wins over the matrix's text. Measured numbers stay as they are."""
    result, listed = dict(obs), match.found >= 0
    if match.folders and match.folders.names:
        # As in ms-bin, the files in a listed folder are one patient unless a group is given.
        unnamed = Text(np.where(named_groups(obs), -1, match.folders.codes), match.folders.names)
        result["group"] = unnamed.or_else(text(obs, "group"))
    for given, column in match.columns.items():
        name = spelled_as_in(obs, given)
        if isinstance(obs.get(name.removesuffix("_given")), np.ndarray) or name == "file_given":
            continue
        if not isinstance(column, Text):
            cells = column[match.found]
            result[name] = cells if listed.all() else np.where(listed, cells, np.nan)
            continue
        old = text(result, name)
        new = Text(np.where(listed, column.codes[match.found], -1), column.names)
        result[name] = new.or_else(old)
        if name in ("label", "group"):
            had = named_groups(obs) if name == "group" else old.filled
            if count := int((had & new.filled & (new.coded_by(old.names) != old.codes)).sum()):
                log.warning(f"{sheet} replaces the {name} of {counted(count, 'row')}")
    return _with_pixel_groups(obs, result)


def _with_pixel_groups(before: Table, obs: Table) -> Table:
    """As in ms-bin, a pixel's patient or else its slide is its group, unless one is given."""
    groups, old, new = text(obs, "group"), pixel_groups(before), pixel_groups(obs)
    changed = new.filled & (~old.filled | (new.coded_by(old.names) != old.codes))
    changed &= ~named_groups(obs) | (old.coded_by(groups.names) == groups.codes)
    if not changed.any():
        return obs
    return obs | {"group": Text(np.where(changed, new.codes, -1), new.names).or_else(groups)}
