"""Each class against the others, column by column, with the patient as the unit."""

import math

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Sparse
from mstools.core.frame import Frame
from mstools.core.rows import Rows
from mstools.core.table import Table, distinct, text
from mstools.evaluation.metrics import ratio
from mstools.splitting.groups import units_of

# The first axis of a result: the means of the class and of the others, Cohen's d, and natural
# logarithms of p, of the false-discovery rate and of the chance of such a p anywhere.
FIGURES = OWN, OTHERS, EFFECT_SIZE, LOG_P, LOG_FDR, LOG_FAMILYWISE = range(6)
_LEAST_LOG = -690.0


def untested(outputs: int, width: int) -> Array:
    return np.full((len(FIGURES), outputs, width), np.nan)


def cells_of(obs: Table, classes: list[str]) -> tuple[Array, Array, Array, Array]:
    """Mark the rows of these classes. Return each one's cell, and each cell's group and class."""
    codes = text(obs, "label").coded_by(classes)
    known = codes >= 0
    groups, codes = units_of(obs)[known], codes[known]
    cells, first = distinct(groups, codes)
    return known, cells, groups[first], codes[first]


def fair_weights(obs: Table, classes: list[str]) -> Array:
    """Return classes x rows: weights for each class's mean, in which its groups count alike."""
    known, cells, _, codes = cells_of(obs, classes)
    weights = np.zeros((len(classes), len(known)))
    weights[codes[cells], known] = 1 / (np.bincount(cells) * np.bincount(codes)[codes])[cells]
    return weights


@np.errstate(all="ignore")  # what cannot be tested is NaN
def contrasts(frame: Frame, classes: list[str]) -> Array:
    """Return figures x outputs x columns: Welch's test of the groups' means.

    A group that is on both sides counts as a pair, so a wholly paired study gets the paired test.
    """
    outputs = range(len(classes)) if len(classes) > 2 else [1]
    if not (frame.labels.coded_by(classes) >= 0).any():
        return untested(len(outputs), frame.rows.width)
    known, cells, groups, codes = cells_of(frame.obs, classes)
    means = _cell_means(frame.rows.subset(known), cells, frame.gaps)
    if len(set(groups.tolist())) < len(groups):
        tests = [_tested(*_paired(means.array(), groups, codes == code)) for code in outputs]
    else:
        each = [_sums(means.subset(codes == code), frame.gaps) for code in range(len(classes))]
        tests = [_tested(each[n], np.sum(each[:n] + each[n + 1 :], axis=0)) for n in outputs]
    found = np.stack(tests, axis=1)
    tested = ~np.isnan(found[LOG_P])
    found[LOG_FDR][tested] = _benjamini_hochberg(found[LOG_P][tested])
    found[LOG_FAMILYWISE] += np.log(tested.sum())
    return found


def _cell_means(rows: Rows, cells: Array, gaps: bool) -> Rows:
    if (count := int(cells.max(initial=-1)) + 1) == rows.count:
        return rows
    sums = np.zeros((count, rows.width))
    sizes = np.zeros_like(sums) if gaps else np.bincount(cells)[:, None]
    for at, block in (rows.densified() if gaps else rows).located():
        if isinstance(block, Sparse):
            places = block.per_value(cells[at] * rows.width) + block.indices
            np.add.at(sums.ravel(), places, block.values.astype(float))
            continue
        for cell in set(cells[at].tolist()):
            values = block.values[cells[at] == cell]
            sums[cell] += (np.nansum if gaps else np.sum)(values, axis=0, dtype=float)
            if gaps:
                sizes[cell] += (~np.isnan(values)).sum(axis=0)
    sums /= sizes
    return Rows.of(sums)


def _sums(rows: Rows, gaps: bool) -> Array:
    """Return each column's count of values, their sum and their sum of squares."""
    if not gaps:
        moments = rows.moments(np.zeros(rows.count, int), 1)
        return np.vstack([np.full(rows.width, rows.count), moments])
    x = rows.array(np.float64)
    return np.array([(~np.isnan(x)).sum(axis=0), np.nansum(x, axis=0), np.nansum(x**2, axis=0)])


