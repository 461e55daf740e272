"""Makes a plan from the options of ms-split."""

from __future__ import annotations  # or naming a generator would import numpy.random

import logging
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array, among
from mstools.core.columns import column_named
from mstools.core.errors import MsError, counted
from mstools.core.matrix import named_groups, unlabelled_count
from mstools.core.plan import NOT_SCORED, TRAIN, UNUSED, Plan
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, numbers, text
from mstools.splitting.checks import check_fits
from mstools.splitting.groups import Strata, joined_by_copies
from mstools.splitting.holdouts import MORE_GROUPS, drawn, roles, thinned

log = logging.getLogger(__name__)


@record
class Scheme:
    """A size is a share of the groups or, from 1 up, a count."""

    test: float | None = None
    folds: int | None = None
    repeats: int = 1
    leave_one_out: bool = False
    leave_out: str | None = None
    grouped_by: str = "group"
    validation: float | None = None
    train: int | None = None
    thin: float | None = None
    external: Array | None = None  # the rows that the user made the test set

    @property
    def monte_carlo(self) -> bool:
        return self.repeats > 1 and not self.folds


def classes_of(labels: Text) -> list[str]:
    names = labels.present()
    if not names:
        raise MsError("no row has a label", "give ms-bin a sample sheet with a 'label' column")
    if len(names) == 1:
        raise MsError(f"there is only one class, '{names[0]}'", "a classifier needs two or more")
    return names


def column(obs: Table, name: str) -> Text:
    """Return a column that the user named, which every labelled row must fill."""
    cells = text(obs, column_named(obs, name))
    if empty := int((~cells.filled & text(obs, "label").filled).sum()):
        raise MsError(f"'{name}' is empty in {counted(empty, 'labelled row')}", "fill it in")
    return cells


def regrouped(obs: Table, name: str) -> Table:
    """Make another column the group."""
    old = text(obs, "group")
    new = column(obs, name).or_else(old)
    _, pairs = distinct(old.codes, new.codes)
    parts = np.bincount(old.codes[pairs[named_groups(obs)[pairs]]], minlength=1)
    if cut := int((parts > 1).sum()):
        log.warning(
            f"--group {name} cuts up {counted(cut, 'group')} of the 'group' column; "
            "if those are patients, the scores will be too high"
        )
    return obs | {"group": new}


def make_plan(obs: Table, scheme: Scheme, seed: int) -> Plan:
    names, groups = classes_of(text(obs, "label")), text(obs, "group")
    units = joined_by_copies(groups.codes, numbers(obs, "digest"))
    joined = len(groups.present()) - int(units.max()) - 1
    try:
        plan = _held_out(obs, names, units, scheme, seed)
    except MsError as error:
        if not joined:
            raise
        copies = f"groups that hold the same spectrum count as one, which leaves {joined:,} fewer"
        raise MsError(f"{error.problem} ({copies})", error.remedy) from None
    _explain(plan, obs, joined)
    return plan


def _held_out(obs: Table, names: list[str], units: Array, scheme: Scheme, seed: int) -> Plan:
    labels = text(obs, "label")
    classes, labelled = labels.coded_by(names), labels.filled
    random = np.random.default_rng(seed)
    test = _test_rows(units, classes, scheme, random)
    words = [f"test set of {_groups_in(units[test])}"] if test.any() else []
    rest = labelled & ~among(units, test)
    if shared := int((labelled & ~test & ~rest).sum()):
        log.warning(f"leaving out {counted(shared, 'row')} whose group is also in the test set")
    folds, fold_names = np.zeros((0, int(rest.sum()))), []
    if scheme.test and scheme.monte_carlo:
        size = scheme.test
        draws = [drawn("--test", size, units, classes, rest, random) for _ in range(scheme.repeats)]
        folds, fold_names = np.where(np.array(draws)[:, rest], 0, NOT_SCORED), ["1"]
        held = _groups_in(units[draws[0]])
        words.append(f"{scheme.repeats} random splits, each holding out {held}")
    elif scheme.folds:
        folds = _dealt(units[rest], classes[rest], scheme, random)
        fold_names = [str(fold + 1) for fold in range(scheme.folds)]
        repeated = f", {scheme.repeats} repeats" if scheme.repeats > 1 else ""
        words.append(f"{scheme.folds} folds{repeated}")
    elif scheme.leave_one_out or scheme.leave_out:
        cells = column(obs, scheme.leave_out or "group")[rest]
        numbered, first = distinct(cells.codes if scheme.leave_out else units[rest])
        folds, fold_names = numbered[None], cells[first].tolist()
        words.append(f"each {scheme.leave_out or 'group'} left out ({counted(len(first), 'fold')})")
    assigned = np.full((len(folds), len(units)), NOT_SCORED, np.int32)
    assigned[:, rest] = folds
    asked = {"validation": scheme.validation, "train": scheme.train, "thin": scheme.thin}
    words += [f"--{name} {size:g}" for name, size in asked.items() if size]
    dealt = not (scheme.leave_one_out or scheme.leave_out)
    plan = Plan("; ".join(words), units, test, assigned, fold_names, scheme.grouped_by, dealt)
    plan = replace(plan, left_out=scheme.leave_out)
    if any(asked.values()) or (scheme.external is not None and (scheme.external & ~test).any()):
        plan = replace(plan, roles=_roles(plan, classes, scheme, random))
    check_fits(plan, classes, names)
    return plan


