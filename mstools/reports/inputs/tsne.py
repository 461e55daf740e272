"""t-SNE over all pairs of points. For a few thousand, that is quicker than Barnes and Hut's tree.

The affinities, the start and the descent are those of scikit-learn.
"""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.parallel import Progress

_STEPS, _EARLY_STEPS, _EXAGGERATION = 600, 250, 12
_PAIRS_AT_ONCE = 1 << 16  # which stay in the processor's cache


def exact_tsne(scores: Array, perplexity: float, progress: Progress) -> Array:
    """Take principal components, of which the first two are the start."""
    affinities = affinities_of(scores, perplexity)
    points: Array = (1e-4 * scores[:, :2] / scores[:, 0].std()).astype(np.float32)
    # At the usual least rate of 50, a handful of points would fly apart.
    rate = max(len(points) / _EXAGGERATION / 4, min(len(points) / 4, 50))
    for step in progress(range(_STEPS), _STEPS, "t-SNE"):
        if step in (0, _EARLY_STEPS):
            pace, gains = np.zeros_like(points), np.ones_like(points)
        exaggeration, momentum = (_EXAGGERATION, 0.5) if step < _EARLY_STEPS else (1, 0.8)
        slope = gradient(points, affinities, exaggeration)
        gains = np.where(pace * slope < 0, gains + 0.2, gains * 0.8).clip(0.01)
        pace = momentum * pace - rate * gains * slope
        points += pace
    return points


def affinities_of(scores: Array, perplexity: float) -> Array:
    """Give each point a Gaussian over its nearest neighbours, as wide as the perplexity asks."""
    count, squares = len(scores), (scores**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * scores @ scores.T
    np.fill_diagonal(distances, np.inf)
    most = min(count - 1, int(3 * perplexity + 1))
    nearest = np.argpartition(distances, most - 1)[:, :most]
    distances = np.take_along_axis(distances, nearest, 1)
    distances -= distances.min(axis=1, keepdims=True)
    log_sharpness = np.zeros((count, 1))
    for step in 20 / 2 ** np.arange(25):  # a bisection
        shares = np.exp(-np.exp(log_sharpness) * distances)
        shares /= shares.sum(axis=1, keepdims=True)
        entropy = -(shares * np.log(shares + 1e-300)).sum(axis=1, keepdims=True)
        log_sharpness += np.where(entropy > np.log(perplexity), step, -step)
    affinities = np.zeros((count, count), np.float32)
    # Smaller ones would turn into subnormal numbers, which are slow.
    np.put_along_axis(affinities, nearest, np.where(shares > 1e-15, shares, 0) / (2 * count), 1)
    return affinities + affinities.T


def gradient(points: Array, affinities: Array, exaggeration: float) -> Array:
    squares, ones = (points**2).sum(axis=1), np.ones(len(points), np.float32)
    # The product of these two is 1 + the squared distance of each pair.
    left, right = (
        np.column_stack([-2 * points, squares + 1, ones]),
        np.vstack([points.T, ones, squares]),
    )
    pulls, pushes = np.empty((2, *left.shape), np.float32)
    count = max(_PAIRS_AT_ONCE // len(points), 1)
    for start in range(0, len(points), count):
        at = slice(start, start + count)
        closeness = 1 / (left[at] @ right)
        np.fill_diagonal(closeness[:, at], 0)
        pulls[at] = (affinities[at] * closeness) @ right.T
        pushes[at] = np.square(closeness, out=closeness) @ right.T
    # This adds up closeness² (1 + distance²), and so the closeness of all pairs.
    total = float((left * pushes).sum(dtype=np.float64))
    forces = exaggeration * pulls - pushes / total
    slope: Array = 4 * (forces[:, 2:3] * points - forces[:, :2])
    return slope
