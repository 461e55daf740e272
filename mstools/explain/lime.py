"""Linear stand-ins for any model, fitted to its answers for randomly changed rows."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.compute import memory_bytes
from mstools.core.errors import MsError
from mstools.core.parallel import pool_of, unseen_progress
from mstools.evaluation.metrics import ratio
from mstools.explain.interface import Explainer, Subject

log = logging.getLogger(__name__)
# These three are the lime package's.
DRAWS, KERNEL_WIDTH, RIDGE = 5000, 0.75, 1.0
_TOLERANCE, _MOST_ROUNDS = 1e-3, 50
_VALUES_AT_ONCE = 1 << 20
_SOLVED_AT_ONCE, _FEWEST_ROWS, _MANY_ROWS = 64, 10, 50


def lime(subject: Subject, study: Array | None) -> Explainer:
    """LIME (Ribeiro et al., KDD 2016) on standardised columns, drawn around the training mean.

    The draws do not depend on the row, so one set of answers serves all rows. A study has the
    stand-in of its mean.
    """
    noise = _noise(subject, subject.effort.draws or DRAWS)
    answers = _answers(subject, len(noise), lambda at: subject.mean + noise[at] * subject.spread)
    if not np.ptp(answers, axis=0).any():
        log.warning("the model answers all of LIME's draws alike; use --method surrogate")

    def slopes(x: Array) -> Array:
        z = ratio(x - subject.mean, subject.spread, 0)
        return ratio(local_slopes(noise, answers, z, subject.answers(x)), subject.spread, 0)

    def explain(x: Array) -> Array:
        step = max(_SOLVED_AT_ONCE // answers.shape[1], 1)
        parts = [slopes(x[start : start + step]) for start in range(0, len(x), step)]
        return np.asarray((x - subject.mean) * np.concatenate(parts, axis=1))

    return explain if study is None else subject.linear(slopes(subject.mean[None])[:, 0])


def surrogate(subject: Subject, study: Array | None) -> Explainer:
    """Fit mean slopes on the line from each row through the training mean and as far beyond.

    Noise in single columns seldom changes the neighbours of a mean spectrum, but that line crosses
    between the classes. Opposite changes to the same point cancel whatever else differs there.
    A peak's columns change together, and share one slope.
    """
    mean, spread = subject.mean, subject.spread
    starts = np.arange(len(mean)) if subject.starts is None else subject.starts
    sizes = np.diff(starts, append=len(mean))
    areas = partial(np.add.reduceat, indices=starts, axis=-1)
    peaks = replace(subject, mean=areas(mean), spread=areas(spread))
    count = max((subject.effort.draws or DRAWS) // 2, 1)
    real = np.zeros((0, len(mean))) if study is None or subject.effort.made_up else study
    # Too few draws to probe each peak are still enough for the ways in which rows differ.
    # Few rows differ in few ways, so for them that is a last resort.
    short = count < len(starts) * (4 if len(real) >= _MANY_ROWS else 1)
    noise = _noise(peaks, count, areas(real) if short and len(real) >= _FEWEST_ROWS else None)
    along = np.linspace(-1, 1, count, dtype=np.float32)[:, None]

    def explainer(x: Array) -> Explainer:
        def changed(numbers: Array) -> Array:
            """Each draw is taken twice: first added to its point, then subtracted."""
            draws, signs = numbers // 2, (1 - 2 * (numbers[:, None] % 2)).astype(np.float32)
            rows: Array = (noise[draws] * signs).repeat(sizes, axis=1) * spread
            rows += mean
            rows += along[draws] * ways[draws % len(ways)]
            return rows

        ways = x - mean
        answers = _answers(subject, 2 * count, changed, shown=study is not None)
        halves = ((answers[::2] - answers[1::2]) / 2).T.astype(np.float32)
        # With about as many draws as columns, a weak ridge would blow up what is not linear.
        ridge = float(np.count_nonzero(peaks.spread))
        slopes = _solved(lambda v: (v @ noise.T) @ noise + ridge * v, halves @ noise)
        slopes = ratio(slopes * (1 + ridge / count), peaks.spread, 0)
        return subject.linear(slopes.repeat(sizes, axis=1))

    if study is not None:
        return explainer(study)
    return lambda x: np.concatenate([explainer(row)(row) for row in x[:, None]], axis=1)


def _noise(subject: Subject, count: int, like: Array | None = None) -> Array:
    """Return normal draws, independent or correlated like some rows. Constant columns stay zero."""
    width = len(subject.mean)
    if 4 * count * width > (memory_bytes() or np.inf) / 2:
        raise MsError(
            f"{count:,} draws of {width:,} features do not fit in memory",
            "give fewer --draws, or train on fewer features",
        )
    random = np.random.default_rng(subject.effort.seed)
    if like is not None:
        z = ratio(like - subject.mean, subject.spread * np.float32(len(like) ** 0.5), 0)
        return np.asarray(random.standard_normal((count, len(z)), np.float32) @ z)
    if (varied := np.count_nonzero(subject.spread)) > count:
        log.warning(f"the draws are few for {varied:,} features, so ranks are noisy; raise --draws")
    noise = random.standard_normal((count, width), np.float32)
    noise[:, subject.spread == 0] = 0
    return noise


def _answers(
    subject: Subject, count: int, rows_of: Callable[[Array], Array], shown: bool = True
) -> Array:
    """Answer for so many made-up rows, which are made a few at a time from their numbers."""
    step, workers = max(_VALUES_AT_ONCE // len(subject.mean), 1), subject.effort.workers
    tasks = list(enumerate(np.split(np.arange(count), range(step, count, step))))
    # A network has threads of its own.
    with pool_of(1 if subject.model.training else workers.jobs, processes=False) as pool:
        found = pool.stream(lambda numbers: subject.answers(rows_of(numbers)), tasks)
        progress = workers.progress if shown else unseen_progress
        return np.concatenate([own for _, own in progress(found, len(tasks), "probing")])


def local_slopes(noise: Array, answers: Array, z: Array, own: Array) -> Array:
    """Return outputs x rows x columns: ridge regressions on the draws and on the row itself.

    `z` holds the standardised rows and `own` their answers. Nearer draws count more.
    """
    outputs, lengths = answers.shape[1], np.einsum("ij,ij->i", noise, noise)
    far = lengths - 2 * z @ noise.T + np.einsum("ij,ij->i", z, z)[:, None]
    near = np.exp(-far / (2 * KERNEL_WIDTH**2 * noise.shape[1]))
    weights = np.tile(np.column_stack([near, np.ones(len(z))]), (outputs, 1)).astype(np.float32)
    z = np.tile(z, (outputs, 1))

    def back(values: Array) -> Array:
        """Centre values for the draws and the row, weigh them, and multiply by the columns."""
        mean = (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        values = (weights * (values - mean)).astype(np.float32)
        return np.asarray(values[:, :-1] @ noise + values[:, -1:] * z)

    def normal(slopes: Array) -> Array:
        fitted = np.column_stack([slopes @ noise.T, np.einsum("ij,ij->i", slopes, z)])
        return np.asarray(back(fitted) + RIDGE * slopes)

    targets = np.column_stack([answers.T.repeat(len(own), axis=0), own.T.ravel()])
    return _solved(normal, back(targets)).reshape(outputs, len(own), -1)


def _solved(times: Explainer, right: Array) -> Array:
    """Solve a positive definite system for each row, by conjugate gradients.

    Random draws make a well-conditioned one, so a few passes over them replace a factorisation.
    """

    def dots(one: Array, other: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->i", one, other)[:, None])

    scale = abs(right).max(axis=1, keepdims=True)
    residual = ratio(right, scale, 0)
    found, way, size = np.zeros_like(residual), residual.copy(), dots(residual, residual)
    enough = _TOLERANCE**2 * size
    for _ in range(_MOST_ROUNDS):
        if not (going := size > enough).any():
            break
        bent = times(way)
        length = going * ratio(size, dots(way, bent), 0)
        found += length * way
        residual -= length * bent
        size, before = dots(residual, residual), size
        way = residual + ratio(size, before, 0) * way
    return np.asarray(found * scale)
