"""The hyperparameter cross-validation matrix: does what one split chooses suit the others?"""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.search import METRICS
from mstools.core.table import Table, Text
from mstools.training.fits import fit
from mstools.training.train import Study
from mstools.training.tuning.tables import fold_names
from mstools.training.tuning.trials import scores_of
from mstools.training.tuning.tuner import Tuner

MOST_SPLITS = 50
Cell = tuple[int, int]  # the split that tunes, and the one that is fitted and scored


def check_crossable(study: Study) -> None:
    if not 2 <= len(study.folds) <= MOST_SPLITS:
        raise MsError(
            f"the matrix needs a plan of 2 to {MOST_SPLITS} splits, not {len(study.folds)}",
            "use ms-split --folds 5, or --test 0.3 --repeats 10",
        )
    if not all(_tuning_rows(study, cell)[0].any() for cell in _cells(study)):
        raise MsError(
            "one split trains only on rows that another scores", "use three or more folds"
        )


def _cells(study: Study) -> list[Cell]:
    return [(row, column) for row, column in np.ndindex(len(study.folds), len(study.folds))]


def _tuning_rows(study: Study, cell: Cell) -> tuple[Array, Array]:
    """One split's training rows are another's scored rows, and those may not tune its model."""
    assert study.plan
    tuning, scored = (study.folds[split] for split in cell)
    unscored = study.plan.apart_from(study.plan.scored(scored))
    training, validation = study.roles(tuning)
    return training & unscored, validation & unscored


def cross_matrix(study: Study, tuner: Tuner, workers: Workers) -> Table:
    assert study.plan
    # Cells on either side of the diagonal usually search the same rows.
    alike: dict[bytes, list[Cell]] = {}
    for cell in _cells(study):
        alike.setdefault(np.packbits(_tuning_rows(study, cell)).tobytes(), []).append(cell)
    names, tasks = fold_names(study.plan), list(alike.values())
    values: Array = np.empty((len(METRICS), len(names), len(names)))
    results = replace(workers, jobs=study.workers).map(_score, (study, tuner), tasks, "crossing")
    for cells, scores in zip(tasks, results, strict=True):
        for (row, column), own in zip(cells, scores, strict=True):
            values[:, row, column] = own
    values = values.reshape(-1, len(names))
    known = np.ma.masked_invalid(values)
    return {
        "metric": Text.of(np.repeat(METRICS, len(names)).tolist()),
        "tuned_on": Text.of(names * len(METRICS)),
        **{f"on_{name}": column for name, column in zip(names, values.T, strict=True)},
        "min": known.min(axis=1).filled(np.nan),
        "mean": known.mean(axis=1).filled(np.nan),
    }


def _score(job: tuple[Study, Tuner], cells: list[Cell]) -> list[Array]:
    study, tuner = job
    assert study.plan
    method, scores = replace(study.method, threads=1, jobs=1), []
    choice = tuner.searched(method, *study.frames(*_tuning_rows(study, cells[0]))).best()
    for _, column in cells:
        fold = study.folds[column]
        fitted = fit(
            tuner.space.applied(method, choice.settings), *study.frames(*study.roles(fold))
        )
        scored = study.frame.subset(study.plan.scored(fold))
        calls = fitted.answers(scored, tuner.classes, study.method.compute).argmax(axis=1)
        labels = scored.labels.coded_by(tuner.classes)
        own = scores_of(labels, calls, tuner.classes, tuner.search.positive)
        scores.append(np.array(list(own.values()), float))
    return scores
