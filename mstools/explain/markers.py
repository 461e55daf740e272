"""A study's markers: the peaks that drive a model, ranked."""

from mstools.core.bundle import Bundle
from mstools.core.table import Table
from mstools.explain.cases import Case
from mstools.explain.interface import Effort
from mstools.explain.layout import Layout, check_classifies
from mstools.explain.stored import stored_in


def markers_of(
    bundle: Bundle, top: int | None = 20, positive: str | None = None, effort: Effort | None = None
) -> Table:
    """Explain from the bundle alone: by what it stores or, failing that, on made-up rows."""
    check_classifies(bundle)
    stored, effort = stored_in(bundle), effort or Effort()
    if stored is None or effort.method not in (None, stored.method):
        return markers_in(Case.made_up(bundle, effort, positive), top)
    layout = Layout(bundle.recipe, stored.level, stored.peaks, bundle.model.classes, positive)
    return layout.markers(layout.ordered(stored.ranking)[:top], stored, stored.method)


def markers_in(case: Case, top: int | None, rows: int | None = None) -> Table:
    return case.layout.markers(case.studied(rows)[0][:top], case.stored, case.method)
