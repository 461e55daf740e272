"""Attaches what the sample sheet says to a file's rows."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.matrix import default_groups
from mstools.core.roles import with_roles
from mstools.core.table import Table, Text, distinct, join_text, length, numbers, take, text
from mstools.readers.columns import carried
from mstools.readers.inputs import Input
from mstools.readers.sheet import Entry, rows_of, spelled

log = logging.getLogger(__name__)
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_UNSEEN = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")


def picked(entry: Entry, obs: Table) -> Array:
    """Return, for each row, the entry's line that picks it, or -1."""
    count, empty = len(entry.lines), Text.repeat("", length(obs))
    both = ([spelled(entry.columns[key]), spelled(obs.get(key, empty))] for key in entry.keys)
    # The lines come first and all differ, so each keeps its own number.
    kinds = distinct(*(join_text(cells).codes for cells in both))[0][count:]
    found = np.where(kinds < count, kinds, -1).astype(np.int32)
    if len(entry.lines) == 1:
        # With one file per pixel or per sample, the sheet is where these cells come from.
        pixel = length(obs) == 1 and not set(entry.keys) <= obs.keys()
        if pixel or (entry.keys == ("sample",) and (found < 0).all()):
            found[:] = 0
    return found


def check_picks_found(entry: Entry, found: list[Array]) -> None:
    lines = np.concatenate(found)
    hits = np.bincount(lines[lines >= 0], minlength=len(entry.lines))
    fine = hits > 0 if entry.keys == ("sample",) else hits == 1
    if fine.all():
        return
    line = int(fine.argmin())
    cells = ", ".join(f"{key}={spelled(entry.columns[key]).tolist()[line]}" for key in entry.keys)
    what = "several spectra" if hits[line] else "no such spectrum"
    raise MsError(
        f"line {entry.lines[line]} of {entry.sheet} picks {cells}, but it has {what}",
        "correct the sheet; 'spectrum' counts all of a file's spectra from 0",
    )


def annotated(
    items: Sequence[Input], files: Array, lines: Array, obs: Table, independent: bool = False
) -> Table:
    """Add each row's file, what its path and the sheet say, and a group. The sheet wins.

    `files` and `lines` give each row's item, and its line of that item's entry. Either all the
    items have an entry or none has.
    """
    obs = {"file": Text.of(item.name for item in items)[files]} | obs
    if names := items[0].cells:
        cells = [item.cells or {} for item in items]
        named = carried({name: Text.of(own[name] for own in cells) for name in names})
        obs = _overlaid(obs, take(named, files))
    if entries := [item.entry for item in items if item.entry]:
        rows = np.array([entry.rows for entry in entries])[files, lines]
        obs = _overlaid(obs, rows_of(entries[0].table, rows))
    obs = with_roles(obs)
    groups = text(obs, "group").or_else(pixel_groups(obs))
    if groups.filled.all():
        return obs | {"group": groups}
    # The files in a folder that one line lists are one sample.
    folders = (i.entry.name if i.entry and i.entry.path != i.path else "" for i in items)
    defaults = Text.of(folders)[files].or_else(default_groups(obs, independent))
    return obs | {"group": groups.or_else(defaults)}


def pixel_groups(obs: Table) -> Text:
    """Return the groups of pixels that were given none: the patient, or else the slide."""
    groups = Text.repeat("", length(obs))
    for name in ("patient", "slide") if "x" in obs and "y" in obs else ():
        if found := [key for key in obs if key.lower() == name]:
            groups = groups.or_else(text(obs, found[0]))
    return groups


def _overlaid(obs: Table, given: Table) -> Table:
    obs = dict(obs)
    for name, column in given.items():
        if isinstance(column, Text):
            obs[name] = column.or_else(text(obs, name)) if name in obs else column
        elif name not in obs and name != "spectrum":
            obs[name] = column
    return obs


def check_spelling(obs: Table) -> None:
    """Refuse labels or groups that differ only in case or spaces: one patient would be two."""
    for name in ("label", "group"):
        spellings = defaultdict(list)
        for cell in text(obs, name).present():
            if _SPREADSHEET_ERROR.fullmatch(cell):
                raise MsError(
                    f"a {name} is the spreadsheet error {cell}", "fill it in, or empty it"
                )
            spellings[_UNSEEN.sub("", normalize("NFKC", cell).casefold())].append(cell)
        files = set(text(obs, "file").names) if name == "group" else set()
        for cells in spellings.values():
            if len(cells) > 1 and not files & {cells[0], cells[0].rpartition(":")[0]}:
                raise MsError(
                    f"the {name}s '{cells[0]}' and '{cells[1]}' differ only in case or spaces",
                    "spell them alike if they are the same, or else rename one",
                )


def report_copies(obs: Table) -> None:
    """Name a spectrum that stands under two groups or labels. ms-split keeps copies together."""
    digests = numbers(obs, "digest")
    order = np.argsort(digests, kind="stable")
    same = (np.diff(digests[order]) == 0) & (digests[order][1:] != 0)
    pairs = np.column_stack([order[:-1][same], order[1:][same]])
    for name in ("label", "group"):
        codes = text(obs, name).codes[pairs]
        if len(odd := pairs[(codes[:, 0] != codes[:, 1]) & (codes >= 0).all(axis=1)]):
            rows = take(obs, odd[0])
            cells = zip(
                *(text(rows, key).tolist() for key in ("file", "spectrum", name)), strict=True
            )
            both = " and ".join(f"{file} spectrum {at} ({cell})" for file, at, cell in cells)
            more = f", as do {counted(len(odd) - 1, 'more pair')}" if len(odd) > 1 else ""
            log.warning(f"{both} are identical but differ in {name}{more}; check for copies")
            return
