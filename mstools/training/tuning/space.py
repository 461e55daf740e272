"""What a search varies, and how a candidate's settings change the model and the steps."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from mstools.core.errors import MsError, UsageError, listing
from mstools.core.matrix import Matrix
from mstools.core.recipe import Params, Step
from mstools.core.record import record
from mstools.models import NETWORKS, configurable
from mstools.models.interface import Setting
from mstools.steps import kind_of
from mstools.training.fits import Method
from mstools.training.resampling import check_resampling
from mstools.training.tuning.axes import Axis, Interval, Value, axis_from

# Ties go to the first candidate, so lists and ranges start at the simpler end where they can.
DEFAULTS = {
    "logistic": ["C=0.001:10:log"],
    "svm-linear": ["C=0.0001:1:log"],
    "svm-rbf": ["C=0.1:1000:log", "gamma={gamma}e-3:{gamma}e1:log"],
    "lda": ["class_weight=balanced,none"],
    "pca-lda": ["components=2:50:log"],
    "forest": ["max_features=sqrt,0.1,0.3", "min_samples_leaf=5,1"],
    "xgboost": ["max_depth=2,4,6", "learning_rate=0.1,0.3"],
    "pls-da": ["components=1:15"],
    "knn": ["K=1:20", "weights=uniform,distance"],
    "hknn": ["K=1:20:log", "ridge=0.001:10:log"],
    "alhk": ["K=1:20:log", "T=0:12", "ridge=0.001:10:log"],
    **{name: ["learning_rate=0.0001,0.001"] for name in NETWORKS},
}
_MERGING = ("merge", "width")


def default_space(model: str, features: int, fixed: Collection[str] = ()) -> list[str]:
    """Leave out the settings that the user has fixed."""
    fixed = {*fixed, "ridge"} if "lambda" in fixed else fixed
    gamma = np.format_float_positional(1 / features, 3, fractional=False)
    space = [axis.format(gamma=gamma) for axis in DEFAULTS.get(model, [])]
    if not (space := [axis for axis in space if axis.partition("=")[0] not in fixed]):
        raise UsageError("there is nothing to tune", "give --search KEY=VALUES, or use ms-train")
    return space


@record
class Space:
    axes: dict[str, Axis]
    step_params: dict[str, tuple[int, str]]  # for a key: which of a method's steps, and its param
    first_bin: int = 0
    bin_width: float = 1.0

    def at(self, shares: list[float]) -> Params:
        """Return the settings at a point of the unit cube."""
        pairs = zip(self.axes.items(), shares, strict=True)
        return {key: axis.at(share) for (key, axis), share in pairs}

    def applied(self, method: Method, settings: Params) -> Method:
        steps, params, bins = list(method.steps), dict(method.params), 1
        for key, value in settings.items():
            if key in _MERGING:
                bins = round(value / self.bin_width)
            elif key in self.step_params:
                number, name = self.step_params[key]
                steps[number] = Step(steps[number].name, steps[number].params | {name: value})
            else:
                params[key] = value
        merging = [Step("merge", {"bins": bins, "first": self.first_bin})] * (bins > 1)
        return replace(method, steps=(*merging, *steps), params=params)


def space_of(typed: list[str], matrix: Matrix, model: str) -> Space:
    space = Space({}, {})
    for assignment in typed:
        given, _, text = (part.strip() for part in assignment.partition("="))
        parse: Callable[[str], Value]
        if (key := given.lower()) in _MERGING:
            space = replace(space, first_bin=_first_bin(matrix))
            parse = partial(Setting(1, int).parse, key)
            if key == "width":
                space = replace(space, bin_width=_bin_width(matrix, text))
                parse = partial(_width, space.bin_width)
        elif key == "top" or "." in key:
            key, parse = _step_setting(key, matrix, space)
        else:
            key, setting = configurable(model).setting(given)
            parse = partial(_count_or_share if key == "components" else Setting.parse, setting, key)
        if key in space.axes or set(_MERGING) <= {key, *space.axes}:
            raise UsageError(f"--search {given} varies something a second time", "give it once")
        space.axes[key] = axis = axis_from(key, text, parse)
        if key == "resample_factor":
            for factor in axis.grid(None):
                check_resampling({"resample": "smote", key: factor})
        if key.endswith("components") and isinstance(axis, Interval) and axis.low < 1 <= axis.high:
            raise UsageError(f"--search {assignment} mixes shares and counts", "list the values")
    if {"lambda", "ridge"} <= space.axes.keys():
        raise UsageError("ridge has no effect once lambda is a number", "search one of them")
    return space


def _count_or_share(setting: Setting, key: str, text: str) -> Value:
    value = setting.parse(key, text)
    return int(value) if isinstance(value, float) and value >= 1 else value


def _step_setting(key: str, matrix: Matrix, space: Space) -> tuple[str, Callable[[str], Value]]:
    """Find STEP.PARAM among the numbers of the learned steps, and note it in `space`."""
    done = matrix.restart().step
    known = [
        (f"{step.name}.{name}", number - done, name, value)
        for number, step in enumerate(matrix.recipe.steps)
        for name, value in step.params.items()
        if kind_of(step.name).fit and type(value) in (int, float)
    ]
    named = [entry for entry in known if key in (entry[0].lower(), entry[2])]
    if not (found := [entry for entry in named if entry[1] >= 0]):
        if named:
            raise MsError(f"--shrink has fixed {named[0][0]}", "leave out --shrink to tune it")
        free = listing(entry[0] for entry in known if entry[1] >= 0)
        remedy = (
            f"search {free}"
            if free
            else "only the model and learned steps, such as ms-select, are tuned"
        )
        raise MsError(f"no learned step has the setting {key}", remedy)
    # Of two selections, the last decides how many features the model gets.
    key, number, name, value = found[-1]
    space.step_params[key] = number, name
    if name == "components":
        return key, partial(_count_or_share, Setting(1, float), key)
    return key, partial(Setting(value, type(value)).parse, key)


def _first_bin(matrix: Matrix) -> int:
    recipe = replace(matrix.recipe, steps=matrix.recipe.steps[: matrix.restart().step])
    columns = recipe.columns()
    if (
        recipe.grid.kind in ("features", "tensor")
        or columns[0] < 0
        or (np.diff(columns) != 1).any()
    ):
        raise MsError(
            "its columns are not neighbouring bins, so they cannot be merged",
            "tune the width on binned spectra, without --shrink, --peaks or a list of positions",
        )
    return recipe.grid.first + int(columns[0])


def _bin_width(matrix: Matrix, text: str) -> float:
    if ":" in text:
        raise UsageError("widths must be listed", "give width=A,B,C, or a range such as merge=1:8")
    if matrix.recipe.grid.kind != "width":
        raise MsError("it was not binned with --width", "count the bins to add up: merge=1,2,4")
    return matrix.recipe.grid.step


def _width(step: float, text: str) -> Value:
    width = float(Setting(step, float).parse("width", text))
    if not math.isclose(width, round(width / step) * step):
        raise MsError(
            f"width {text} is not a multiple of its bins' width, {step:g}",
            "give multiples, or bin it finer",
        )
    return width
