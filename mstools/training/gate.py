"""Fits the rejection gate, with limits from training groups that are held out in turn."""

import logging
from dataclasses import replace

import numpy as np

from mstools.binning.vitals import identified_anew
from mstools.core.arrays import Array
from mstools.core.bundle import Gate, Landmarks
from mstools.core.frame import Frame
from mstools.core.held import loaded
from mstools.core.matrix import FIRST_BIN, LAST_BIN, TOTAL, Matrix
from mstools.core.recipe import Recipe, State, Step
from mstools.core.rows import Rows
from mstools.core.table import Table, distinct, numbers, take, text
from mstools.models import gate as checks
from mstools.models.shifts import apexes_of, shifts_of, windows_in
from mstools.splitting.groups import Strata, units_of
from mstools.splitting.samples import fair_sample
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.steps.statistics import column_medians

log = logging.getLogger(__name__)
_ROWS, _FOLDS, _DIRECTIONS, _SHUFFLES = 400, 5, 16, 200
_MOST_MEASURED, _FEWEST_FOR_PEAKS = 20_000, 16
_CLASS_CLEARANCE, _STUDY_CLEARANCE = 0.4, 0.8
# Each check's quantile of the held-out values, and what is added to it.
_LIMITS = {
    "saturated": (0.99, 4.0),
    "short": (0.99, 0.1),
    "weak": (0.99, 2.3),
    "strong": (0.99, 2.3),
    "rough": (0.99, 0.4),
    "smooth": (0.99, 0.4),
    "peaks": (0.98, 0.15),
    "shape": (0.99, 0.4),
    "flat": (0.99, 0.7),
}
# Training spectra that are all but identical must not make any other a stranger.
_LEAST_LIMITS = {"peaks": -1.25, "shape": -3.0}


def fit_gate(
    matrix: Matrix, frame: Frame, training: Array, steps: list[Step], seed: int
) -> tuple[Gate, State]:
    """Also return what is measured of each labelled row.

    `frame` is the matrix's restart frame, and `steps` are the final fit's, which follow it.
    """
    random, step, obs = np.random.default_rng(seed), matrix.restart().step, frame.obs
    if TOTAL not in obs and not step:
        obs = obs | identified_anew(matrix.restart().rows, matrix.recipe.grid.first)
    classes, patients = frame.labels.codes, text(obs, "group").codes
    drawn = _drawn(training, classes, patients, _ROWS, seed)
    sample, own = frame.subset(drawn), take(obs, drawn)
    sample = replace(sample, rows=loaded(sample.rows))
    # A new batch is expected to differ until it has been corrected.
    later = max((at for at, each in enumerate(steps, 1) if kind_of(each.name).joint), default=0)
    rows = loaded(apply_steps(steps[:later], sample).rows) if later else sample.rows
    units = units_of(own)
    span = _span(own, matrix.recipe, frame.positions)
    fill = np.nan_to_num(column_medians(rows.array())).astype(np.float32) if frame.gaps else None
    blocks = (checks.filled(block, fill) for block in rows.blocks())
    roots = np.concatenate([part for block in blocks for part in checks.coarse(block)])
    whole, peaks = checks.split(roots)
    values = checks.of_vitals(own, span) | checks.of_energies(*map(checks.energy, (whole, peaks)))
    labels = distinct(classes[drawn])[0]
    folds = Strata.of(units, labels).folds(_FOLDS, random)[units]
    if not np.ptp(folds):
        folds = np.arange(len(folds)) % _FOLDS
    bases = {}
    for name, view in (("shape", whole), ("peaks", peaks)):
        bases[name], values[name] = _subspace(view, labels, folds)
    noise = _noise_distance(roots, bases["peaks"], random)
    sound, groups = whole.any(axis=1), int(units.max()) + 1
    # Failed spectra among the training rows must not open the gate to noise.
    distinct_from_noise = _clear_of(noise, values["peaks"][sound], labels[sound])
    if distinct_from_noise:
        sound &= values["peaks"] < noise
    limits = {name: _limit(name, cells[sound], groups) for name, cells in values.items()}
    if distinct_from_noise:
        limits["peaks"] = min(limits["peaks"], noise)
    if whole.shape[1] < _FEWEST_FOR_PEAKS:
        limits |= dict.fromkeys(("peaks", "rough", "smooth"), np.nan)
        if whole.shape[1] < matrix.recipe.grid.count and matrix.fitted_on().any():
            log.warning("--shrink left too few features to tell other specimens by")

    measured = _drawn(frame.labels.filled, classes, patients, _MOST_MEASURED, seed) | drawn
    recipe = replace(matrix.recipe, steps=matrix.recipe.steps[:step])
    landmarks, shifts = _landmarks(frame, recipe, sample.rows, measured)
    usual = {"signal": numbers(own, TOTAL), "shift": shifts[drawn]}
    slack = {"signal": 0.0, "shift": _finest_shift(landmarks, recipe) if landmarks else 0.0}
    gate = Gate(
        step + later,
        span,
        bases["shape"],
        bases["peaks"],
        {name: limit for name, limit in limits.items() if limit == limit},
        groups,
        landmarks,
        {n: _usual(cells, slack[n]) for n, cells in usual.items() if np.isfinite(cells).any()},
        fill,
    )
    return gate, _measures(obs, matrix.recipe) | {"shift": shifts.astype(np.float32)}


def _span(obs: Table, recipe: Recipe, positions: Array) -> Array:
    """Return the usual first and last filled bin, within what a crop leaves. Features have none."""
    span = column_medians(np.column_stack([numbers(obs, FIRST_BIN), numbers(obs, LAST_BIN)]))
    if recipe.grid.kind in ("width", "ppm", "kept") and np.isfinite(positions).all():
        ends = recipe.grid.centres().searchsorted([positions.min(), positions.max()])
        span = span.clip(*ends + recipe.grid.first)
    return span * np.nan if recipe.gaps else span


