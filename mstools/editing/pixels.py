"""The options of ms-label that need rows to be pixels."""

import logging

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.record import record
from mstools.core.table import Table
from mstools.imaging.regions import Regions
from mstools.imaging.slides import slides_of
from mstools.imaging.tissue import on_tissue, totals_of, under_mask

log = logging.getLogger(__name__)


@record
class PixelEdits:
    """Each method is named after its option."""

    annotations: Regions
    smooth: float
    seed: int

    def regions(self, pattern: str, matrix: Matrix) -> Table:
        return self.annotations.labelled(pattern, matrix.obs)

    def mask(self, pattern: str, matrix: Matrix) -> Array:
        slides = slides_of(matrix.obs, self.annotations.slide)
        staying = under_mask(matrix.obs, pattern, self.annotations.placement, slides)
        return _reported(staying, matrix)

    def tissue(self, rule: float | str, matrix: Matrix) -> Array:
        if steps := matrix.recipe.steps:
            raise MsError(f"after '{steps[0]}' the TIC is lost", "put --tissue right after ms-bin")
        return _reported(on_tissue(matrix.obs, totals_of(matrix.rows), rule), matrix)

    def segment(self, count: int, matrix: Matrix) -> Table:
        from mstools.imaging.segments import segments_of

        segments = segments_of(matrix.restart_frame(), count, self.smooth, self.seed)
        return matrix.obs | {"segment": segments}


def _reported(staying: Array, matrix: Matrix) -> Array:
    if not staying.any():
        raise MsError("no pixel is on tissue", "give a lower TIC, or --tissue auto")
    if lost := int((matrix.labels.filled & ~staying).sum()):
        log.warning(f"dropping {counted(lost, 'labelled pixel')} as off the tissue")
    return staying
