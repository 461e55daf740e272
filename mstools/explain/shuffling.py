"""Permutation importance: how much worse the answers for held-out groups get without a peak."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.recipe import Step
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, join
from mstools.explain.cases import VALUES_AT_ONCE, Case
from mstools.explain.contrasts import fair_weights
from mstools.explain.interface import Effort, soft_answers
from mstools.explain.routes import Route, level_in, sources
from mstools.explain.study import Ranking, evenly_spaced, rows_within
from mstools.prediction.seen import memory_of, seen
from mstools.steps.chain import apply_steps

log = logging.getLogger(__name__)
METHOD = "permutation"
CANDIDATES, DRAWS, _ROWS = 50, 5, 200
Losses = tuple[Table, Array]  # held-out rows, and rows x candidates of rises in their loss


@record
class Shuffler:
    """Shuffling every peak would take too long, so the usual method names candidates."""

    candidates: Array  # of each bin of the grid; -1 for none
    before: Sequence[Step]  # the bundle's steps; a fit has its own in place of the last ones
    bins: Array
    effort: Effort

    def of_fold(self, steps: Sequence[Step], model: Fitted, training: Frame, held: Frame) -> Losses:
        """The frames are as they were before `steps`. Training rows lend their values."""
        early, late = steps[: level_in(steps)], steps[level_in(steps) :]
        frozen = self.before[: len(self.before) - len(steps)]
        donors, held = apply_steps(early, training), apply_steps(early, held)
        route = Route(late, held.positions, model.columns)
        return self.losses([*frozen, *early], route, model, donors, held)

    def losses(
        self, done: Sequence[Step], route: Route, model: Fitted, donors: Frame, held: Frame
    ) -> Losses:
        count = rows_within(VALUES_AT_ONCE, held.rows.width, _ROWS)
        held, donors = (own.subset(evenly_spaced(own.labels, count)) for own in (held, donors))
        x, others = held.rows.array(), donors.rows.array()
        features = route.frames(replace(held, rows=Rows.of(x)))[-1].rows
        truth = held.labels.coded_by(model.classes)[:, None] == np.arange(len(model.classes))

        def brier() -> Array:
            answers = soft_answers(model, features.array(), self.effort.compute)
            return np.asarray(np.square(answers - truth).sum(axis=1))

        random, draws = np.random.default_rng(self.effort.seed), self.effort.draws or DRAWS
        picks = [np.resize(random.permutation(len(others)), len(x)) for _ in range(draws)]
        owners, intact = self.candidates[sources(done, self.bins)[1]], brier()
        rises = np.zeros((len(x), self.candidates.max() + 1))
        for candidate in np.unique(owners[owners >= 0]):
            own = x[:, columns := np.flatnonzero(owners == candidate)]
            for rows in picks:
                x[:, columns] = others[rows[:, None], columns]
                rises[:, candidate] += (brier() - intact) / draws
            x[:, columns] = own
        return held.obs, rises


def prepared(case: Case, top: int | None, draws: int | None) -> tuple[Ranking, Shuffler]:
    if case.done != case.level:
        raise MsError("its rows are components, not peaks", "give raw files or an unshrunk matrix")
    ranking, recipe = case.studied()[0], case.bundle.recipe
    ranking = ranking.used()[: top and max(top, CANDIDATES)]
    first, _, last = sources(recipe.steps[: case.level], bins := recipe.grid.centres())
    candidates, (low, high) = np.full(len(bins), -1), case.layout.peaks.bounds
    for number, peak in enumerate(ranking.peaks.tolist()):
        candidates[first[low[peak]] : last[high[peak]] + 1] = number
    return ranking, Shuffler(candidates, recipe.steps, bins, replace(case.effort, draws=draws))


def on_new_groups(case: Case, shuffler: Shuffler, unrelated_groups: bool) -> Losses:
    """Score the final model on the labelled rows whose groups it has not learned from."""
    frame, bundle = case.frame, case.bundle
    labelled = frame.labels.coded_by(case.classes) >= 0
    known = seen(frame.obs, memory_of(bundle.validation), unrelated_groups).coded_by(["no"]) < 0
    if not (fresh := labelled & ~known).any():
        cause = "the model learned from all these groups" if labelled.any() else "none is labelled"
        raise MsError(
            f"permutation importance needs held-out groups, but {cause}",
            "give labelled files of other groups, or --data with the matrix that it was trained on",
        )
    if (left := int((labelled & known).sum())) > 0:
        log.warning(f"not scoring {counted(left, 'row')} of groups that the model learned from")
    done = bundle.recipe.steps[: case.level]
    return shuffler.losses(done, case.route, bundle.model, frame, frame.subset(fresh))


def reranked(case: Case, ranking: Ranking, losses: Iterable[Losses], top: int | None) -> Table:
    """Each class counts the same, and each group within it."""
    tables, parts = zip(*losses, strict=True)
    weights = fair_weights(join(tables), case.classes).sum(axis=0)
    importances = np.average(np.concatenate(parts), 0, weights)
    order = np.argsort(-importances, kind="stable")[:top]
    table = case.layout.markers(ranking[order], case.stored, METHOD)
    return table | {"importance": importances[order]}
