"""Steps that treat the signal in each spectrum."""

import math
from collections.abc import Callable
from typing import Any

import click

from mstools.cli.steps import StepOption
from mstools.cli.types import Range

Made = tuple[str, dict[str, Any]]
BASELINES = {"airpls": "lam", "arpls": "lam", "snip": "half_window", "tophat": "half_window"}
# Beyond these, rounding errors take over.
HIGHEST_ORDER, STIFFEST = 12, 1e13


class Fields(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """Values between commas, which `parse` takes as arguments. It refuses them by ValueError."""

    name = "fields"

    def __init__(self, form: str, parse: Callable[..., Made]) -> None:
        self.form, self.parse = form, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Made:
        fields = [field.strip() for field in value.split(",")]
        if not self.form.split("[")[0].count(",") < len(fields) <= self.form.count(",") + 1:
            self.fail(f"'{value}' is not {self.form}", param, ctx)
        try:
            return self.parse(*fields)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _option(name: str, form: str, parse: Callable[..., Made], help: str) -> StepOption:
    return StepOption(name, type=Fields(form, parse), metavar=form, step=tuple, help=help)


def _positive(text: str, what: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number above 0, not '{text}'")


def _whole(text: str, what: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ValueError(f"{what} must be a whole number of {least} or more, not '{text}'")
    return int(text)


def _tolerance(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    number = text.lower().removesuffix("ppm")
    return {"tolerance": _positive(number, "the tolerance"), "ppm": number != text.lower()}


def _savgol(*fields: str) -> Made:
    window, order = _whole(fields[0], "the window", 3), _whole(fields[1], "the order", 0)
    derivative = _whole(fields[2], "the derivative", 0) if fields[2:] else 0
    if window % 2 == 0:
        raise ValueError(f"the window must be odd, and {window} is even; use {window + 1}")
    if order > (highest := min(window - 1, HIGHEST_ORDER)):
        raise ValueError(f"with a window of {window} the order must be {highest} or less")
    if derivative > order:
        raise ValueError(f"derivative {derivative} needs an order of {derivative} or more")
    params = {"window": window, "order": order}
    return "savgol", params | {"derivative": derivative} if derivative else params


def _baseline(name: str, setting: str | None = None) -> Made:
    if (name := name.lower()) not in BASELINES:
        raise ValueError(f"'{name}' is not one of {', '.join(BASELINES)}")
    if setting is None:
        return name, {}
    if BASELINES[name] == "lam":
        if (lam := _positive(setting, "the stiffness")) > STIFFEST:
            raise ValueError(f"the stiffness must be {STIFFEST:g} or less")
        return name, {"lam": lam}
    return name, {"half_window": _whole(setting, "the half window")}


def _despike(threshold: str, width: str = "2") -> Made:
    return "despike", {"threshold": _positive(threshold, "SNR"), "width": _whole(width, "WIDTH")}


def _peaks(snr: str, share: str = "0.1", half_window: str | None = None) -> Made:
    params = {"snr": _positive(snr, "SNR"), "share": _positive(share, "SHARE")}
    if params["share"] > 1:
        raise ValueError(f"SHARE must be 1 or less, not {share}")
    if half_window is not None:
        params["half_window"] = _whole(half_window, "the half window")
    return "peaks", params


def _standard(position: str, tolerance: str | None = None) -> Made:
    return "internal-standard", {"at": [_positive(position, "MZ")], **_tolerance(tolerance)}


def _lock_mass(positions: str, tolerance: str | None = None) -> Made:
    places = sorted({_positive(position, "MZ") for position in positions.split("+")})
    return "lock-mass", {"at": places, **_tolerance(tolerance)}


OPTIONS = [
    StepOption(
        "--crop",
        type=Range(),
        metavar="LO:HI",
        step=lambda ends: ("crop", {"low": ends[0], "high": ends[1]}),
        help="Keep the columns from position LO to HI.",
    ),
    _option(
        "--despike",
        "SNR[,WIDTH]",
        _despike,
        "Remove cosmic rays. They rise SNR times the noise (try 8) and are up to WIDTH points "
        "wide (default: 2).",
    ),
    _option(
        "--savgol",
        "WINDOW,ORDER[,DERIVATIVE]",
        _savgol,
        "Smooth or differentiate with a Savitzky-Golay filter. WINDOW is an odd number of points.",
    ),
    _option(
        "--baseline",
        "NAME[,SETTING]",
        _baseline,
        "Subtract a baseline: airpls, arpls, snip or tophat. SETTING is the stiffness of the first "
        "two, and the half window of the others, in points.",
    ),
    _option(
        "--lock-mass",
        "MZ[,TOLERANCE]",
        _lock_mass,
        "Recalibrate each spectrum on a known peak. Join several with +. TOLERANCE is such as 0.5 "
        "or 200ppm (default: 1000ppm).",
    ),
    _option(
        "--align",
        "TOLERANCE",
        lambda tolerance: ("align", _tolerance(tolerance)),
        "Align spectra to the peaks that they share. TOLERANCE is the largest shift, such as 4 or "
        "2000ppm. Learned.",
    ),
    _option(
        "--peaks",
        "SNR[,SHARE[,HALF]]",
        _peaks,
        "Keep only the heights of peaks. They rise SNR times the noise (try 4) in a SHARE of the "
        "spectra (default: 0.1), and top all within HALF points. Learned.",
    ),
    StepOption("--tic", help="Divide each spectrum by its total intensity."),
    StepOption("--max", help="Divide each spectrum by its highest value."),
    StepOption("--vector", help="Divide each spectrum by its Euclidean length."),
    StepOption("--median", help="Divide each spectrum by the median of its non-zero values."),
    StepOption("--pqn", help="Divide each spectrum by its median ratio to a reference. Learned."),
    _option(
        "--internal-standard",
        "MZ[,TOLERANCE]",
        _standard,
        "Divide each spectrum by the height of a known peak. TOLERANCE is as for --lock-mass.",
    ),
    StepOption("--snv", help="Scale each spectrum to mean 0 and variance 1."),
    StepOption("--min-max", help="Scale each spectrum to run from 0 to 1."),
    StepOption("--sqrt", help="Take the square root."),
    StepOption("--log", help="Take the natural logarithm of 1 + x."),
    StepOption(
        "--standardize",
        "--standardise",
        help="Scale each feature to mean 0 and variance 1. Learned: redone in each fit.",
    ),
    StepOption("--feature-min-max", help="Scale each feature to run from 0 to 1. Learned."),
]
