"""What the scores show, in plain words, and what speaks against taking them as they are."""

from collections.abc import Iterator, Sequence

import numpy as np

from mstools.core.errors import counted
from mstools.evaluation.audit import RESTATES, STRONG, WEAK, sites_among
from mstools.evaluation.confounders import ACQUISITION, MEASURE, OTHER
from mstools.evaluation.held_out import plan_of
from mstools.evaluation.predictions import Predictions
from mstools.evaluation.results import LEFT_OUT, Result
from mstools.evaluation.scores import ALPHA, Score
from mstools.reports.report.blocks import Block, Bullets, Heading, Paragraph
from mstools.reports.report.comparisons import conclusions
from mstools.reports.report.lookup import (
    Scores,
    capital,
    chance_of,
    classes_scored,
    in_words,
    levels_of,
    main_metric,
    patients,
    phrase,
    sets_of,
    where,
)
from mstools.reports.report.study import patients_by_class, unnamed_unit

_FEW_PATIENTS = 10
_LITTLE = 0.3  # of the way from chance to a perfect score


def verdict(results: Sequence[Result], scores: Scores) -> Iterator[Block]:
    caveats = [list(_caveats(result, scores)) for result in results]
    shared = [caveat for caveat in caveats[0] if all(caveat in own for own in caveats)]
    several = len(results) > 1
    for result, own in zip(results, caveats, strict=True):
        if several:
            yield Heading(result.name)
        headline, sound = _headline(result, scores)
        yield Paragraph(headline, "headline " + ("sound" if sound else "doubtful"))
        yield from (Paragraph(sentence(result, rows, scores)) for rows in sets_of(result))
        yield Bullets([caveat for caveat in own if caveat not in shared])
    if several:
        yield Heading("Together")
        yield Paragraph(" ".join(conclusions(results, scores)))
        shared.append("The best score of several is optimistic, since luck helped to choose it.")
    elif results[0].bundle and sets_of(results[0])[0].set == "cv":
        shared.append("There is no test set. If this is the best of many tries, it is optimistic.")
    yield Bullets(shared)


def sentence(result: Result, rows: Predictions, scores: Scores) -> str:
    main, each = (scores.main(result, rows, level) for level in ("group", "spectrum"))
    place = f"{capital(where(rows))}, with {patients(rows)}"
    if not main or not each:
        return f"{place} of one class, there is no score."
    name = "balanced accuracy" if rows.called else "AUC"
    words = f"{place}, the {name} is {phrase(main)}, where chance is {chance_of(rows):.2f}."
    if len(levels_of(rows)) > 1:
        words += f" Over their {counted(len(rows.labels), 'spectrum')} it is {phrase(each)}."
    return words


def _beats(row: Score | None, rows: Predictions) -> bool:
    return bool(row and row.low is not None and row.low > chance_of(rows))


def _headline(result: Result, scores: Scores) -> tuple[str, bool]:
    first, *others = sets = sets_of(result)
    main = scores.main(result, first)
    if len(classes_scored(first)) < 2 or not main or main.high is None:
        return f"There are too few patients or classes {where(first)} to judge the model.", False
    if main.high < chance_of(first):
        return f"The model does worse than chance {where(first)}.", False
    beaten = [_beats(scores.main(result, rows), rows) for rows in sets]
    if not any(beaten):
        return "This study does not show that the model does better than chance.", False
    if strong := [found.title for found in result.findings if found.grade == STRONG]:
        return f"The score may be due to confounding: {strong[0]} alone predicts the label.", False
    if others and not all(beaten):
        good, bad = (where(sets[beaten.index(own)]) for own in (True, False))
        return f"The model beats chance {good}, but that is not confirmed {bad}.", False
    for name, rows, row in _left_out(result, scores):
        if not _beats(row, rows):
            return f"The model beats chance, but is not shown to do so for a new {name}.", False
    if (tested := scores.find(result.name, first.set, "permutation_p")) and tested.value > ALPHA:
        return "The interval is above chance, but the permutation test does not confirm it.", False
    worst = scores.find(result.name, first.set, "balanced_accuracy_worst")
    if worst and not _beats(worst, first):
        return "The model beats chance, but only if the rows with no answer are ignored.", False
    whom = "patients that it has not seen" if result.bundle else "these patients"
    if main.value < chance_of(first) + _LITTLE * (1 - chance_of(first)):
        return f"The model does only a little better than chance on {whom}.", False
    return f"The model does better than chance on {whom}.", True


