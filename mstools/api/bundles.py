"""What a trained model scored, what drives it, and its answers for new spectra."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from mstools.api.plain import (
    Columns,
    PathLike,
    check_choice,
    check_positive,
    columns_of,
    sources_of,
)
from mstools.core.bundle import Bundle
from mstools.core.compute import Compute
from mstools.core.errors import MsError, about
from mstools.core.parallel import Workers
from mstools.core.table import join
from mstools.evaluation.audit import audit, audit_scores, warn_of
from mstools.evaluation.held_out import from_bundle, held_out_table
from mstools.evaluation.scores import Request, Score, score
from mstools.explain.interface import Effort
from mstools.explain.markers import markers_of
from mstools.prediction.finishing import Finish
from mstools.prediction.sources import load_bundle, predictor_for, sorted_out
from mstools.store.bundle_file import read_bundle
from mstools.store.pipes import seekable


@contextmanager
def _opened(model: PathLike) -> Iterator[Bundle]:
    with seekable(os.fspath(model)) as path:
        yield read_bundle(path)


def held_out(model: PathLike) -> Columns:
    """List what each training row was called while it was held out, as ``ms-eval --predictions``.

    Parameters
    ----------
    model : str or os.PathLike
        A bundle that was trained with a plan from ms-split.

    Returns
    -------
    dict of str to ndarray
        `set`, `repeat` and `fold`; the row's annotations; `prediction`; and `p_CLASS` for each
        class. A row is listed once for each model that scored it.

    Raises
    ------
    MsError
        If the file is no bundle, or no rows were held out.
    """
    with _opened(model) as bundle:
        return columns_of(held_out_table(bundle))


def scores(
    model: PathLike, *, positive: str | None = None, by: str | Sequence[str] = (), seed: int = 0
) -> Columns:
    """Score a bundle's held-out predictions, as ms-eval does, and log any confounding.

    Parameters
    ----------
    model : str or os.PathLike
        A bundle that was trained with a plan from ms-split.
    positive : str, optional
        Add sensitivity, specificity, predictive values and PR-AUC for this class.
    by : str or sequence of str, optional
        Also score each value of these annotations, or each "fold".
    seed : int, default 0
        For the intervals and the audit.

    Returns
    -------
    dict of str to ndarray
        `model`, `set`, `level`, `subset` (empty for an overall figure), `metric`, `value`, and
        the 95% interval from `low` to `high`, which is NaN where there is none.

    Raises
    ------
    MsError
        If the file is no bundle, no rows were held out, or it has no such class or annotation.
    """
    name = os.fspath(model)
    request = Request(positive, [by] if isinstance(by, str) else by, seed=seed)
    with _opened(model) as bundle:
        sets = from_bundle(bundle)
        rows = [row for own in sets for row in score(name, own, request)]
        findings = audit(bundle, sets, seed)
    warn_of(findings, False)
    rows += audit_scores(name, sets[0].set, findings)
    return {
        key: np.array(cells, object if isinstance(cells[0], str) else float)
        for key, cells in zip(Score._fields, zip(*rows, strict=True), strict=True)
    }


def markers(model: PathLike, *, top: int | None = 20, positive: str | None = None) -> Columns:
    """Rank the peaks that drive a model, as ms-explain does from the bundle alone.

    Parameters
    ----------
    model : str or os.PathLike
        A bundle from ms-train or ms-tune.
    top : int or None, default 20
        How many to list. None lists all that the bundle stores.
    positive : str, optional
        The class that directions and fold changes refer to. By default, of two, the one that
        is not named like a control, or else the second.

    Returns
    -------
    dict of str to ndarray
        `rank`, `position`, `importance`, `direction`, `stable`, `fdr` and the other columns of
        ms-explain.

    Raises
    ------
    MsError
        If the file is no bundle, or has no such class.
    """
    check_positive(top=top)
    compute = Compute(precision="float32", guest=True)
    bundle = load_bundle(name := os.fspath(model), compute)
    with about(name):
        return columns_of(markers_of(bundle, top, positive, Effort(compute=compute)))


def predict(
    model: PathLike,
    paths: PathLike | Iterable[PathLike] = (),
    *,
    samples: PathLike | None = None,
    per: str = "spectrum",
    min_confidence: float | None = None,
    gate: bool = True,
    unrelated_groups: bool = False,
    axis_file: str | None = None,
    device: str = "auto",
) -> Columns:
    """Classify raw files or matrices, with the answers, gate and guards of ms-predict.

    Parameters
    ----------
    model : str or os.PathLike
        A bundle from ms-train or ms-tune. Its own recipe bins and preprocesses the inputs.
    paths : path or iterable of paths, optional
        Raw files, folders of them, or matrix files. By default, those that `samples` lists.
    samples : str or os.PathLike, optional
        A sample sheet that gives the raw files labels and groups.
    per : {"spectrum", "file", "group"}, default "spectrum"
        Answer for each row, or average the answers of each file or group.
    min_confidence : float, optional
        Reject an answer unless some class has at least this probability, between 0 and 1.
    gate : bool, default True
        Reject the spectra that are unlike those of the training.
    unrelated_groups : bool, default False
        Groups that are named like the training groups are other patients.
    axis_file : str, optional
        For tables without positions, the name of the file beside each that has them.
    device : str, default "auto"
        Where a network runs: "cpu", "cuda", "cuda:N" or "mps". By default a GPU, if there is one.

    Returns
    -------
    dict of str to ndarray
        `file`, `spectrum`, `group`, `status`, `reason`, `prediction`, `p_CLASS` for each class,
        `seen`, and the other columns of ms-predict. Only a row whose `status` is "ok" has a
        prediction. A file that cannot be read is a row with the status "failed", and no error.

    Raises
    ------
    MsError
        If the model cannot be used, or a matrix was made by another recipe.
    """
    check_choice("per", per, ("spectrum", "file", "group"))
    check_positive(1, min_confidence=min_confidence)
    names, sheet = sources_of(paths, samples)
    compute = Compute(device.lower(), guest=True)
    predictor = predictor_for(
        os.fspath(model),
        compute,
        unrelated_groups=unrelated_groups,
        axis_file=axis_file,
        gated=gate,
    )
    results = predictor.of_sources(*sorted_out(names, sheet, None, predictor.axis_file), Workers())
    table = join([result for result in results if not isinstance(result, MsError)])
    finish = Finish(predictor.bundle.model.classes, per, min_confidence=min_confidence)
    return columns_of(finish(table))
