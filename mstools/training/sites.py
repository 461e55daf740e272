"""The score at each site, or in each batch, of a model that never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import NOT_SCORED, Plan
from mstools.core.table import Text
from mstools.evaluation.audit import Finding, sites_among
from mstools.evaluation.held_out import from_bundle, plan_of
from mstools.evaluation.predictions import Predictions
from mstools.splitting.plans import column
from mstools.training.fits import unlogged
from mstools.training.retrain import retrain

# More values than this are left out only on request, as each costs a fit.
MOST_SITES = 20


def each_left_out(
    bundle: Bundle,
    matrix: Matrix,
    names: Sequence[str] | None,
    findings: Sequence[Finding],
    workers: Workers,
) -> Iterator[tuple[str, Predictions | str]]:
    """With no `names`, try the audit's sites and batches, and give the reason where that fails."""
    for name in sites_among(findings) if names is None else names:
        try:
            if names is None and len(column(matrix.obs, name).present()) > MOST_SITES:
                raise MsError(f"it has over {MOST_SITES} values", f"give --leave-out {name}")
            yield name, left_out(bundle, matrix, name, workers)
        except MsError as error:
            if names:
                raise
            yield name, error.reason


def left_out(bundle: Bundle, matrix: Matrix, name: str, workers: Workers) -> Predictions:
    """`matrix` is from `as_trained`. A site without which nothing can be learned is not scored."""
    plan = _leaving_out(plan_of(bundle), name, column(matrix.obs, name), matrix.labels)
    try:
        with unlogged():
            return from_bundle(retrain(bundle, replace(matrix, plan=plan), workers))[0]
    except MsError as error:
        raise MsError(f"with a {name} left out, {error.problem}", error.remedy) from None


def _leaving_out(plan: Plan, name: str, cells: Text, labels: Text) -> Plan:
    """The test set stays out of every fit, and rows that the final model was not given too."""
    names, rest = cells.present(), labels.filled & plan.apart_from(plan.test)
    plan = replace(
        plan,
        folds=np.where(rest, cells.coded_by(names), NOT_SCORED)[None],
        fold_names=names,
        dealt=False,
        roles=None if plan.roles is None else plan.roles[[-1, -1]],
        left_out=name,
    )
    possible = [n for _, n in plan.each_fold() if len(labels[plan.given((0, n))].present()) > 1]
    if not possible:
        raise MsError(
            f"leaving out any {name} leaves fewer than two classes to train on",
            f"each group must lie within one {name}, and each class in several",
        )
    return replace(plan, folds=np.where(np.isin(plan.folds, possible), plan.folds, NOT_SCORED))
