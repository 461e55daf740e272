"""Steps that treat the signal in each spectrum."""

from typing import Any

from mstools.cli.shared.types import Range
from mstools.cli.steps import Made, StepOption, positive, whole, with_fields

BASELINES = {"airpls": "lam", "arpls": "lam", "snip": "half_window", "tophat": "half_window"}
# Beyond these, rounding errors take over.
HIGHEST_ORDER, STIFFEST = 12, 1e13


def _tolerance(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    number = text.lower().removesuffix("ppm")
    return {"tolerance": positive(number, "the tolerance"), "ppm": number != text.lower()}


def _savgol(*fields: str) -> Made:
    window, order = whole(fields[0], "the window", 3), whole(fields[1], "the order", 0)
    derivative = whole(fields[2], "the derivative", 0) if fields[2:] else 0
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
        if (lam := positive(setting, "the stiffness")) > STIFFEST:
            raise ValueError(f"the stiffness must be {STIFFEST:g} or less")
        return name, {"lam": lam}
    return name, {"half_window": whole(setting, "the half window")}


def _despike(threshold: str, width: str = "2") -> Made:
    return "despike", {"threshold": positive(threshold, "SNR"), "width": whole(width, "WIDTH")}


def _peaks(snr: str, share: str = "0.1", half_window: str | None = None) -> Made:
    params = {"snr": positive(snr, "SNR"), "share": positive(share, "SHARE")}
    if params["share"] > 1:
        raise ValueError(f"SHARE must be 1 or less, not {share}")
    if half_window is not None:
        params["half_window"] = whole(half_window, "the half window")
    return "peaks", params


def _standard(position: str, tolerance: str | None = None) -> Made:
    return "internal-standard", {"at": [positive(position, "MZ")], **_tolerance(tolerance)}


def _lock_mass(positions: str, tolerance: str | None = None) -> Made:
    places = sorted({positive(position, "MZ") for position in positions.split("+")})
    return "lock-mass", {"at": places, **_tolerance(tolerance)}


OPTIONS = [
    StepOption(
        "--crop",
        type=Range(),
        metavar="LO:HI",
        step=lambda ends: ("crop", {"low": ends[0], "high": ends[1]}),
        help="Keep the columns from position LO to HI.",
    ),
    with_fields(
        "--despike",
        "SNR[,WIDTH]",
        _despike,
        "Remove cosmic rays. They rise SNR times the noise (try 8) and are up to WIDTH points "
        "wide (default: 2).",
    ),
    with_fields(
        "--savgol",
        "WINDOW,ORDER[,DERIVATIVE]",
        _savgol,
        "Smooth or differentiate with a Savitzky-Golay filter. WINDOW is an odd number of points.",
    ),
    with_fields(
        "--baseline",
        "NAME[,SETTING]",
        _baseline,
        "Subtract a baseline: airpls, arpls, snip or tophat. SETTING is the stiffness of the first "
        "two, and the half window of the others, in points.",
    ),
    with_fields(
        "--lock-mass",
        "MZ[,TOLERANCE]",
        _lock_mass,
        "Recalibrate each spectrum on a known peak. Join several with +. TOLERANCE is such as 0.5 "
        "or 200ppm (default: 1000ppm).",
    ),
    with_fields(
        "--align",
        "TOLERANCE",
        lambda tolerance: ("align", _tolerance(tolerance)),
        "Align spectra to the peaks that they share. TOLERANCE is the largest shift, such as 4 or "
        "2000ppm. Learned.",
    ),
    with_fields(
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
    with_fields(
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