def _drawn(rows: Array, classes: Array, groups: Array, most: int, seed: int) -> Array:
    """Mark so many of these rows, or three for each class."""
    places, drawn = np.flatnonzero(rows), np.zeros_like(rows)
    most = max(most, 3 * len(np.unique(classes[places])))
    drawn[places[fair_sample(classes[places], groups[places], most, seed)]] = True
    return drawn


def _subspace(view: Array, labels: Array, folds: Array) -> tuple[Array, Array]:
    """Return orthonormal rows that span what is usual, and each row's held-out distance."""
    lengths = np.sqrt(checks.energy(view))
    view = (view / np.where(lengths > 0, lengths, 1)[:, None]).astype(np.float32)
    gram, distances = (view @ view.T).astype(np.float64), np.zeros(len(view))
    for fold in np.unique(folds).tolist():
        held = folds == fold
        weights = _spanning(gram[~held][:, ~held], labels[~held], view.shape[1])
        explained = checks.energy(gram[held][:, ~held] @ weights)
        distances[held] = checks.unexplained(explained, gram.diagonal()[held])
    return (_spanning(gram, labels, view.shape[1]).T @ view).astype(np.float32), distances


def _spanning(gram: Array, labels: Array, width: int) -> Array:
    """Return weights of the rows that span their main directions and the classes' means."""
    count = max(min(_DIRECTIONS, width // 8, len(gram) // 3), 1)
    # Subspace iteration: the directions need not be exact, and eigh would take most of the time.
    weights = gram[:, np.linspace(0, len(gram) - 1, count).astype(int)]
    for _ in range(4):
        weights = np.linalg.qr(gram @ weights)[0]
    if 4 * len(present := np.unique(labels)) <= width:
        weights = np.column_stack([weights, labels[:, None] == present])
    sizes, turns = np.linalg.eigh(weights.T @ gram @ weights)
    kept = sizes > 1e-6 * sizes.max()
    orthonormal: Array = weights @ (turns[:, kept] / np.sqrt(sizes[kept]))
    return orthonormal


def _noise_distance(roots: Array, basis: Array, random: np.random.Generator) -> float:
    """Return the distance that nearly all rows exceed once their columns are shuffled."""
    rows = roots[random.integers(len(roots), size=_SHUFFLES)].reshape(_SHUFFLES, -1)
    peaks = checks.split(random.permuted(rows, axis=1).reshape(_SHUFFLES, *roots.shape[1:]))[1]
    distances = checks.unexplained(checks.energy(peaks @ basis.T), checks.energy(peaks))
    return float(np.quantile(distances, 0.005))


def _clear_of(noise: float, distances: Array, labels: Array) -> bool:
    """Say whether the study, and each of its classes, has peaks that noise lacks."""
    worst = max(np.median(distances[labels == code]) for code in np.unique(labels))
    return bool(noise > max(worst + _CLASS_CLEARANCE, np.median(distances) + _STUDY_CLEARANCE))


def _limit(name: str, values: Array, groups: int) -> float:
    if not len(values := values[~np.isnan(values)]):
        return np.nan
    share, margin = _LIMITS[name]
    usual = float(np.quantile(values, share))
    if name in ("saturated", "short"):
        return 1.5 * usual + margin
    # Few groups show little of the variety that the next ones will have.
    return max(usual + margin + 2 / groups, _LEAST_LIMITS.get(name, -np.inf))


def _usual(values: Array, slack: float) -> list[float]:
    low, middle, high = np.quantile(values[np.isfinite(values)], [0.01, 0.5, 0.99]).tolist()
    return [low - slack, middle, high + slack]


def _finest_shift(landmarks: Landmarks, recipe: Recipe) -> float:
    """Return a tenth of a bin. Peaks of one bin lie at the same apex in every spectrum."""
    widths = np.diff(recipe.grid.centres()[landmarks.bins[:, :2]]).T
    return float(shifts_of(landmarks.apexes + widths / 10, landmarks)[0])


def _landmarks(
    frame: Frame, recipe: Recipe, sample: Rows, measured: Array
) -> tuple[Landmarks | None, Array]:
    """`recipe` ends where `frame` begins. Also return the shifts of the rows to be measured."""
    shifts, bins, grid = np.full(len(measured), np.nan), recipe.columns(), recipe.grid
    continuous = grid.kind in ("width", "ppm") or grid.profile
    if not continuous or (np.diff(bins) != 1).any():
        return None, shifts
    mean = np.zeros(sample.width)
    for block in sample.blocks():
        block.add_columns_to(mean)
    if (windows := windows_in(mean)) is None:
        return None, shifts
    apexes = column_medians(apexes_of(sample, windows, frame.positions))
    landmarks = Landmarks(bins[windows], apexes, recipe.binning.axis == "mz")
    found = apexes_of(frame.rows.subset(measured), windows, frame.positions)
    shifts[measured] = shifts_of(found, landmarks)
    return landmarks, shifts


def _measures(obs: Table, recipe: Recipe) -> State:
    centres = np.append(recipe.grid.centres(), np.nan).astype(np.float32)
    bins = np.array([numbers(obs, FIRST_BIN), numbers(obs, LAST_BIN)]) - recipe.grid.first
    low, high = centres[np.nan_to_num(bins, nan=-1).astype(int).clip(-1, len(centres) - 1)]
    return {"tic": numbers(obs, TOTAL).astype(np.float32), "low": low, "high": high}
