"""Steps that keep the best columns."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.core.rows import Rows
from mstools.steps.interface import Kind
from mstools.steps.statistics import column_moments, present_counts, spread


def select(frame: Frame, step: Step) -> Frame:
    return replace(frame, rows=frame.rows.columns(step.state["columns"]))


def best(scores: Array, params: Params) -> State:
    """Break ties towards the higher position, as scikit-learn does.

    If none reaches a threshold the best one stays, so that no fold is left without features.
    """
    top = int(params.get("top") or max((scores >= params["threshold"]).sum(), 1))
    columns = np.sort(np.argsort(scores, kind="stable")[-top:])
    return {"columns": columns, "scores": scores[columns]}


def variances(rows: Rows) -> Array:
    sums, squares = column_moments(rows)
    return spread(sums, squares, rows.count) / rows.count


def compared_classes(frame: Frame, method: str) -> tuple[list[str], Array]:
    """Return the classes' names, and each row's place among them."""
    names = frame.labels.present()
    if len(names) < 2:
        found = f"only the class '{names[0]}'" if names else "no labels"
        raise MsError(
            f"{method} compares classes, but the rows have {found}",
            "give ms-bin a sample sheet with two or more labels",
        )
    return names, frame.labels.coded_by(names)


def fit_variance(frame: Frame, params: Params) -> State:
    return best(variances(frame.rows), params)


def fit_prevalence(frame: Frame, params: Params) -> State:
    return best(present_counts(frame.rows) / frame.rows.count, params)


def fit_abundance(frame: Frame, params: Params) -> State:
    sums, _ = column_moments(frame.rows)
    return best(sums / frame.rows.count, params)


def fit_ttest(frame: Frame, params: Params) -> State:
    """Rank by the share of variance between classes: the order of Student's t and ANOVA's F."""
    rows, (names, classes) = frame.rows, compared_classes(frame, "ttest")
    moments = rows.moments(classes, len(names))
    sums, squares = moments[:-1], moments[-1]
    sizes, totals = np.bincount(classes)[:, None], sums.sum(axis=0)
    between = (sizes * (sums / sizes - totals / rows.count) ** 2).sum(axis=0)
    total = spread(totals, squares, rows.count)
    share = np.divide(between, total, out=np.full(rows.width, -1.0), where=total > 0)
    # Columns filled in one row alone tie exactly; rounding keeps noise from ordering them.
    return best(share.round(12), params)


ABUNDANCE = Kind(select, fit_abundance)
TTEST = Kind(select, fit_ttest)
VARIANCE = Kind(select, fit_variance)
PREVALENCE = Kind(select, fit_prevalence, gaps=True)
