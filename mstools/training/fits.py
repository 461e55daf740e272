"""One fit: the learned steps and a model, from training rows to answers for others."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from importlib import import_module

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.held import Held
from mstools.core.parallel import Progress, unseen_progress
from mstools.core.recipe import Params, State, Step
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.search import Trial
from mstools.models import NETWORKS, model_named, need_torch
from mstools.models.answers import made_up_features, probabilities
from mstools.models.interface import Problem
from mstools.splitting.groups import units_of
from mstools.splitting.plans import classes_of
from mstools.steps.chain import apply_steps, fit_steps
from mstools.steps.gaps import without_gaps
from mstools.store.scratch import room_for
from mstools.training.blending import Background, fit_blend
from mstools.training.networks.checkpoints import Checkpoints
from mstools.training.resampling import LIBRARY, resampled, resampling_in


@record
class Runtime:
    """Where a network is trained, who hears of its progress, and what is wanted of a fit."""

    device: str = "auto"
    checkpoints: Checkpoints | None = None
    progress: Progress = unseen_progress
    title: str = "training"
    guarded: bool = True  # by a calibration and a gate
    explained: bool = True  # by importances


@record
class Method:
    """All that is chosen before a fit."""

    steps: tuple[Step, ...]  # from the first that can be refitted
    model: str
    params: Params
    seed: int
    threads: int = 1
    jobs: int = 1  # processes that a fitter may start
    layers: tuple[int, int] = (1, 1)  # a tensor's isolation windows and cycles
    runtime: Runtime = field(default_factory=Runtime)
    start: State | None = None  # an earlier network's, whose steps are then not fitted again
    background: Background = field(default_factory=Background)

    @property
    def compute(self) -> Compute:
        threads = self.params.get("threads", "auto")
        return Compute(self.runtime.device, threads=None if threads == "auto" else threads)


@record
class Fit:
    steps: list[Step]
    model: Fitted
    made_up: Array
    trials: tuple[Trial, ...] = ()  # of the search that chose its settings, if there was one
    choice: Trial | None = None
    importances: State = field(default_factory=dict)

    def answers(self, frame: Frame, classes: list[str], compute: Compute) -> Array:
        """Return the probabilities of `classes`; zero for one that this fit never saw."""
        answers = np.zeros((frame.rows.count, len(classes)))
        own = [classes.index(name) for name in self.model.classes]
        if frame.rows.count:
            features = features_of(apply_steps(self.steps, frame))
            answers[:, own] = probabilities(self.model, features, compute)
        return answers


def fit(method: Method, training: Frame, validation: Frame | None = None) -> Fit:
    """Only networks have a use for validation rows."""
    if method.model in NETWORKS:
        need_torch(method.model)
        from mstools.training.networks.fit import fit_network

        return fit_network(method, training, validation)
    steps, model = fit_steps(method.steps, training), model_named(method.model)
    columns, problem = posed(method, apply_steps(steps, training))
    model.check(problem)
    made_up = made_up_features(problem.x, method.seed)
    if model.fit:
        state = model.fit(problem)
    else:
        state = fit_blend(problem, units_of(training.obs), method.background)
    fitted = Fitted(method.model, method.params, method.seed, [*problem.names], columns, state)
    return Fit(steps, fitted, made_up)


def posed(method: Method, training: Frame) -> tuple[Array, Problem]:
    """Return the columns that the model will read, and its problem. The steps have been applied."""
    features, classes = features_of(training), classes_of(training.labels)
    # Empty bins would cost memory and time, and crowd out the features that a forest draws.
    columns = np.arange(features.width) if isinstance(features, Held) else filled_columns(features)
    x = room_for(features.count, len(columns), model_named(method.model).dtype)
    features.columns(columns).into(x)
    if not np.isfinite(ends := np.array([x.min(axis=0), x.max(axis=0)])).all():
        raise MsError("the matrix holds NaN or infinity", "make it again with ms-bin")
    if (ends[0] == ends[1]).all():
        raise MsError("all training rows are the same", "check the files and the range")
    if not (filled := ends.any(axis=0)).all():
        columns, x = columns[filled], x.compress(filled, axis=1)
    y = training.labels.coded_by(classes)
    return columns, resampled(Problem(x, y, method.params, method.seed, method.threads, classes))


@contextmanager
def unlogged() -> Iterator[None]:
    """For further fits, whose warnings the user's own fit has given already."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def features_of(frame: Frame) -> Rows:
    return without_gaps(frame.rows) if frame.gaps else frame.rows


def import_libraries(model: str, params: Params) -> None:
    """Import what fits will need, once, for workers to inherit."""
    if model in NETWORKS:
        return need_torch(model)
    import_module(model_named(model).library)
    if resampling_in(params)["resample"] != "none":
        import_module(LIBRARY)
    return None


def filled_columns(rows: Rows) -> Array:
    totals = np.zeros(rows.width)
    for block in rows.blocks():
        block.map(np.abs).add_columns_to(totals)
    return np.flatnonzero(totals)
