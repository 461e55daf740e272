"""One fit: the learned steps and a model, from training rows to answers for others."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.held import Held
from mstools.core.recipe import Params, Step
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.models import model_named
from mstools.models.answers import made_up_features, probabilities
from mstools.models.interface import Problem
from mstools.splitting.plans import classes_of
from mstools.steps.chain import apply_steps, fit_steps
from mstools.steps.gaps import without_gaps


@record
class Method:
    """All that is chosen before a fit."""

    steps: tuple[Step, ...]  # from the first that can be refitted
    model: str
    params: Params
    seed: int
    threads: int = 1


@record
class Fit:
    steps: list[Step]
    model: Fitted
    made_up: Array

    def answers(self, frame: Frame, classes: list[str]) -> Array:
        """Return the probabilities of `classes`; zero for one that this fit never saw."""
        answers = np.zeros((frame.rows.count, len(classes)))
        own = [classes.index(name) for name in self.model.classes]
        if frame.rows.count:
            answers[:, own] = probabilities(self.model, _features(self.steps, frame))
        return answers


def fit(method: Method, training: Frame, validation: Frame | None = None) -> Fit:
    """These models have no use for validation rows."""
    steps, labels = fit_steps(method.steps, training), training.labels
    model, classes = model_named(method.model), classes_of(labels)
    features = _features(steps, training)
    # Empty bins would cost memory and time, and crowd out the features that a forest draws.
    columns = np.arange(features.width) if isinstance(features, Held) else filled_columns(features)
    x = features.columns(columns).array()
    if not np.isfinite(ends := np.array([x.min(axis=0), x.max(axis=0)])).all():
        raise MsError("the matrix holds NaN or infinity", "make it again with ms-bin")
    if (ends[0] == ends[1]).all():
        raise MsError("all training rows are the same", "check the files and the range")
    if not (filled := ends.any(axis=0)).all():
        columns, x = columns[filled], x.compress(filled, axis=1)
    x = x.astype(model.dtype, copy=False)
    made_up = made_up_features(x, method.seed)
    problem = Problem(x, labels.coded_by(classes), method.params, method.seed, method.threads)
    fitted = Fitted(method.model, method.params, method.seed, classes, columns, model.fit(problem))
    return Fit(steps, fitted, made_up)


def _features(steps: list[Step], frame: Frame) -> Rows:
    rows = apply_steps(steps, frame).rows
    return without_gaps(rows) if frame.gaps else rows


def filled_columns(rows: Rows) -> Array:
    totals = np.zeros(rows.width)
    for block in rows.blocks():
        block.map(np.abs).add_columns_to(totals)
    return np.flatnonzero(totals)
