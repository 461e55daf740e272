"""Linear stand-ins for any model, fitted to its answers for randomly changed rows."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.compute import memory_bytes
from mstools.core.errors import MsError
from mstools.explain.interface import Explainer, Subject, ratios

log = logging.getLogger(__name__)
# These three are the lime package's.
DRAWS, KERNEL_WIDTH, RIDGE = 5000, 0.75, 1.0
_TOLERANCE, _MOST_ROUNDS = 1e-3, 50
_VALUES_AT_ONCE = 1 << 22
_SOLVED_AT_ONCE, _FEWEST_ROWS, _MANY_ROWS = 64, 10, 50


def lime(subject: Subject, study: Array | None) -> Explainer:
    """LIME (Ribeiro et al., KDD 2016) on standardised columns, drawn around the training mean.

    The draws do not depend on the row, so one set of answers serves all rows. A study has the
    stand-in of its mean.
    """
    noise = _noise(subject, subject.effort.draws or DRAWS)
    answers = _answers(subject, noise)
    if not np.ptp(answers, axis=0).any():
        log.warning("the model answers all of LIME's draws alike; use --method surrogate")

    def slopes(x: Array) -> Array:
        z = ratios(x - subject.mean, subject.spread)
        return ratios(local_slopes(noise, answers, z, subject.answers(x)), subject.spread)

    if study is not None:
        return subject.linear(slopes(subject.mean[None])[:, 0])
    step = max(_SOLVED_AT_ONCE // answers.shape[1], 1)
    return lambda x: (
        (x - subject.mean)
        * np.concatenate(
            [slopes(x[start : start + step]) for start in range(0, len(x), step)], axis=1
        )
    )


def surrogate(subject: Subject, study: Array | None) -> Explainer:
    """Fit mean slopes on the line from each row through the training mean and as far beyond.

    Noise in single columns seldom changes the neighbours of a mean spectrum, but that line crosses
    between the classes. Opposite changes to the same point cancel whatever else differs there.
    A peak's columns change together, and share one slope.
    """
    starts = np.arange(len(subject.mean)) if subject.starts is None else subject.starts
    sizes, areas = (
        np.diff(starts, append=len(subject.mean)),
        partial(np.add.reduceat, indices=starts, axis=-1),
    )
    peaks = replace(subject, mean=areas(subject.mean), spread=areas(subject.spread))
    count = max((subject.effort.draws or DRAWS) // 2, 1)
    real = np.zeros((0, len(subject.mean))) if study is None or subject.effort.made_up else study
    # Too few draws to probe each peak are still enough for the ways in which rows differ.
    # Few rows differ in few ways, so for them that is a last resort.
    short = count < len(starts) * (4 if len(real) >= _MANY_ROWS else 1)
    noise = _noise(peaks, count, areas(real) if short and len(real) >= _FEWEST_ROWS else None)

    def explainer(x: Array) -> Explainer:
        up, down = (_answers(subject, noise, x - subject.mean, sign, sizes) for sign in (1, -1))
        halves = ((up - down) / 2).T.astype(np.float32)
        # With about as many draws as columns, a weak ridge would blow up what is not linear.
        ridge = float(np.count_nonzero(peaks.spread))
        slopes = _solved(lambda v: (v @ noise.T) @ noise + ridge * v, halves @ noise)
        slopes = ratios(slopes * (1 + ridge / len(noise)), peaks.spread)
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
        z = ratios(like - subject.mean, subject.spread * np.float32(len(like) ** 0.5))
        return np.asarray(random.standard_normal((count, len(z)), np.float32) @ z)
    if (varied := np.count_nonzero(subject.spread)) > count:
        log.warning(f"the draws are few for {varied:,} features, so ranks are noisy; raise --draws")
    noise = random.standard_normal((count, width), np.float32)
    noise[:, subject.spread == 0] = 0
    return noise


def _answers(
    subject: Subject, noise: Array, ways: Array | None = None, sign: int = 1, sizes: Array | int = 1
) -> Array:
    """Answer for noise around the mean, or around points along these ways from it, in turn.

    Each column of noise serves `sizes` of the model's.
    """
    step, found = max(_VALUES_AT_ONCE // len(subject.mean), 1), []
    along = np.linspace(-1, 1, len(noise), dtype=np.float32)[:, None]
    for start in range(0, len(noise), step):
        at = slice(start, start + step)
        rows = noise[at].repeat(sizes, axis=1) * (sign * subject.spread)
        rows += subject.mean
        if ways is not None:
            rows += along[at] * ways[np.arange(len(noise))[at] % len(ways)]
        found.append(subject.answers(rows))
    return np.concatenate(found)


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
    residual = ratios(right, scale)
    found, way, size = np.zeros_like(residual), residual.copy(), dots(residual, residual)
    enough = _TOLERANCE**2 * size
    for _ in range(_MOST_ROUNDS):
        if not (going := size > enough).any():
            break
        bent = times(way)
        length = going * ratios(size, dots(way, bent))
        found += length * way
        residual -= length * bent
        size, before = dots(residual, residual), size
        way = residual + ratios(size, before) * way
    return np.asarray(found * scale)
