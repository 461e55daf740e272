"""Steps that keep the best columns."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block
from mstools.steps.scaling import column_moments, spread


def select(block: Block, state: State) -> Block:
    return block.columns(state["columns"])


def _best(scores: Array, top: int) -> State:
    """Break ties towards the higher position, as scikit-learn does."""
    columns = np.sort(np.argsort(scores, kind="stable")[-top:])
    return {"columns": columns, "scores": scores[columns]}


def fit_abundance(frame: Frame, params: Params) -> State:
    rows = frame.rows
    sums = np.zeros(rows.width)
    for block in rows.blocks():
        block.add_columns_to(sums)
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
    sums, squares = column_moments(rows, classes, len(names))
    sizes, totals = np.bincount(classes)[:, None], sums.sum(axis=0)
    between = (sizes * (sums / sizes - totals / rows.count) ** 2).sum(axis=0)
    total = spread(totals, squares, rows.count)
    share = np.divide(between, total, out=np.full(rows.width, -1.0), where=total > 0)
    # Columns filled in one row alone tie exactly; rounding keeps noise from ordering them.
    return _best(share.round(12), params["top"])


ABUNDANCE = Kind(by_block(select), fit_abundance)
TTEST = Kind(by_block(select), fit_ttest)