def _groups_in(units: Array) -> str:
    return counted(len(set(units.tolist())), "group")


def _test_rows(units: Array, classes: Array, scheme: Scheme, random: np.random.Generator) -> Array:
    labelled: Array = classes >= 0
    if scheme.external is not None:
        if not (scheme.external & labelled).any():
            raise MsError("no labelled row meets --test-where", "check the condition")
        return np.asarray(scheme.external & labelled)
    if scheme.test and not scheme.monte_carlo:
        return drawn("--test", scheme.test, units, classes, labelled, random)
    return np.zeros(len(units), bool)


def _roles(plan: Plan, classes: Array, scheme: Scheme, random: np.random.Generator) -> Array:
    # Thinning has numbers of its own, so that it changes no draw of groups.
    each, thinning = [], random.spawn(1)[0]
    for repeat in [*range(len(plan.folds)), None]:
        scored = plan.scored((repeat, 0) if repeat is not None and scheme.monte_carlo else None)
        rest = (classes >= 0) & plan.apart_from(scored)
        # The final model of random splits is scored by none of them, and takes all groups.
        train = None if repeat is None and scheme.monte_carlo else scheme.train
        own = roles((scheme.validation, train), plan.units, classes, rest, random)
        if scheme.thin:
            left = rest & (own == TRAIN)
            kept = thinned(scheme.thin, plan.units, np.where(left, classes, -1), thinning)
            own[left & ~kept] = UNUSED
        if scheme.external is not None:
            # Pretraining must not take the test cohort's rows that have no label.
            own[scheme.external & (classes < 0)] = UNUSED
        each.append(own)
    return np.array(each)


def _dealt(units: Array, classes: Array, scheme: Scheme, random: np.random.Generator) -> Array:
    count, groups = scheme.folds or 0, len(distinct(units)[1])
    if groups < count:
        fewer = f"use --folds {groups} or fewer, or add groups"
        problem = f"{counted(groups, 'group')} cannot fill {count} folds"
        raise MsError(problem, fewer if groups > len(set(classes.tolist())) else MORE_GROUPS)
    strata = Strata.of(units, classes)
    return np.array([strata.folds(count, random)[units] for _ in range(scheme.repeats)])


def _explain(plan: Plan, obs: Table, joined: int) -> None:
    labelled, groups = text(obs, "label").filled, text(obs, "group")
    unnamed = labelled & ~named_groups(obs)
    if unnamed.any():
        per_file = groups[unnamed].present()[0] in text(obs, "file").names
        which = "no group was given" if unnamed[labelled].all() else "some rows have no group"
        log.warning(f"{which}, so each {'file' if per_file else 'row'} counts as one patient")
    if joined:
        copies = counted(joined, "group")
        log.warning(f"{copies} shared a spectrum with another and now stay with it")
    if unlabelled := unlabelled_count(obs):
        rows = counted(unlabelled, "row")
        log.warning(f"{rows} with no label will be neither trained on nor scored")
    log.info(plan.description)
