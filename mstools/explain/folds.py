"""What a bundle keeps of each fit, so that it can be explained without its spectra."""

from collections.abc import Sequence

from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.frame import Frame
from mstools.core.recipe import State, Step


def importances_of(
    steps: Sequence[Step], model: Fitted, training: Frame, scored: Frame | None, compute: Compute
) -> State:
    """The frames are as they were before `steps`. The final fit scores no rows."""
    return {}
