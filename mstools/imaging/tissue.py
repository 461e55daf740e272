"""Tells the pixels on tissue from those beside it."""

import logging

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import about, counted
from mstools.core.rows import Rows
from mstools.core.table import Table, length
from mstools.imaging.placement import Placement, files_for, only_slide
from mstools.imaging.slides import Slide, slides_of

log = logging.getLogger(__name__)
# The best cut explains 0.64 of the variance of one bell curve, and 0.75 of a flat one.
_CLEAR_CUT = 0.75
_LEAST_CONTRAST = np.log(2)


def totals_of(rows: Rows) -> Array:
    return np.concatenate([block.reduce_rows(np.add) for block in rows.blocks()])


def on_tissue(obs: Table, totals: Array, rule: float | str) -> Array:
    """Mark the rows by a least total or by each slide's own cut. Only pixels can fail."""
    marked = np.ones(length(obs), bool)
    for slide in slides_of(obs):
        own = totals[slide.rows]
        marked[slide.rows] = own >= (_cut(own, slide) if isinstance(rule, str) else rule)
    return marked


def _cut(totals: Array, slide: Slide) -> float:
    """Otsu's threshold on the logarithms, if they fall into two clear heaps."""
    ordered = np.sort(totals[totals > 0])
    if len(ordered) < 2:
        return np.finfo(float).tiny
    logs = np.log(ordered)
    logs -= logs.mean()
    below, sums = np.arange(1, len(logs)), logs.cumsum()[:-1]
    contrasts = -sums / below - sums / below[::-1]
    best = int(np.argmax(between := contrasts**2 * below * below[::-1] / len(logs)))
    if between[best] > _CLEAR_CUT * (logs @ logs) and contrasts[best] > _LEAST_CONTRAST:
        log.info(f"{slide.name}: tissue has a TIC of {ordered[best + 1]:.6g} or more")
        return float(ordered[best + 1])
    log.warning(
        f"{slide.name}: the TIC sets no background apart, so all {counted(len(logs), 'pixel')} "
        "with signal count as tissue; give a number, or use ms-label --segment"
    )
    return float(ordered[0])


def under_mask(obs: Table, pattern: str, placement: Placement, slides: list[Slide]) -> Array:
    """Mark the rows that a picture shows as tissue, and all rows of the slides that have none."""
    from mstools.imaging.pictures import mask_in

    marked = np.ones(length(obs), bool)
    for path, own in files_for(pattern, slides):
        with about(path):
            slide = only_slide(own)
            marked[slide.rows] = mask_in(path, slide, placement, slides)
    return marked
