"""The rows of a study, and how they were split."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import counted
from mstools.core.matrix import named_groups, unlabelled_count
from mstools.core.plan import NOT_SCORED, VALIDATION
from mstools.core.roles import is_control
from mstools.core.table import Table, join, text
from mstools.evaluation.held_out import plan_of
from mstools.evaluation.identity import group_numbers
from mstools.evaluation.results import Result
from mstools.reports.colours import in_order
from mstools.reports.report.blocks import Block, Facts, Paragraph, Words, grid
from mstools.reports.report.lookup import in_words, patients, sets_of, where


def rows_of(result: Result) -> tuple[Table, Array]:
    """Return all rows, scored or not, and their groups."""
    if result.bundle:
        return result.bundle.validation.obs, plan_of(result.bundle).units
    first, *others = sets = [rows.complete or rows for rows in result.sets]
    obs = join([rows.obs for rows in sets])
    return obs, group_numbers(obs) if others else first.groups


def _count(groups: Array) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def patients_by_class(groups: Array, labels: Array, classes: int) -> Array:
    return np.array([_count(groups[labels == code]) for code in range(classes)])


def unnamed_unit(result: Result) -> str:
    """Return what stands in for the patient, if some labelled rows name none."""
    obs = result.bundle.validation.obs if result.bundle else result.sets[0].obs
    groups, files = text(obs, "group"), text(obs, "file")
    if not result.bundle:
        return "" if groups.filled.all() else "file" if files.filled.any() else "row"
    unnamed = text(obs, "label").filled & ~named_groups(obs)
    return "" if not unnamed.any() else "file" if groups.equals(files)[unnamed].any() else "row"


def size_of(result: Result) -> str:
    obs, groups = rows_of(result)
    groups = groups[text(obs, "label").filled]
    return f"{counted(len(groups), 'spectrum')} from {counted(_count(groups), 'patient')}"


def class_sizes(result: Result, marked: Array | None = None) -> dict[str, tuple[int, int]]:
    """Count each class's patients and spectra, among the marked rows."""
    obs, groups = rows_of(result)
    names = in_order(text(obs, "label").present())
    labels = text(obs, "label").coded_by(names)
    labels = labels if marked is None else np.where(marked, labels, -1)
    rows = np.bincount(labels[labels >= 0], minlength=len(names)).tolist()
    counts = zip(patients_by_class(groups, labels, len(names)).tolist(), rows, strict=True)
    return dict(zip(names, counts, strict=True))


def data(result: Result) -> Iterator[Block]:
    obs, groups = rows_of(result)
    sizes, labelled = class_sizes(result), text(obs, "label").filled
    files = text(obs, "file")[labelled].present()
    mixed = sum(own for own, _ in sizes.values()) > _count(groups[labelled])
    column = plan_of(result.bundle).grouped_by if result.bundle else "group"
    unit = unnamed_unit(result)
    facts: dict[str, Words] = {
        "Labelled": size_of(result) + ". Some patients have several labels." * mixed,
        "A patient is": f"a {unit}, unless named" if unit else f"a value of the column '{column}'",
    }
    if files:
        some = f"{len(files):,}, such as {files[0]}"
        facts["Files"] = in_words(files) if len(files) < 4 else some
    unused = {"blank or QC": int(is_control(obs).sum()), "unlabelled": unlabelled_count(obs)}
    if any(unused.values()):
        facts["Not scored"] = ", ".join(f"{n:,} {kind}" for kind, n in unused.items() if n)
    yield Facts(facts)
    lines = ([name, f"{own:,}", f"{rows:,}"] for name, (own, rows) in sizes.items())
    yield grid("", ["Class", "Patients", "Spectra"], lines)


def split_in_words(result: Result) -> str:
    if not result.bundle:
        return ""
    plan = plan_of(result.bundle)
    folds, repeats, words = len(plan.fold_names), len(plan.folds), []
    if plan.test.any():
        words.append(
            f"A test set of {patients(sets_of(result)[0])} was held out from all fitting, and "
            "scored by the final model."
        )
    if not repeats:
        return words[0]
    if plan.left_out:
        kind = f"cross-validation with each {plan.left_out} left out in turn ({folds:,} folds)"
    elif not plan.dealt:
        kind = f"cross-validation with each patient left out in turn ({folds:,} folds)"
    elif folds == 1:
        kind = f"{repeats} random splits, stratified by class"
    else:
        kind = f"stratified {folds}-fold cross-validation"
        kind += f", repeated {repeats} times" * (repeats > 1)
    whom = "The other patients" if words else "Patients"
    return " ".join([*words, f"{whom} were scored by {kind}."])


def split(result: Result) -> Iterator[Block]:
    if not result.bundle:
        sets = (f"{patients(rows)} {where(rows)}" for rows in sets_of(result))
        yield Paragraph(f"The table scores {in_words(sets)}. It records no training rows.")
        return
    plan = plan_of(result.bundle)
    yield Paragraph(
        f"{split_in_words(result)} No fit, and no learned step, used any spectrum of a patient "
        "that it scored." + f" In full: {plan.description}." * (plan.roles is not None)
    )
    parts = {
        "Final model's training": plan.given(None),
        "Validation": plan.given(None, VALIDATION),
        "Cross-validated": (plan.folds != NOT_SCORED).any(axis=0),
        "Test set": plan.test,
    }
    sizes = {name: class_sizes(result, rows) for name, rows in parts.items() if rows.any()}
    lines = (
        [name, *("{:,} ({:,})".format(*own[name]) for own in sizes.values())]
        for name in next(iter(sizes.values()))
    )
    yield grid("Patients, with their spectra in brackets", ["Class", *sizes], lines)
