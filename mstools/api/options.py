"""What ms-bin and ms-predict make of their options."""

from mstools.core.compute import Compute
from mstools.core.errors import MsError
from mstools.prediction.answers import Predictor
from mstools.prediction.sources import load_bundle


def predictor_for(
    name: str, compute: Compute, *, unrelated_groups: bool, axis_file: str | None, gated: bool
) -> Predictor:
    bundle = load_bundle(name, compute)
    if not bundle.model.classes:
        raise MsError("it is only pretrained", "give it to ms-train --init", name)
    axis_file = axis_file or bundle.recipe.binning.axis_file
    return Predictor(bundle, unrelated_groups, axis_file, compute, gated)
