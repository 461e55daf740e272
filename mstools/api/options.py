"""What ms-bin and ms-predict make of their options."""

from typing import Any

from mstools.binning.defaults import Request
from mstools.core.compute import Compute
from mstools.core.errors import MsError, UsageError
from mstools.core.grid import Grid
from mstools.core.recipe import Binning
from mstools.prediction.answers import Predictor
from mstools.prediction.sources import load_bundle


def request_for(
    *, width: float | None, ppm: float | None, per: str | None, method: str | None, **options: Any
) -> Request:
    if width and ppm:
        raise UsageError("give width or ppm, not both", "drop one")
    options["ms_level"] = options["ms_level"] or 1
    grid = Grid("width", width) if width else Grid("ppm", ppm) if ppm else None
    per = per or ("window" if options["window"] else "spectrum")
    return Request(Binning(per=per, **options), grid, method)


def predictor_for(
    name: str, compute: Compute, *, unrelated_groups: bool, axis_file: str | None, gated: bool
) -> Predictor:
    bundle = load_bundle(name, compute)
    if not bundle.model.classes:
        raise MsError("it is only pretrained", "give it to ms-train --init", name)
    axis_file = axis_file or bundle.recipe.binning.axis_file
    return Predictor(bundle, unrelated_groups, axis_file, compute, gated)
