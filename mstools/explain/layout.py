"""The columns that describe markers, whatever ranked them."""

import math

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.recipe import Recipe
from mstools.core.record import record
from mstools.core.table import Table, Text
from mstools.evaluation.classes import code_of, usual_positive
from mstools.explain.contrasts import EFFECT_SIZE, LOG_FDR, LOG_P, OTHERS, OWN
from mstools.explain.peaks import Peaks
from mstools.explain.routes import SCALERS, ranks_columns, sources
from mstools.explain.stored import Stored, steadiness_columns
from mstools.explain.study import Ranking
from mstools.models import need_classes

DIRECTIONS = ["down", "up"]


def check_classes(bundle: Bundle, positive: str | None) -> None:
    need_classes(bundle.model)
    if positive is not None:
        code_of(positive, bundle.model.classes)


def directions(signs: Array) -> Text:
    return Text(np.where(signs == 0, -1, signs > 0).astype(np.int32), DIRECTIONS)


@np.errstate(all="ignore")
def contrast_columns(figures: Array, own: Array, others: Array, mirrored: bool) -> Table:
    """`own` and `others` are mean intensities. If `mirrored`, the other class of two is meant."""
    own, others = (others, own) if mirrored else (own, others)
    change = np.where((own >= 0) & (others >= 0), own / others, np.nan)
    return {
        "fold_change": change,
        "log2_fold_change": np.log2(change),
        "effect_size": figures[EFFECT_SIZE] * (-1 if mirrored else 1),
        "p": np.exp(figures[LOG_P]),
        "fdr": np.exp(figures[LOG_FDR].clip(max=0)),
    }


@record
class Layout:
    recipe: Recipe
    level: int  # the steps after which peaks are defined
    peaks: Peaks
    classes: list[str]
    positive: str | None = None

    @property
    def mirrored(self) -> bool:
        """Of two classes the second is explained and stored. Say whether the first is meant."""
        if len(self.classes) != 2:
            return False
        return (self.positive or usual_positive(self.classes)) == self.classes[0]

    def ordered(self, ranking: Ranking) -> Ranking:
        """Rank by what matters to the positive class, if one of several is named."""
        if self.positive is None or len(self.classes) == 2:
            return ranking
        sizes = abs(ranking.effects[self.classes.index(self.positive)])
        return ranking[np.argsort(-sizes, kind="stable")]

    def outputs(self, ranking: Ranking) -> Array:
        if self.positive is None or len(self.classes) == 2:
            return np.asarray(abs(ranking.effects).argmax(axis=0))
        return np.full(len(ranking.peaks), self.classes.index(self.positive))

    def described(self, ranks: Array, columns: Array, effects: Array, classes: Array) -> Table:
        recipe, grid = self.recipe, self.recipe.grid
        positions, peaks = recipe.positions(self.level), self.peaks.of_column[columns]
        first, central, last = sources(recipe.steps[: self.level], bins := grid.centres())
        low, high = (ends[peaks] for ends in self.peaks.bounds)
        table: Table = {
            "rank": ranks,
            "position": positions[columns],
            "importance": abs(effects),
            "direction": directions(effects),
            "class": Text(classes.astype(np.int32), self.classes),
            "low": bins[first[low]],
            "high": bins[last[high]],
            "axis": Text.repeat(recipe.binning.axis, len(ranks)),
        }
        if names := Recipe(recipe.binning, grid).names(bins):
            table["name"] = Text.of(names[column] for column in central[columns].tolist())
        if grid.times is not None:
            table["rt"] = grid.times[central[columns]]
        return table

    def heading(self, ranking: Ranking) -> Table:
        outputs, count = self.outputs(ranking), len(ranking.peaks)
        effects = ranking.effects[outputs, np.arange(count)] * (-1 if self.mirrored else 1)
        classes = outputs + (len(self.classes) == 2 and not self.mirrored)
        return self.described(np.arange(1, count + 1), ranking.columns, effects, classes)

    def steadiness(self, ranking: Ranking, stored: Stored | None) -> Table:
        if stored is None:
            return steadiness_columns(*np.full((2, len(ranking.peaks)), np.nan))
        return stored.steadiness(ranking, self.outputs(ranking), self._lost())

    def markers(self, ranking: Ranking, stored: Stored | None, method: str) -> Table:
        count, (first, last) = len(ranking.peaks), self.peaks.bounds
        figures = ranking.figures[:, self.outputs(ranking), np.arange(count)]
        figures[LOG_FDR] += np.log(self._lost())
        own, others = self._intensities(figures[[OWN, OTHERS]] / (last - first + 1)[ranking.peaks])
        return (
            self.heading(ranking)
            | self.steadiness(ranking, stored)
            | contrast_columns(figures, own, others, self.mirrored)
            | {"method": Text.repeat(method, count)}
        )

    def _lost(self) -> float:
        """Return how many columns a selection tested for each one that --shrink left."""
        steps = enumerate(self.recipe.steps[: self.level])
        return math.prod(
            len(self.recipe.positions(number)) / len(step.state["columns"])
            for number, step in steps
            if ranks_columns(step)
        )

    @np.errstate(all="ignore")
    def _intensities(self, means: Array) -> Array:
        """Undo roots and logarithms. Centred values have no ratio."""
        for step in reversed(self.recipe.steps[: self.level]):
            if step.name in ("snv", "embed", *SCALERS) or step.params.get("derivative"):
                return np.full(means.shape, np.nan)
            if step.name in ("sqrt", "log"):
                undone = np.square(means) if step.name == "sqrt" else np.expm1(abs(means))
                means = np.copysign(undone, means)
        return means
