"""The kinds of figure that ms-plot draws, with the inputs and options that each takes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from mstools.core.errors import listing

if TYPE_CHECKING:
    from mstools.reports.charts.sources import Source

SORTS = {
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
    module: str  # in reports/charts, with a function of the kind's name
    sorts: str
    options: str = ""
    sketched: bool = False
    maker: str = ""  # of the only table that it takes


_PLACED = "mask image slide scale offset landmarks"
_RAW = "samples axis axis_file polarity width"
_HELD, _HELD_OUT = "bundle predictions", "set level positive threshold score name"
_SCORED, _PLANE = f"{_HELD_OUT} metric", f"{_RAW} column fitted points"
KINDS = {
    "spectra": Kind("spectra", "raw matrix", f"{_RAW} range column row mark top", True),
    "steps": Kind("steps", "raw matrix bundle", "axis_file range row", True),
    "chromatogram": Kind(
        "chromatograms", "raw matrix traces", "samples polarity column mz tolerance top", True
    ),
    "rt-map": Kind("chromatograms", "raw matrix", "samples polarity width range"),
    "pca": Kind("projections", "raw matrix", _PLANE),
    "tsne": Kind("projections", "raw matrix", _PLANE),
    "umap": Kind("projections", "raw matrix", _PLANE),
    "heatmap": Kind("contributions", "raw matrix contributions", f"{_RAW} column fitted mark top"),
    "split": Kind("splits", "matrix bundle", "column level"),
    "confusion": Kind("scored", _HELD, _HELD_OUT),
    "roc": Kind("scored", _HELD, _HELD_OUT, True),
    "pr": Kind("scored", _HELD, _HELD_OUT, True),
    "calibration": Kind("scored", _HELD, _HELD_OUT, True),
    "compare": Kind("scored", f"{_HELD} scores", f"{_SCORED} separately as_published"),
    "sweep": Kind("tradeoffs", f"{_HELD} scores", f"{_SCORED} against", True),
    "cost": Kind("tradeoffs", "bundle", f"{_SCORED} against"),
    "radar": Kind("tradeoffs", "bundle", f"{_SCORED} against"),
    "training": Kind("training", "bundle", "name", True),
    "tuning": Kind("tuning", "bundle trials", "metric name", True),
    "surface": Kind("tuning", "bundle trials choices", "metric against"),
    "cube": Kind("tuning", "bundle trials choices", "metric against"),
    "sobol": Kind("sensitivity", "sobol", maker="ms-tune --write-sobol"),
    "crossing": Kind("sensitivity", "crossing", "metric", maker="ms-tune --write-matrix"),
    "importances": Kind("explained", "bundle markers contributions matrix", "top axis"),
    "volcano": Kind("explained", "bundle markers", "top"),
    "beeswarm": Kind(
        "contributions", "contributions", "top axis", maker="ms-explain MODEL PATH --contributions"
    ),
    "drift": Kind("drift", "drift", "", True, "ms-info --drift"),
    "map": Kind("", "matrix bundle predictions", f"{_PLACED} of_class column regions clip"),
    "ion": Kind("", "raw matrix", f"{_PLACED} mz tolerance"),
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
    from mstools.reports.charts.sources import ruled_out

    sorts, unfit = dict.fromkeys(own.sort for own in sources), set().union(*map(ruled_out, sources))
    fitting = [
        name
        for name, kind in KINDS.items()
        if {*sorts} <= {*kind.sorts.split()} and name not in unfit
    ]
    if not (sorts and fitting):
        return f"choose from {listing(KINDS, len(KINDS))}"
    what = " and ".join(SORTS[sort] for sort in sorts)
    return f"for {what}, choose from {listing(fitting, len(KINDS))}"
