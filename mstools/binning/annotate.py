"""Attaches what the sample sheet says to a file's rows."""

from collections import defaultdict

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.matrix import default_groups
from mstools.core.table import Table, Text, cell_text, length, numbers, take, text
from mstools.readers.inputs import Input
from mstools.readers.sheet import Entry


def picked(entry: Entry, obs: Table) -> Array:
    """Return, for each row, the entry's line that picks it, or -1."""
    if length(obs) == 1 == len(entry.lines) and not set(entry.keys) <= obs.keys():
        # One file per pixel: the sheet is where the coordinates come from.
        return np.zeros(1, np.int32)

    def keys(table: Table) -> list[tuple[float, ...]]:
        return list(zip(*(numbers(table, key).tolist() for key in entry.keys), strict=True))

    lines = {key: line for line, key in enumerate(keys(entry.columns))}
    return np.array([lines.get(key, -1) for key in keys(obs)], np.int32)


def check_picks_found(entry: Entry, found: list[Array]) -> None:
    lines = np.concatenate(found)
    hits = np.bincount(lines[lines >= 0], minlength=len(entry.lines))
    if (hits == 1).all():
        return
    line = int((hits != 1).argmax())
    cells = (f"{key}={cell_text(numbers(entry.columns, key)[line].item())}" for key in entry.keys)
    what = "several spectra" if hits[line] else "no such spectrum"
    raise MsError(
        f"line {entry.lines[line]} of {entry.sheet} picks {', '.join(cells)}, but it has {what}",
        "correct the sheet; 'spectrum' counts all of a file's spectra from 0",
    )


def annotated(item: Input, obs: Table, lines: Array, independent: bool) -> Table:
    """Add the file's name, the sheet's columns and a group. The sheet wins over the file."""
    obs = {"file": Text.repeat(item.name, len(lines))} | obs
    for name, column in take(item.entry.columns, lines).items() if item.entry else ():
        if isinstance(column, Text):
            obs[name] = column.or_else(text(obs, name)) if name in obs else column
        elif name not in obs and name != "spectrum":
            obs[name] = column
    groups = text(obs, "group")
    if not groups.filled.all():
        defaults = default_groups(obs, independent)
        obs["group"] = groups.or_else(defaults) if "group" in obs else defaults
    return obs


def check_spelling(obs: Table) -> None:
    """Refuse labels or groups that differ only in case or spaces: one patient would be two."""
    for name in ("label", "group"):
        spellings = defaultdict(list)
        for cell in text(obs, name).present():
            spellings["".join(cell.casefold().split())].append(cell)
        files = set(text(obs, "file").names) if name == "group" else set()
        for cells in spellings.values():
            if len(cells) > 1 and not files & {cells[0], cells[0].rpartition(":")[0]}:
                raise MsError(
                    f"the {name}s '{cells[0]}' and '{cells[1]}' differ only in case or spaces",
                    "spell them alike if they are the same, or else rename one",
                )
