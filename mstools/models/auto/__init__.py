"""The default model: a blend of ridge regressions, each on its own view of the spectrum.

training/blending.py chooses and fits them, since that takes fits within the fit.
"""

from typing import ClassVar

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State, names_in
from mstools.models.auto.ridges import METRICS, embedded, similarities
from mstools.models.auto.views import VIEWS, viewed
from mstools.models.interface import Model, softmax

_KERNELS = {"linear": "linear", "rbf": "Gaussian-kernel"}


def predict(state: State, x: Array) -> Array:
    """Products are in float64, so that no printed digit depends on the rows that came along."""
    views = names_in(state["views"])
    seen, scores = viewed(state, x, views), state["bias"]
    for number, view in enumerate(views):
        prefix = f"{number}."
        own = {key.removeprefix(prefix): a for key, a in state.items() if key.startswith(prefix)}
        z = embedded(own, seen[view]).astype(np.float64)
        if "linear" in own:
            scores = scores + z @ own["linear"]
        if "rbf" in own:
            scores = scores + similarities(z, own["basis"].astype(np.float64)) @ own["rbf"]
    return softmax(scores)


class _Blend(Model):
    optional: ClassVar = {}  # rows made by resampling would belong to no group


def members_in_words(state: State) -> list[str]:
    """Name the members, the weightiest first."""
    parts = (member.split(",") for member in names_in(state["members"]))
    members = sorted(zip(state["shares"], parts, strict=True), reverse=True)
    return [
        f"{share:.0%} {_KERNELS[kernel]} ridge regression (penalty {float(penalty):g}) "
        f"on {VIEWS[view][1]}, {METRICS[metric][2]}"
        for share, (view, metric, kernel, penalty) in members
    ]


def preparation_in_words(state: State) -> str:
    if "pool" not in state:
        kept = f", of which the {len(state['columns']):,} strongest" if "columns" in state else ""
        return f"a table of features{kept}"
    pooled = f", in means of {size} points" if (size := int(state["pool"][0])) > 1 else ""
    return f"a profile{pooled}" + ", aligned to the training spectra" * ("reference" in state)


AUTO = _Blend(None, predict, "scipy.linalg", dtype=np.float32)
