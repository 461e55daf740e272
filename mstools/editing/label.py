"""Applies the options of ms-label, one after another."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.columns import column_named, spelled_as_in
from mstools.core.errors import MsError, UsageError, counted
from mstools.core.matrix import Matrix
from mstools.core.roles import is_control, with_roles
from mstools.core.table import Table, Text, length, take, text
from mstools.editing.conditions import Condition, values_meant
from mstools.editing.pixels import PixelEdits
from mstools.editing.revise import revised, seen_by_group
from mstools.editing.sheets import attached
from mstools.readers.columns import KNOWN, NUMERIC, RESERVED
from mstools.splitting.plans import regrouped

log = logging.getLogger(__name__)
# Gives new columns for the same rows, or marks the rows that stay. Its matrix is as it was before
# the first step that can be refitted.
Edit = Callable[[Matrix], Table | Array]


def edits_of(options: Sequence[tuple[str, Any]], pixels: PixelEdits) -> list[Edit]:
    """Turn (option, value) pairs into edits. Renames in a row act at once, so they can swap."""
    edits: list[Edit] = []
    for option, run in groupby(options, key=lambda pair: pair[0]):
        values = [value for _, value in run]
        if option in ("regions", "mask", "tissue", "segment"):
            edits += [partial(getattr(pixels, option), value) for value in values]
        elif any("\udc80" <= letter <= "\udcff" for letter in "".join(values)):
            raise UsageError(f"the text after --{option} is not UTF-8", "use a UTF-8 locale")
        elif option == "rename":
            edits.append(_of_obs(partial(_renamed, [_renaming(value) for value in values])))
        else:
            edits += [_of_obs(_edit(option, value)) for value in values]
    return edits


def _of_obs(edit: Callable[[Table], Table | Array]) -> Edit:
    return lambda matrix: edit(matrix.obs)


def _edit(option: str, value: str) -> Callable[[Table], Table | Array]:
    if option in ("keep", "drop"):
        condition = Condition.of(value)
        return lambda obs: condition.met(obs) == (option == "keep")
    if option == "set":
        name, sign, cell = (part.strip() for part in value.partition("="))
        if not sign:
            raise UsageError(f"'{value}' is not COLUMN=VALUE", "write it like --set site=A")
        name = settable(name)
        if name == "group" and not cell:
            raise UsageError("every row needs a group", "give it a value")
        return lambda obs: obs | {spelled_as_in(obs, name): Text.repeat(cell, length(obs))}
    return partial(_labelled_by if option == "label" else _grouped_by, value)


def settable(name: str) -> str:
    """Return the name under which a user's text column is stored."""
    if not name or "/" in name or name.lower() in (*RESERVED, *NUMERIC):
        raise UsageError(f"a column named '{name}' cannot be set", "choose another name")
    return name.lower() if name.lower() in KNOWN else name


def _renaming(typed: str) -> tuple[str, str]:
    old, sign, new = typed.rpartition("=")
    if not sign:
        raise UsageError(f"'{typed}' is not OLD=NEW", "write it like --rename I,II=early")
    return old.strip(), new.strip()


def _renamed(renamings: list[tuple[str, str]], obs: Table) -> Table:
    labels, names = text(obs, "label"), dict[str, str]()
    for typed, new in renamings:
        for old in values_meant(typed, "label", labels):
            if names.setdefault(old, new) != new:
                raise UsageError(f"the label '{old}' is renamed twice", "give it one new name")
    return obs | {"label": Text.of(names.get(n, n) for n in [*labels.names, ""])[labels.codes]}


def _labelled_by(name: str, obs: Table) -> Table:
    labels = text(obs, column_named(obs, name))
    if empty := int((~labels.filled & ~is_control(obs)).sum()):
        log.warning(f"'{name}' is empty in {counted(empty, 'row')}, which now have no label")
    return obs | {"label": labels}


def _grouped_by(name: str, obs: Table) -> Table:
    return regrouped(obs, column_named(obs, name))


def edited(
    matrix: Matrix, edits: Sequence[Edit], sheet: str | None, on: Sequence[str], only_listed: bool
) -> Matrix:
    matrix = replace(matrix, obs=seen_by_group(matrix.obs))
    obs, staying = matrix.obs, np.ones(matrix.rows.count, bool)
    if sheet:
        obs, listed = attached(obs, sheet, on, matrix.recipe.binning.per != "spectrum")
        edits = [lambda _: listed, *edits] if only_listed else edits
    start = matrix.restart()
    recipe = replace(matrix.recipe, steps=matrix.recipe.steps[: start.step])
    for edit in edits:
        # Each grouping on the way is remembered, as it would be by one command per edit.
        obs = seen_by_group(with_roles(obs))
        left = Matrix(start.rows.subset(staying.copy()), obs, recipe.positions(), recipe)
        if isinstance(result := edit(left), dict):
            obs = result
        elif result.any():
            obs, staying[staying.copy()] = take(obs, result), result
        else:
            raise MsError("no row is left", "check --keep and --drop: a row must pass them all")
    log.info(f"kept {length(obs):,} of {counted(len(staying), 'row')}")
    return revised(matrix, with_roles(obs), staying)