def _left_out(result: Result, scores: Scores) -> Iterator[tuple[str, Predictions, Score]]:
    for name, rows in result.left_out.items():
        if isinstance(rows, str) or len(classes_scored(rows)) < 2:
            continue
        if row := scores.find(result.name, rows.set, main_metric(rows) + LEFT_OUT, subset=name):
            yield name, rows, row


def left_out_sentences(result: Result, scores: Scores) -> Iterator[str]:
    for name, rows, row in _left_out(result, scores):
        yield (
            f"With each {name} left out of training in turn, the balanced accuracy of "
            f"{patients(rows)} is {phrase(row)}."
        )


def _caveats(result: Result, scores: Scores) -> Iterator[str]:
    rows = sets_of(result)[0]
    main = scores.main(result, rows)
    if main and main.low is not None and main.high is not None:
        if main.low <= chance_of(rows) <= main.high:
            yield f"The interval {where(rows)} includes chance."
        yield from _of_audit(result, main.low)
    yield from left_out_sentences(result, scores)
    if result.bundle:
        plan = plan_of(result.bundle)
        tried = {name.lower() for name in (*result.left_out, plan.left_out or "")}
        if untried := [name for name in sites_among(result.findings) if name.lower() not in tried]:
            yield f"The model has not been scored with each {' or '.join(untried[:3])} left out."
    if tested := scores.find(result.name, rows.set, "permutation_p"):
        yield f"Against models trained on shuffled labels, p = {tested.value:.2g}."
    yield from _of_classes(result, rows, scores)
    yield from _of_unanswered(result, rows, scores)
    if unit := unnamed_unit(result):
        yield (
            f"No patient is named for some or all spectra, so each {unit} counts as one. If "
            "several come from one patient, the score is too high and its interval too narrow."
        )
    if not result.bundle and "seen" not in rows.obs:
        yield "The table does not say whether the model learned from these patients."
    if scores.request.as_published:
        yield "With --as-published, folds count as independent, and p-values are too small."


def _of_audit(result: Result, low: float) -> Iterator[str]:
    for found in result.findings:
        if found.grade == STRONG:
            also = " The disease itself may cause this." if found.kind == MEASURE else ""
            yield f"{capital(str(found))}. The model may have learned that instead.{also}"
        elif found.grade == WEAK and found.score >= low:
            yield f"{capital(str(found))}, which could account for much of the score."
        elif found.grade == RESTATES and found.name == "file":
            yield "No file holds two classes. That is harmless unless each was measured apart."
        elif found.grade == RESTATES and found.kind == OTHER:
            yield (
                f"{capital(found.title)} restates or refines the label. If it describes how the "
                "samples were measured, the study is wholly confounded."
            )
    if not any(found.kind == ACQUISITION for found in result.findings):
        yield "No batch, site or run order is recorded that could be checked for confounding."


def _of_classes(result: Result, rows: Predictions, scores: Scores) -> Iterator[str]:
    sizes = patients_by_class(rows.groups, rows.labels, len(rows.classes))
    if few := [rows.classes[n] for n in np.flatnonzero((sizes > 0) & (sizes < _FEW_PATIENTS))]:
        all_few = len(few) == np.count_nonzero(sizes)
        whose = "each class" if all_few else in_words((f"'{name}'" for name in few), 4)
        yield f"Fewer than ten patients of {whose} were scored {where(rows)}."
    found = (scores.find(result.name, rows.set, "sensitivity", subset=n) for n in rows.classes)
    worst = min(filter(None, found), key=lambda row: row.value, default=None)
    if worst and worst.value < 0.5:
        share = f"Only {worst.value:.0%}" if worst.value else "None"
        yield f"{share} of the patients of '{worst.subset}' are called correctly."


def _of_unanswered(result: Result, rows: Predictions, scores: Scores) -> Iterator[str]:
    share = scores.find(result.name, rows.set, "answered", "spectrum")
    if share and share.value < 1:
        words = f"The model answered {share.value:.1%} of the rows. Rejected ones are scored too"
        if worst := scores.find(result.name, rows.set, "balanced_accuracy_worst"):
            words += (
                ". Those that could not be read are left out; counted as wrong, they leave a "
                f"balanced accuracy of {phrase(worst)}"
            )
        yield words + "."