def _paired(x: Array, groups: Array, inside: Array) -> tuple[Array, Array, Array]:
    """Return both sides' sums, and the count and the product of deviations of the pairs."""
    sums, centred = [], []
    for side in (inside, ~inside):
        names, cells = np.unique(groups[side], return_inverse=True)
        order = np.argsort(cells)
        means = _cell_means(Rows.of(x[side][order]), cells[order], True)
        sums.append(own := _sums(means, True))
        both = np.isin(names, groups[inside]) & np.isin(names, groups[~inside])
        centred.append(means.array(np.float64)[both] - own[1] / own[0])
    products = centred[0] * centred[1]
    return sums[0], sums[1], np.array([(~np.isnan(products)).sum(0), np.nansum(products, axis=0)])


def _tested(own: Array, others: Array, pairs: Array | None = None) -> Array:
    sizes, sums, squares = np.stack([own, others], axis=1)
    means, scatter = sums / sizes, squares - sums**2 / sizes
    scatter[~(scatter > 1e-12 * squares)] = 0
    errors, difference = scatter / (sizes * (sizes - 1)), means[0] - means[1]
    pooled = scatter.sum(axis=0) / (sizes.sum(axis=0) - 2)
    variance = errors.sum(axis=0)
    freedom = 1 / ((errors / variance) ** 2 / (sizes - 1)).sum(axis=0)
    widening = np.maximum(pooled * (1 / sizes).sum(axis=0) / variance, 1)
    if pairs is not None:
        variance = variance - 2 * pairs[1] / np.sqrt((sizes * (sizes - 1)).prod(axis=0))
        freedom = np.where(pairs[0] > 0, sizes.min(axis=0) - 1, freedom)
    squared = np.where((sizes > 1).all(axis=0), difference**2 / variance.clip(1e-300), np.nan)
    log_p = log_t_tails(squared, freedom)
    # A small class that chances to be tight misleads Welch's test far out in the tail. There the
    # larger of its and Student's variance is taken.
    cautious, far = np.where(np.isnan(log_p), np.nan, 0), log_p < -3
    cautious[far] = log_t_tails((squared / widening)[far], freedom[far])
    size = np.where(np.isnan(log_p), np.nan, ratio(difference, np.sqrt(pooled), 0))
    return np.array([*means, size, log_p, log_p, cautious])


@np.errstate(all="ignore")
def log_t_tails(squared: Array, freedom: Array) -> Array:
    """Return log p of Student's t, two-sided. Importing SciPy takes as long as a small training."""
    logs, known = np.full(len(squared), np.nan), ~np.isnan(squared + freedom)
    half, odds = freedom[known] / 2, np.clip(squared[known] / freedom[known], 1e-300, 1e300)
    x, direct = 1 / (1 + odds), odds * (half + 1) > 1.5
    # The incomplete beta function, from the side on which its continued fraction converges.
    a, b = np.where(direct, half, 0.5), np.where(direct, 0.5, half)
    x = np.where(direct, x, odds * x)
    c, fraction = np.ones(len(x)), (d := 1 / (1 - (a + b) * x / (a + 1)))
    for m in range(1, 200):
        for term in (m * (b - m) / (a + 2 * m - 1), -(a + m) * (a + b + m) / (a + 2 * m + 1)):
            term = term * x / (a + 2 * m)
            c, d = 1 + term / c, 1 / (1 + term * d)
            fraction = fraction * c * d
        if not (abs(c * d - 1) > 1e-8).any():
            break
    knots = np.geomspace(0.4, half.max(initial=1), 2000)
    exact = [math.lgamma(knot + 0.5) - math.lgamma(knot) for knot in knots.tolist()]
    gammas = np.interp(np.log(half), np.log(knots), exact)
    tail = gammas - (half + 0.5) * np.log1p(odds) + np.log(np.sqrt(odds / np.pi) * fraction / a)
    logs[known] = np.where(direct, tail, np.log1p(-np.exp(tail))).clip(_LEAST_LOG, 0)
    return logs


def _benjamini_hochberg(log_p: Array) -> Array:
    order, rates = np.argsort(-log_p), np.empty(len(log_p))
    ranks = np.arange(len(log_p), 0, -1)
    rates[order] = np.minimum.accumulate(log_p[order] + np.log(len(log_p) / ranks))
    return rates
