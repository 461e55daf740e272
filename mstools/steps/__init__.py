"""Recipe steps. A new step is one function or two, and one line in STEPS."""

from collections.abc import Callable

from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.recipe import Params, State
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.steps import gaps, scaling, selection


@record
class Kind:
    """A step is learned if it has `fit`, which is only ever given training rows.

    `apply` treats each row on its own. A state with `columns` keeps only those columns.
    """

    apply: Callable[[Block, State], Block]
    fit: Callable[[Rows, Text, Params], State] | None = None
    keeps_zeros: bool = True  # if not, `apply` is given dense blocks


STEPS = {
    "tic": Kind(scaling.tic),
    "max": Kind(scaling.maximum),
    "sqrt": Kind(scaling.square_root),
    "log": Kind(scaling.logarithm),
    "standardize": Kind(scaling.standardize, scaling.fit_standardize, keeps_zeros=False),
    "impute": Kind(gaps.impute, gaps.fit_impute),
    "abundance": Kind(selection.select, selection.fit_abundance),
    "ttest": Kind(selection.select, selection.fit_ttest),
}


def kind_of(name: str) -> Kind:
    if name not in STEPS:
        raise MsError(f"the step '{name}' is unknown to this version", "upgrade mstools")
    return STEPS[name]
