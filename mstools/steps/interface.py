"""What a step provides."""

from collections.abc import Callable, Sequence

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.core.record import record
from mstools.core.table import Table


@record
class Kind:
    """A step is learned if it has `fit`, which is only ever given training rows.

    `apply` is lazy, streams, and never reads labels. A state with `columns` keeps those input
    columns; one with `positions` makes new columns there. Either way the chain sets the frame's
    positions.
    """

    apply: Callable[[Frame, Step], Frame]
    fit: Callable[[Frame, Params], State] | None = None
    prepare: Callable[[Array, Params], State] | None = None  # a state from the positions alone
    dense: bool = False  # `apply` and `fit` are given dense blocks
    gaps: bool = False  # it copes with missing values
    ignores_empty_bins: bool = False  # so matrices of unequal extent still join after it
    joint: bool = False  # a row's result depends on other rows, so they must come all at once
    pools: Callable[[Frame, Params], Array] | None = None  # the row that each row is merged into
    # Refuses a study by its rows' annotations and the earlier steps. It sees no values.
    check: Callable[[Table, Sequence[Step], Params], None] | None = None


def by_block(function: Callable[[Block, State], Block]) -> Callable[[Frame, Step], Frame]:
    """Make `apply` from a function of each block and the state."""

    def apply(frame: Frame, step: Step) -> Frame:
        width = len(step.positions_after(frame.positions))
        return frame.map(lambda block: function(block, step.state), width)

    return apply
