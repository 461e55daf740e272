"""Steps that keep the best columns."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.steps.interface import Kind
from mstools.steps.scaling import spread


def select(frame: Frame, step: Step) -> Frame:
    return replace(frame, rows=frame.rows.columns(step.state["columns"]))


def _best(scores: Array, top: int) -> State:
    """Break ties towards the higher position, as scikit-learn does."""
    columns = np.sort(np.argsort(scores, kind="stable")[-top:])
    return {"columns": columns, "scores": scores[columns]}


def fit_abundance(frame: Frame, params: Params) -> State:
    rows = frame.rows
    sums, _ = rows.moments(np.zeros(rows.count, int), 1)
    return _best(sums / rows.count, params["top"])


def fit_ttest(frame: Frame, params: Params) -> State:
    """Rank by the share of variance between classes: the order of Student's t and ANOVA's F."""
    rows, labels = frame.rows, frame.labels
    names = labels.present()
    if len(names) < 2:
        found = f"only the class '{names[0]}'" if names else "no labels"
        raise MsError(
            f"ttest compares classes, but the rows have {found}",
            "give ms-bin a sample sheet with two or more labels",
        )
    classes = labels.coded_by(names)
    moments = rows.moments(classes, len(names))
    sums, squares = moments[:-1], moments[-1]
    sizes, totals = np.bincount(classes)[:, None], sums.sum(axis=0)
    between = (sizes * (sums / sizes - totals / rows.count) ** 2).sum(axis=0)
    total = spread(totals, squares, rows.count)
    share = np.divide(between, total, out=np.full(rows.width, -1.0), where=total > 0)
    # Columns filled in one row alone tie exactly; rounding keeps noise from ordering them.
    return _best(share.round(12), params["top"])


ABUNDANCE = Kind(select, fit_abundance)
TTEST = Kind(select, fit_ttest)
