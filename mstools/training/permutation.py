"""A permutation test: the whole pipe, trained again and again on shuffled labels."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import Plan
from mstools.core.record import record
from mstools.core.table import Text, distinct
from mstools.evaluation.held_out import from_bundle, plan_of
from mstools.evaluation.metrics import observed
from mstools.evaluation.predictions import Predictions, by_group
from mstools.evaluation.scores import ALPHA, Score
from mstools.training.fits import unlogged
from mstools.training.retrain import for_refits, retrain

log = logging.getLogger(__name__)
_METRICS = {"balanced_accuracy": "", "auc": "auc_"}


@record
class Shuffler:
    """Shuffles labels so that only their link to the spectra is lost.

    Groups of one label swap it whole, and their folds with it, which keeps the folds' classes in
    proportion. A group of several labels swaps them among its own rows.
    """

    plan: Plan
    labels: Text
    rows: Array  # the labelled rows, group by group
    offsets: Array  # of each group in `rows`
    blocks: list[Array]  # groups of one label, in sets that may swap
    mixed: Array  # groups of several labels

    @staticmethod
    def of(plan: Plan, labels: Text) -> "Shuffler":
        rows = np.flatnonzero(labels.filled)
        groups, _ = distinct(plan.units[rows])
        rows, offsets = rows[np.argsort(groups, kind="stable")], offsets_of(np.bincount(groups))

        def ends(values: Array) -> list[Array]:
            return [end.reduceat(values[rows], offsets[:-1]) for end in (np.minimum, np.maximum)]

        single, keys = np.equal(*ends(labels.codes)), ends(plan.test)
        # A test set may be another cohort, and a fold a site: each keeps its own labels.
        if not plan.dealt and len(plan.fold_names) < len(set(plan.units[plan.folds[0] >= 0])):
            keys += ends(plan.folds[0])
        block, _ = distinct(*keys)
        blocks = [np.flatnonzero(single & (block == n)) for n in np.unique(block[single])]
        return Shuffler(plan, labels, rows, offsets, blocks, np.flatnonzero(~single))

    def _rows_of(self, group: int) -> Array:
        return self.rows[self.offsets[group] : self.offsets[group + 1]]

    def arrangements(self) -> int:
        """Count the ways in which the labels can fall."""
        ways = 1
        for block in self.blocks:
            counts = np.bincount(self.labels.codes[self.rows[self.offsets[block]]]).tolist()
            ways *= math.factorial(len(block)) // math.prod(map(math.factorial, counts))
        for group in self.mixed.tolist():
            ways *= math.factorial(len(np.unique(self.labels.codes[self._rows_of(group)])))
        return ways

    def shuffled(self, random: np.random.Generator) -> tuple[Plan, Text]:
        sizes = np.diff(self.offsets)
        donors, groups = np.arange(len(sizes)), np.arange(len(sizes)).repeat(sizes)
        for block in self.blocks:
            donors[block] = random.permutation(block)
        # Each row stands in for the one as far into its donor, so that thinning stays as it was.
        places = (np.arange(len(groups)) - self.offsets[groups]) * sizes[donors[groups]]
        source = np.arange(len(self.labels))
        source[self.rows] = self.rows[self.offsets[donors[groups]] + places // sizes[groups]]
        codes, plan = self.labels.codes[source], self.plan
        for rows in map(self._rows_of, self.mixed.tolist()):
            own, places = np.unique(codes[rows], return_inverse=True)
            codes[rows] = random.permutation(own)[places]
        plan = replace(
            plan,
            folds=plan.folds[:, source] if plan.dealt else plan.folds,
            roles=None if plan.roles is None else plan.roles[:, source],
        )
        return plan, Text(codes, self.labels.names)


@record
class _Test:
    bundle: Bundle
    matrix: Matrix
    shuffler: Shuffler
    decide: Callable[[Predictions], Predictions]
    seed: int

    def figures(self, bundle: Bundle) -> dict[tuple[str, str, str], float]:
        return {
            (rows.set, level, metric): value
            for rows in map(self.decide, from_bundle(bundle))
            for level, own in (("spectrum", rows), ("group", by_group(rows)))
            for metric, value in observed(own, None).items()
            if metric in _METRICS
        }


def permutation_test(
    name: str,
    bundle: Bundle,
    matrix: Matrix,
    count: int,
    decide: Callable[[Predictions], Predictions],
    seed: int,
    workers: Workers,
) -> Iterator[Score]:
    """`matrix` is from `as_trained`. `decide` may change the calls, as a threshold does."""
    test = _Test(bundle, matrix, Shuffler.of(plan_of(bundle), matrix.labels), decide, seed)
    ways = test.shuffler.arrangements()
    smallest = max(1 / (count + 1), 1 / ways)
    if smallest > ALPHA:
        cause = counted(count, "permutation")
        if ways <= count:
            cause = f"only {counted(ways, 'way')} to arrange the groups' labels"
        log.warning(
            f"with {cause}, the permutation test cannot reach significance; "
            f"its smallest possible p is {smallest:.3g}"
        )
    results = list(for_refits(bundle, workers).map(_permuted, test, range(count), "permuting"))
    for key, value in test.figures(bundle).items():
        chance = np.array([result[key] for result in results if key in result])
        p = (1 + (chance >= value - 1e-12).sum()) / (1 + len(chance))
        *place, metric = key
        row = Score(name, place[0], place[1], "", _METRICS[metric] + "permutation_p", float(p))
        yield row
        if len(chance):
            low, high = np.percentile(chance, [2.5, 97.5]).tolist()
            yield Score(*row[:4], f"{metric}_permuted", float(chance.mean()), low, high)


def _permuted(test: _Test, number: int) -> dict[tuple[str, str, str], float]:
    plan, labels = test.shuffler.shuffled(np.random.default_rng([test.seed, number]))
    matrix = replace(test.matrix, obs=test.matrix.obs | {"label": labels}, plan=plan)
    try:
        with unlogged():
            return test.figures(retrain(test.bundle, matrix, Workers()))
    except MsError as error:
        raise MsError(f"with shuffled labels, {error.problem}", error.remedy) from None
