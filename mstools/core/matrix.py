"""Rows of features, with what describes them and how they were made."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.frame import Frame
from mstools.core.plan import Plan
from mstools.core.recipe import Recipe, names_in
from mstools.core.record import record
from mstools.core.roles import is_control
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, length, numbers, take, text

# Columns that describe a row as it was binned: see binning/vitals.py.
VITALS = "bins_total", "bins_top", "bins_at_top", "bin_first", "bin_last"
TOTAL, TOP, AT_TOP, FIRST_BIN, LAST_BIN = VITALS
STAMPS = "file_place", "file_stamp"  # see editing/growing.py
# No table that is written for users shows these.
UNSHOWN = ("digest", *STAMPS, *VITALS)


@record
class Kept:
    """The input of the first learned step, from which every scored fit starts again."""

    rows: Rows
    step: int  # index of that step in the recipe


@record
class Matrix:
    rows: Rows
    obs: Table
    positions: Array
    recipe: Recipe
    history: tuple[str, ...] = ()
    kept: Kept | None = None
    plan: Plan | None = None

    @property
    def labels(self) -> Text:
        return text(self.obs, "label")

    def restart(self) -> Kept:
        """Return the latest rows that no refittable step has shaped."""
        return self.kept or Kept(self.rows, len(self.recipe.steps))

    def restart_frame(self) -> Frame:
        kept = self.restart()
        return Frame(kept.rows, self.obs, self.recipe.positions(kept.step), self.recipe.gaps)

    def training_rows(self) -> Array:
        """Mark the rows that a final fit may learn from."""
        labelled = self.labels.filled
        usable = labelled if labelled.any() else ~is_control(self.obs)
        return usable & self.plan.given(None) if self.plan else usable

    def fitted_on(self) -> Array:
        """Mark the rows that shaped steps which can no longer be refitted."""
        marked: Array = numbers(self.obs, "fitted_on") == 1
        if step := self.recipe.embedding:
            # Groups may have been named since the rows were embedded.
            known = text(self.obs, "group").coded_by(names_in(step.state["groups"])) >= 0
            marked |= known & named_groups(self.obs)
            marked |= same_patients(self.obs, names_in(step.state["cells"]), [])
        return marked


def unlabelled_count(obs: Table) -> int:
    """Count the rows that lack a label. Blanks and QCs need none."""
    return int((~text(obs, "label").filled & ~is_control(obs)).sum())


def default_groups(obs: Table, independent: bool) -> Text:
    """Return the groups of rows that were given none: the file or, in a table, the row."""
    files = text(obs, "file")
    if not independent:
        return files
    rows = zip(files.tolist(), numbers(obs, "spectrum").tolist(), strict=True)
    return Text.of(f"{file}:{number}" for file, number in rows)


def named_groups(obs: Table) -> Array:
    """Mark the rows whose group the user gave."""
    groups = text(obs, "group")
    named = groups.filled & ~groups.equals(default_groups(obs, False))
    # Spelling out every row's default is slow, and only a name with a colon can be one.
    if (rows := named & (groups.coded_by([n for n in groups.names if ":" in n]) >= 0)).any():
        named[rows] = ~groups[rows].equals(default_groups(take(obs, rows), True))
    return named


def own_columns(obs: Table) -> dict[str, Text]:
    """Return the user's columns of text, any of which may come to name the patient."""
    ours = ("file", "label", "group", "role")
    return {key: own for key, own in obs.items() if isinstance(own, Text) and key not in ours}


def group_columns(obs: Table) -> list[str]:
    """Name the columns that the groups were taken from."""
    groups = text(obs, "group")
    return [
        name
        for name, own in own_columns(obs).items()
        if own.filled.any() and own.equals(groups)[own.filled].all()
    ]


def same_patients(obs: Table, cells: dict[str, list[str]], grouped_by: list[str]) -> Array:
    """Mark the rows that hold one of another study's `cells`, in a column that groups either."""
    found, names = np.zeros(length(obs), bool), {*grouped_by, *map(str.lower, group_columns(obs))}
    for name in obs:
        if name.lower() in names:
            found |= text(obs, name).coded_by(cells.get(name.lower(), [])) >= 0
    return found
