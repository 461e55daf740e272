"""Reads what folds.py kept, and judges how steady a marker is."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.recipe import names_in
from mstools.core.record import record
from mstools.core.table import Table, Text
from mstools.explain.contrasts import EFFECT_SIZE, LOG_FAMILYWISE, untested
from mstools.explain.peaks import Peaks
from mstools.explain.routes import level_in, sources
from mstools.explain.study import Ranking

# A fold agrees on a marker if it ranks it this high, or within twice the marker's own rank.
AMONG_THE_FIRST = 20
# Stability falls to zero as the chance of so large a difference in any peak rises to this.
BY_CHANCE = 0.05
STABLE = 0.8


@record
class Stored:
    method: str
    whole: bool  # false if only the first rows of a bulky study were looked at
    level: int  # the steps after which its peaks are defined
    peaks: Peaks
    ranking: Ranking
    origins: Array  # of the columns, among those that every fold started from
    folds: list[Array]  # the first and last of these, and the signs, of each one's leading peaks

    def figures(self) -> Array:
        """Return them for all peaks; NaN for those that were not kept."""
        figures = untested(len(self.ranking.effects), int(self.peaks.starts.sum()))
        figures[..., self.ranking.peaks] = self.ranking.figures
        return figures

    def steadiness(self, ranking: Ranking, outputs: Array, lost: float) -> Table:
        """Folds share most of their rows, and so agree on noise too: under leave-one-out, always.

        Their agreement therefore counts only as far as the groups differ by more than the luckiest
        of all the peaks would, and in the same direction. `lost` multiplies their number.
        """
        count, signs = len(outputs), np.sign(ranking.effects[outputs, np.arange(len(outputs))])
        limits, votes = np.maximum(2 * np.arange(1, count + 1), AMONG_THE_FIRST), np.zeros(count)
        places = self.origins[ranking.columns]
        for fold in (fold for fold in self.folds if fold.size):
            order = np.argsort(fold[0])
            ranks = order[fold[0, order].searchsorted(places, "right") - 1]
            inside = (fold[0, ranks] <= places) & (places <= fold[1, ranks])
            votes += inside & (ranks < limits) & (signs * fold[2 + outputs, ranks] > 0)
        share = votes / len(self.folds) if self.folds else np.full(count, np.nan)
        if np.isnan(self.ranking.figures).all():
            figures = ranking.figures[:, outputs, np.arange(count)]
        else:
            figures = self.figures()[:, outputs, ranking.peaks]
        luck = lost * np.exp(figures[LOG_FAMILYWISE]) / BY_CHANCE
        trust = np.where(signs * figures[EFFECT_SIZE] > 0, (1 - luck).clip(0), 0)
        return steadiness_columns(share, share * (np.nan if np.isnan(luck).all() else trust))


def steadiness_columns(share: Array, stability: Array) -> Table:
    # Four folds of five are enough, unless the discount shows in the second decimal.
    codes = np.where(np.isnan(stability), -1, (stability := stability.round(2)) >= STABLE)
    stable = Text(codes.astype(np.int32), ["no", "yes"])
    return {"in_folds": share, "stability": stability, "stable": stable}


def stored_in(bundle: Bundle) -> Stored | None:
    """Components whose inputs --shrink dropped are no peaks, so those count as nothing stored.

    So does a distilled model's ranking, which knew neither the positions nor the true labels.
    """
    if bundle.teacher or not bundle.importances or "figures" not in bundle.importances[0]:
        return None
    final = bundle.importances[0]
    recipe, about = bundle.recipe, names_in(final["about"])
    start = len(recipe.steps) - about["steps"]
    level = start + level_in(recipe.steps[start:])
    if any("axes" in step.state for step in recipe.steps[:level]):
        return None
    origins = sources(recipe.steps[start:level], recipe.positions(start))[1]
    peaks = Peaks(np.unpackbits(final["starts"], count=len(origins)).astype(bool))
    folds = [fold["peaks"] for fold in bundle.importances[1:] if fold]
    columns, figures = final["columns"], final["figures"].astype(float)
    ranking = Ranking(peaks.of_column[columns], columns, figures[0], figures[1:])
    return Stored(about["method"], about["whole"], level, peaks, ranking, origins, folds)
