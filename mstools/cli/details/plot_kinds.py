"""The kinds of figure that ms-plot draws, with the inputs and options that each takes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from mstools.core.errors import MsError, listing

if TYPE_CHECKING:
    from mstools.reports.inputs.sources import Source

_SORTS = {
    "raw": "raw spectra",
    "matrix": "a matrix",
    "bundle": "a bundle",
    "predictions": "a table of predictions",
    "scores": "a table of scores",
    "markers": "a table of markers",
    "contributions": "a table of contributions",
    "traces": "a table of chromatograms",
    "trials": "a table of trials",
    "choices": "a table of choices",
    "sobol": "a table of Sobol indices",
    "crossing": "a cross-validation matrix",
    "drift": "a table of drift",
}


class Kind(NamedTuple):
    function: str  # in mstools.reports, from an Asked to a Figure or a Sheet
    sorts: str
    options: str = ""
    sketched: bool = False
    maker: str = ""  # of the only table that it takes


_ROWS, _HELD = "raw matrix", "bundle predictions"
_SEARCHES, _HELD_OR_SCORES = "bundle trials choices", f"{_HELD} scores"
_RUNS = "samples label_from polarity"
_RAW, _IONS = f"{_RUNS} axis axis_file width", "mz mark top tolerance"
_PLANE, _PLACED = f"{_RAW} column fitted points", "mask image slide scale offset landmarks"
_SET = "set level positive threshold score name"
KINDS = {
    "spectra": Kind("charts.spectra:spectra", _ROWS, f"{_RAW} range column row mark top", True),
    "steps": Kind("charts.steps:steps", f"{_ROWS} bundle", "axis_file range row", True),
    "chromatogram": Kind(
        "charts.runs:chromatogram", f"{_ROWS} traces", f"{_RUNS} {_IONS} column", True
    ),
    "rt-map": Kind("charts.runs:rt_map", _ROWS, f"{_RUNS} width range"),
    "pca": Kind("charts.projections:pca", _ROWS, _PLANE),
    "tsne": Kind("charts.projections:tsne", _ROWS, _PLANE),
    "umap": Kind("charts.projections:umap", _ROWS, _PLANE),
    "heatmap": Kind(
        "charts.heatmaps:heatmap", f"{_ROWS} contributions", f"{_RAW} column fitted mark top"
    ),
    "split": Kind("charts.splits:split", "matrix bundle", "column level"),
    "confusion": Kind("charts.confusion:confusion_of", _HELD, _SET),
    "roc": Kind("charts.curves:roc_of", _HELD, _SET, True),
    "pr": Kind("charts.curves:precision_recall_of", _HELD, _SET, True),
    "calibration": Kind("charts.curves:calibration_of", _HELD, _SET, True),
    "compare": Kind(
        "charts.comparison:comparison_of", _HELD_OR_SCORES, f"{_SET} metric separately as_published"
    ),
    "sweep": Kind("charts.tradeoffs:sweep", _HELD_OR_SCORES, f"{_SET} metric against", True),
    "cost": Kind("charts.tradeoffs:cost", "bundle", f"{_SET} metric against"),
    "radar": Kind("charts.tradeoffs:radar", "bundle", f"{_SET} metric against"),
    "training": Kind("charts.training:training", "bundle", "name", True),
    "tuning": Kind("charts.tuning:tuning", "bundle trials", "metric name", True),
    "surface": Kind("charts.tuning:surface", _SEARCHES, "metric against"),
    "cube": Kind("charts.tuning:cube", _SEARCHES, "metric against"),
    "sobol": Kind("charts.sensitivity:sobol", "sobol", maker="ms-tune --write-sobol"),
    "crossing": Kind(
        "charts.sensitivity:crossing", "crossing", "metric", maker="ms-tune --write-matrix"
    ),
    "importances": Kind(
        "charts.markers:importances_of", "bundle markers contributions matrix", "top axis"
    ),
    "volcano": Kind("charts.markers:volcano", "bundle markers", "top"),
    "beeswarm": Kind(
        "charts.beeswarms:beeswarm",
        "contributions",
        "top axis",
        maker="ms-explain MODEL PATH --contributions",
    ),
    "drift": Kind("charts.drift:drift", "drift", sketched=True, maker="ms-info --drift"),
    "map": Kind(
        "maps.classes:class_maps",
        f"{_ROWS} {_HELD}",
        f"{_PLACED} of_class column name regions clip",
    ),
    "ion": Kind("maps.ions:ion_images", _ROWS, f"{_PLACED} {_IONS} {_RUNS} axis axis_file"),
}
_ALIASES = {
    "spectrum": "spectra",
    "t-sne": "tsne",
    "precision-recall": "pr",
    "comparison": "compare",
    "importance": "importances",
}


class AnyKind(click.Choice):  # type: ignore[type-arg,unused-ignore]
    """Offers the kinds for completion. Only the input can tell what to say of an unknown one."""

    def convert(self, value: str, param: object, ctx: object) -> str:
        return _ALIASES.get(value.lower(), value.lower() if value.lower() in KINDS else value)


def advice(sources: "Sequence[Source]") -> str:
    """Say which kinds fit all these inputs."""
    from mstools.reports.inputs.sources import ruled_out

    sorts, unfit = dict.fromkeys(own.sort for own in sources), set().union(*map(ruled_out, sources))
    fitting = [
        name
        for name, kind in KINDS.items()
        if {*sorts} <= {*kind.sorts.split()} and name not in unfit
    ]
    if not (sorts and fitting):
        return f"choose from {listing(KINDS, len(KINDS))}"
    what = " and ".join(_SORTS[sort] for sort in sorts)
    return f"for {what}, choose from {listing(fitting, len(KINDS))}"


def check_fit(kind: str, source: "Source") -> None:
    if source.sort not in KINDS[kind].sorts.split():
        first = f"give the output of {KINDS[kind].maker} or, " if KINDS[kind].maker else ""
        raise MsError(f"{kind} cannot be drawn from it", first + advice([source]), source.file)
