"""The patients that were called wrongly."""

from collections.abc import Iterator

import numpy as np

from mstools.core.errors import counted
from mstools.core.table import take, text
from mstools.evaluation.predictions import PROBABILITIES, Predictions, by_group, pools_of
from mstools.evaluation.results import Result
from mstools.reports.report.blocks import MOST_LINES, Block, Paragraph, grid
from mstools.reports.report.lookup import capital, sets_of, where


def mistakes(result: Result) -> Iterator[Block]:
    for rows in sets_of(result):
        if rows.called:
            yield _of_set(rows, listed=result.bundle is not None)
        else:
            yield Paragraph("Scores call no class without --positive and --threshold.")


def _of_set(rows: Predictions, listed: bool) -> Block:
    wrong = rows.scored & (rows.calls != rows.labels)
    if not wrong.any():
        return Paragraph(f"{capital(where(rows))}, every spectrum is called correctly.")
    # A case is a patient's rows of one label, numbered as by_group orders them.
    grouped = by_group(rows)
    cases = (
        np.arange(len(rows.labels)) if grouped is rows else pools_of(rows.groups, rows.labels)[0]
    )
    times, errors = rows.scored.sum(axis=0), wrong.sum(axis=0)
    own = np.where(rows.scored, rows.values[:, np.arange(len(cases)), rows.labels], 0).sum(axis=0)
    sizes, answers = np.bincount(cases), np.bincount(cases, times)
    shares, beliefs = (np.bincount(cases, each) / answers for each in (errors, own))
    missed = grouped.scored & (grouped.calls != grouped.labels)
    order = np.lexsort((beliefs, -shares, -missed.sum(axis=0) / grouped.scored.sum(axis=0)))
    several, repeated = sizes.max() > 1, len(wrong) > 1
    files = np.count_nonzero(np.bincount(text(rows.obs, "file").codes + 1))

    def line(case: int) -> list[str]:
        members = np.flatnonzero(cases == case)
        worst = members[np.argmin(own[members] / times[members])]
        cells = take(rows.obs, np.array([worst]))
        group, file, spectrum, name = (
            text(cells, key).tolist()[0] for key in ("group", "file", "spectrum", "id")
        )
        place = file
        if spectrum and files < len(cases):
            place = f"{file} [{spectrum}]" if files > 1 else spectrum
        calls = grouped.calls[missed[:, case], case]
        called = rows.classes[np.bincount(calls).argmax()] if len(calls) else "correctly"
        if grouped.blank is not None and grouped.blank[:, case].all():
            called = "no answer"
        if repeated and len(calls):
            called += f" ({len(calls)} of {grouped.scored[:, case].sum()} repeats)"
        return [
            group or name or f"row {worst + 1}",
            rows.classes[rows.labels[worst]],
            called,
            f"{shares[case]:.{int(shares[case] < 0.01)}%} of {sizes[case]:,}" if several else "",
            f"{beliefs[case]:.3f}" if rows.kind == PROBABILITIES else "",
            "" if place == group else place,
        ]

    total = int(np.count_nonzero(shares))
    caption = f"Wrong {where(rows)}{' in some repeat' * repeated}: "
    caption += f"{int(missed.any(axis=0).sum()):,} of {counted(len(sizes), 'answer')} by patient"
    if several:
        caption += f"; {total:,} with a wrong spectrum"
    header = ["Patient", "Label", "Called", "Spectra wrong", "P(label)"]
    return grid(
        caption,
        [*header, "Worst spectrum" if several else "Spectrum"],
        map(line, order[shares[order] > 0][:MOST_LINES].tolist()),
        (0, 1, 2, 5),
        "The worst come first. P(label) is the mean probability of the true class."
        + " ms-eval --predictions lists every row." * listed,
        total,
    )
