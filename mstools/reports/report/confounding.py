"""The audit's findings, and the scores within and without each site."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.table import text
from mstools.evaluation import audit
from mstools.evaluation.confounders import ACQUISITION, MEASURE, MEASURES
from mstools.evaluation.held_out import plan_of
from mstools.evaluation.metrics import observed
from mstools.evaluation.predictions import Predictions, by_group
from mstools.evaluation.results import LEFT_OUT, Result
from mstools.reports.colours import in_order
from mstools.reports.report.blocks import Block, Paragraph, grid
from mstools.reports.report.lookup import Scores, capital, cell, in_words, main_metric, where
from mstools.reports.report.study import class_sizes, rows_of

_GRADES = {
    audit.STRONG: "Strong: it may explain the score",
    audit.WEAK: "Weak, but more than chance",
    audit.GUARDED: "More than chance, but the split leaves each value out",
    audit.RESTATES: "Restates, refines or describes the label; not counted",
    audit.CLEAR: "No sign",
}
_MOST_COLUMNS, _MOST_VALUES = 3, 20


def audit_in_words(result: Result) -> str:
    tested = [found for found in result.findings if found.grade != audit.RESTATES]
    if not tested:
        return ""
    titles = in_words(found.title for found in tested)
    words = f"Confounding was checked by predicting the label from {titles}, one at a time"
    signs = [str(found) for found in tested if found.grade != audit.CLEAR]
    return f"{words}: {in_words(signs, 4)}." if signs else f"{words}; none was significant."


def findings(result: Result) -> Iterator[Block]:
    yield Paragraph(
        "If the classes were measured apart, a model can score well without learning anything of "
        "them. Here each patient is called from one fact alone, by the other patients that share "
        "its value or lie next to it in order."
    )
    lines = (
        [
            capital(found.title),
            f"{found.groups:,}",
            f"{found.score:.3f}",
            f"{found.chance:.2f}",
            f"{found.p:.2g}",
            _GRADES[found.grade],
        ]
        for found in result.findings
    )
    yield grid(
        "",
        ["Predicted from", "Patients", "Balanced accuracy", "Chance", "p", "Finding"],
        lines,
        (0, 5),
        "A score below chance is given as chance. p is from shuffling the patients' labels, and is "
        "corrected for the number of tests. The axis starts and ends at a spectrum's first and "
        "last signal.",
    )
    kinds = {found.kind for found in result.findings}
    if ACQUISITION not in kinds:
        yield Paragraph(
            "Batch, site and run order were not checked: no column names one that varies between "
            "patients. Add them to the sample sheet."
        )
    if not (result.bundle and result.bundle.measures):
        kind = "this bundle; train it again to check them" if result.bundle else "a table"
        yield Paragraph(f"The TIC and the axis are not recorded in {kind}.")
    elif same := [
        title
        for name, title in MEASURES.items()
        if not any((own.name, own.kind) == (name, MEASURE) for own in result.findings)
    ]:
        yield Paragraph(f"The same for all patients, or not measurable: {in_words(same)}.")


def sites(result: Result, scores: Scores) -> Iterator[Block]:
    obs, _ = rows_of(result)
    names = [
        found.name
        for found in result.findings
        if (found.kind == ACQUISITION or found.grade == audit.STRONG)
        and not found.ordered
        and len(text(obs, found.name).present()) <= _MOST_VALUES
    ]
    for name in dict.fromkeys([*names[:_MOST_COLUMNS], *result.left_out]):
        yield _by_value(result, name, scores)


def _by_value(result: Result, name: str, scores: Scores) -> Block:
    obs, _ = rows_of(result)
    rows, refit = result.sets[0], result.left_out.get(name)
    column = next(own for own in (name, *obs) if own in obs and own.lower() == name.lower())
    cells, scored = text(obs, column), text(rows.obs, column)

    def left_out(subset: str) -> str:
        return cell(scores.find(result.name, "cv", main_metric(rows) + LEFT_OUT, subset=subset))

    def line(value: str) -> list[str]:
        sizes = class_sizes(result, cells.coded_by([value]) == 0)
        counts = [f"{label}: {own:,}" for label, (own, _) in sizes.items() if own]
        within = _within(rows, np.flatnonzero(scored.coded_by([value]) == 0))
        return [
            value,
            "; ".join(counts[:12]) + "; …" * (len(counts) > 12),
            within,
            left_out(f"{name}={value}"),
        ]

    values = in_order(cells[text(obs, "label").filled].present())
    note = "Scores are balanced accuracies by patient." if rows.called else "Scores are AUCs."
    if isinstance(refit, Predictions):
        note += f" 'Left out' is by a model trained on the others, and is {left_out(name)} for all "
        note += "together. For a value with one class, it is the share called correctly."
    elif refit:
        note += f" There is no score with each left out: {refit}."
    elif result.bundle and (plan_of(result.bundle).left_out or "").lower() == name.lower():
        note += " Each was scored by a model trained on the others."
    elif result.bundle:
        note += f" To train with each left out, give --data MATRIX --leave-out {name}."
    header = [name, "Patients", f"Score {where(rows)}", "Left out"]
    return grid(f"By {name}", header, map(line, values), (0, 1), note, len(values))


def _within(rows: Predictions, members: Array) -> str:
    if not len(members):
        return ""
    if np.ptp(rows.labels[members]) == 0:
        return "one class"
    return f"{observed(by_group(rows.part(members)), None).get(main_metric(rows), np.nan):.3f}"
