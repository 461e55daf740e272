"""A bundle together with the rows to be explained."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.frame import Frame
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, length, take, text
from mstools.explain.contrasts import LOG_P
from mstools.explain.interface import Effort, Explainer, Subject
from mstools.explain.layout import Layout
from mstools.explain.methods import explainer_of, method_for
from mstools.explain.peaks import peaks_of
from mstools.explain.routes import Route, Shares, level_in, sources
from mstools.explain.stored import Stored, stored_in
from mstools.explain.study import (
    Ranking,
    evenly_spaced,
    figures_of,
    of_whole_peaks,
    ranked,
    rows_within,
    shares_of,
    subject_of,
)
from mstools.prediction.answers import Predictor

log = logging.getLogger(__name__)
VALUES_AT_ONCE = 1 << 24
_STUDY_ROWS = {"gradients": 128, "treeshap": 256}
_USUAL_ROWS, _MADE_UP_ROWS, _FEWEST_FOR_A_MEAN = 1000, 128, 8


def level_of(bundle: Bundle) -> int:
    stored = stored_in(bundle)
    return stored.level if stored else level_in(bundle.recipe.steps)


@record
class Batch:
    """Some rows, as the explanation needs them."""

    obs: Table
    features: Array  # as the model reads them
    inputs: dict[int, Array]  # before each projection
    areas: Array  # of the peaks


@record
class Case:
    bundle: Bundle
    frame: Frame
    done: int  # the steps that it has had; no fewer than level_of the bundle
    effort: Effort
    positive: str | None = None

    @staticmethod
    def made_up(bundle: Bundle, effort: Effort, positive: str | None) -> "Case":
        """Stand in for the training rows with noise of their mean and spread."""
        (mean, spread), positions = _reference(bundle), bundle.recipe.positions()
        noise = np.random.default_rng(effort.seed).standard_normal((_MADE_UP_ROWS // 2, len(mean)))
        x = np.zeros((_MADE_UP_ROWS, len(positions)), np.float32)
        x[:, bundle.model.columns] = mean + np.vstack([noise, -noise]) * spread
        frame = Frame(Rows.of(x), {"spectrum": np.arange(len(x))}, positions)
        effort = replace(effort, made_up=True)
        return Case(bundle, frame, len(bundle.recipe.steps), effort, positive)

    @property
    def real(self) -> bool:
        return not self.effort.made_up

    @property
    def classes(self) -> list[str]:
        return self.bundle.model.classes

    @property
    def method(self) -> str:
        return method_for(self.bundle.model, self.effort.method)

    @cached_property
    def level(self) -> int:
        """Real rows are taken as they come, unless they come as components."""
        level = level_of(self.bundle)
        projected = any("axes" in step.state for step in self.bundle.recipe.steps[: self.done])
        return self.done if self.real and not projected else level

    @cached_property
    def stored(self) -> Stored | None:
        stored = stored_in(self.bundle)
        return stored if stored and stored.level == self.level else None

    @cached_property
    def route(self) -> Route:
        recipe = self.bundle.recipe
        steps, positions = recipe.steps[self.level :], recipe.positions(self.level)
        return Route(steps, positions, self.bundle.model.columns)

    @cached_property
    def frames(self) -> list[Frame]:
        return self.route.frames(self.frame, self.done - self.level)

    @cached_property
    def layout(self) -> Layout:
        peaks = self.stored.peaks if self.stored else peaks_of(self._few(self.frames[0]), self.real)
        return Layout(self.bundle.recipe, self.level, peaks, self.classes, self.positive)

    @cached_property
    def subject(self) -> Subject:
        model, enough = self.bundle.model, self.frame.rows.count >= _FEWEST_FOR_A_MEAN
        if not self.real or (enough and not _has_reference(self.bundle)):
            return subject_of(model, self._few(self.frames[-1]).rows.array(), self.effort)
        mean, spread = _reference(self.bundle)
        return Subject(model, mean, spread, self.effort)

    def _few(self, frame: Frame) -> Frame:
        count = rows_within(VALUES_AT_ONCE, frame.rows.width, _USUAL_ROWS)
        return frame.subset(evenly_spaced(frame.labels, count))

    def rows_at_once(self, most: int) -> int:
        width = max(frame.rows.width for frame in self.frames)
        return rows_within(VALUES_AT_ONCE, width * (len(self.classes) - 1), most)

    def batches(self, chosen: Array, size: int) -> Iterator[Batch]:
        numbers, obs = self.route.projections(), take(self.frame.obs, chosen)
        rows = [self.frames[number].rows.subset(chosen) for number in (-1, 0, *numbers)]
        rows[1] = self.layout.peaks.areas(rows[1])
        parts = zip(*(_in_batches(own, size) for own in rows), strict=True)
        for start, (x, areas, *inputs) in zip(range(0, length(obs), size), parts, strict=True):
            own = take(obs, slice(start, start + size))
            yield Batch(own, x, dict(zip(numbers, inputs, strict=True)), areas)

    def explainer(self, study: Array | None) -> Explainer:
        if self.method != "surrogate" or self.route.projections():
            return explainer_of(self.subject, study)
        columns = sources(self.route.steps, self.route.positions)[1, self.route.columns]
        starts = np.flatnonzero(np.diff(self.layout.peaks.of_column[columns], prepend=-1))
        return explainer_of(replace(self.subject, starts=starts), study)

    def shares(self, explainer: Explainer, batch: Batch) -> Shares:
        return shares_of(self.route, self.subject, explainer, batch.features, batch.inputs)

    def predictions(self, batch: Batch) -> Text:
        x = np.zeros((len(batch.features), self.frames[-2].rows.width), np.float32)
        x[:, self.bundle.model.columns] = batch.features
        predictor = Predictor(self.bundle, compute=self.effort.compute)
        return text(predictor.of_features(Rows.of(x)), "prediction")

    def studied(self, most: int | None = None) -> tuple[Ranking, Batch, Shares]:
        """Rank the peaks by a sample of the rows, and test them on all."""
        count = most or self.rows_at_once(_STUDY_ROWS.get(self.method, _USUAL_ROWS))
        chosen = evenly_spaced(self.frame.labels, count)
        (batch,) = self.batches(chosen, len(chosen))
        shares = self.shares(self.explainer(batch.features), batch)
        shares = of_whole_peaks(shares, self.layout.peaks, self.route, self.effort)
        ranking = ranked(shares, self.layout.peaks, self._figures())
        return self.layout.ordered(ranking), batch, shares

    def _figures(self) -> Array | None:
        """Rows too few to test, or without labels, leave those of the training rows."""
        if self.real and self.done == self.level:
            figures = figures_of(self.frame, self.layout.peaks, self.classes)
            if not np.isnan(figures[LOG_P]).all():
                return figures
            log.info("no class has two groups here; fold changes are those of the training rows")
        return self.stored.figures() if self.stored else None


def _has_reference(bundle: Bundle) -> bool:
    return bool(bundle.importances) and "reference" in bundle.importances[0]


def _reference(bundle: Bundle) -> Array:
    """Return the training rows' mean and spread. The self-check's few rows hint at them."""
    if _has_reference(bundle):
        return bundle.importances[0]["reference"]
    log.warning(
        "the bundle does not store its training rows' mean and spread, so this is a rough guess; "
        "give the study's spectra as PATH, or train it again"
    )
    made_up = bundle.probe["features"]
    return np.array([made_up.mean(axis=0), made_up.std(axis=0, ddof=1)])


def _in_batches(rows: Rows, size: int) -> Iterator[Array]:
    waiting, count = [], 0
    for at, block in rows.densified().located():
        waiting.append(block.values)
        count += len(block)
        if count >= size or at.stop == rows.count:
            x = np.concatenate(waiting)
            ready = count if at.stop == rows.count else count - count % size
            yield from (x[start : start + size] for start in range(0, ready, size))
            waiting, count = [x[ready:]], count - ready
