"""A study's markers: the peaks that drive a model, ranked."""

import logging

from mstools.core.bundle import Bundle
from mstools.core.table import Table
from mstools.explain.cases import Case
from mstools.explain.interface import Effort
from mstools.explain.layout import Layout, check_classes
from mstools.explain.stored import stored_in

log = logging.getLogger(__name__)


def markers_of(
    bundle: Bundle, top: int | None = 20, positive: str | None = None, effort: Effort | None = None
) -> Table:
    """Explain from the bundle alone: by what it stores or, failing that, on made-up rows."""
    check_classes(bundle, positive)
    stored, effort = stored_in(bundle), effort or Effort()
    if stored is None or effort.method not in (None, stored.method):
        return markers_in(Case.made_up(bundle, effort, positive), top)
    if not stored.whole:
        log.warning(
            "the study was too large to read again, so this rests on its first rows; "
            "give its matrix as PATH to explain and test all of it"
        )
    layout = Layout(bundle.recipe, stored.level, stored.peaks, bundle.model.classes, positive)
    return layout.markers(layout.ordered(stored.ranking)[:top], stored, stored.method)


def markers_in(case: Case, top: int | None, rows: int | None = None) -> Table:
    return case.layout.markers(case.studied(rows)[0][:top], case.stored, case.method)
