"""Repeats whatever made a bundle."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Fitted
from mstools.core.errors import MsError, counted
from mstools.core.held import loaded
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Params, Step
from mstools.core.table import length, numbers, text
from mstools.evaluation.held_out import plan_of
from mstools.models.calibration import calibrated
from mstools.steps.chain import extended
from mstools.training.fits import Runtime
from mstools.training.train import train
from mstools.training.tuning.tuner import set_up, tune

_REMEDY = "give --data the matrix that ms-train was given"


def retrain(bundle: Bundle, matrix: Matrix, workers: Workers) -> Bundle:
    """Train on `matrix`, over its own steps and plan, as `bundle` was trained on its matrix.

    A search is run again, and overrides the settings that it chose for `bundle`. Only scores are
    wanted, so nothing is calibrated.
    """
    model, workers = bundle.model, for_refits(bundle, workers)
    params, runtime = settings_of(model, Runtime(guarded=False, explained=False))
    asked = matrix, model.name, params, model.seed, workers
    if bundle.tuning is None:
        return train(*asked, runtime)
    return tune(matrix, *set_up(*asked, bundle.tuning.search, runtime), workers)


def settings_of(model: Fitted, runtime: Runtime) -> tuple[Params, Runtime]:
    """A network gives the same answers only on the same device and threads."""
    if not (account := model.training):
        return model.params, runtime
    params = model.params | {"threads": account["threads"]}
    return params, replace(runtime, device=account["device"])


def for_refits(bundle: Bundle, workers: Workers) -> Workers:
    """A network has threads or a GPU of its own, and neither survives a fork."""
    return replace(workers, jobs=1) if bundle.model.training else workers


def as_trained(bundle: Bundle, matrix: Matrix, workers: Workers) -> tuple[Bundle, Matrix]:
    """Add the plan and any steps that the matrix lacks, and check that it gives the bundle.

    The bundle comes back as `retrain` makes it, so that it compares fairly with other refits.
    """
    if bundle.validation.earlier:
        raise MsError(
            "the bundle started from --init, and that pretraining cannot be repeated",
            "pretrain inside ms-train, with --param pretrain=triplet",
        )
    obs = bundle.validation.obs
    steps = [step for step in bundle.recipe.steps if step.name != "merge"]  # tuning adds that one

    def refusal(cause: str) -> MsError:
        return MsError(f"it is not the bundle's matrix: {cause}", _REMEDY)

    if length(matrix.obs) != length(obs):
        raise refusal(f"it has {counted(length(matrix.obs), 'row')}, not {length(obs):,}")
    if not np.array_equal(numbers(matrix.obs, "digest"), numbers(obs, "digest"), equal_nan=True):
        raise refusal("its spectra are others, or were binned differently")
    if text(matrix.obs, "label").tolist() != text(obs, "label").tolist():
        raise refusal("its labels differ")
    missing = [Step(step.name, step.params) for step in steps[len(matrix.recipe.steps) :]]
    matrix = replace(matrix, obs=matrix.obs | obs, plan=plan_of(bundle))
    matrix = extended(matrix, missing) if missing else matrix
    kept = matrix.restart()
    matrix = replace(matrix, kept=replace(kept, rows=loaded(kept.rows)))
    again, known = retrain(bundle, matrix, workers).validation, bundle.validation
    pairs = (again.cv, known.cv), (calibrated(again.test, bundle.calibration), known.test)
    # Rounding decides where in its tolerance a logistic fit stops, so its steps are compared too.
    loose = bundle.model.name == "logistic" and _same_steps(matrix.recipe.steps, steps, bundle)
    if all(_agree(found, wanted, loose) for found, wanted in pairs):
        return replace(bundle, validation=again), matrix
    if bundle.model.training:
        raise MsError(
            "training on it gives other predictions than the bundle's",
            f"{_REMEDY}, on the machine that ran it; or train it again here",
        )
    raise refusal("training on it gives other predictions, so its steps differ")


def _same_steps(own: Sequence[Step], wanted: Sequence[Step], bundle: Bundle) -> bool:
    """A search may have changed their params."""
    if bundle.tuning:
        return [step.name for step in own] == [step.name for step in wanted]
    return len(own) == len(wanted) and all(map(Step.same_as, own, wanted))


def _agree(found: Array, wanted: Array, loose: bool) -> bool:
    apart = abs(np.nan_to_num(found, nan=-1) - np.nan_to_num(wanted, nan=-1))
    if loose:
        return bool(apart.sum() <= 0.03 * np.isfinite(wanted).sum())
    return bool((apart <= 1e-4).all())
