"""Evens out the classes of one fit's training rows, through imbalanced-learn."""

from dataclasses import replace

import numpy as np

from mstools.core.errors import MsError, UsageError, counted
from mstools.core.recipe import Params
from mstools.models.interface import RESAMPLING, Problem
from mstools.store.scratch import room_for

LIBRARY = "imblearn"
USUAL_NEIGHBOURS = 5


def resampling_in(params: Params) -> Params:
    return {key: params.get(key, setting.default) for key, setting in RESAMPLING.items()}


def check_resampling(params: Params) -> None:
    method, factor, neighbours = resampling_in(params).values()
    if factor != "balance" and factor < 1:
        raise UsageError(f"resample_factor cannot be {factor:g}", "give a factor of 1 or more")
    if method == "none" and factor != "balance":
        raise UsageError("resample_factor needs a way to resample", "add --resample smote")
    if method != "smote" and neighbours != "auto":
        raise UsageError("smote_neighbours is for SMOTE", "add --resample smote")


def resampled(problem: Problem) -> Problem:
    """Models weigh classes by the rows that this returns, so no imbalance is corrected twice."""
    method, factor, neighbours = resampling_in(problem.params).values()
    if method == "none":
        return problem
    sizes = np.bincount(problem.y).tolist()
    if not (wanted := _wanted(sizes, method == "under", factor)):
        return problem
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    kind = {"smote": SMOTE, "over": RandomOverSampler, "under": RandomUnderSampler}[method]
    sampler = kind(sampling_strategy=wanted, random_state=problem.seed)
    if method == "smote":
        code = min(wanted, key=sizes.__getitem__)
        sampler.set_params(k_neighbors=_neighbours(neighbours, sizes[code], problem.names[code]))
        x, y = sampler.fit_resample(problem.x, problem.y)
        return replace(problem, x=x, y=y)
    rows, y = sampler.fit_resample(np.arange(len(problem.y))[:, None], problem.y)
    x = room_for(len(y), problem.x.shape[1], problem.x.dtype.type)
    # The default mode would first copy it all.
    return replace(problem, x=problem.x.take(rows[:, 0], 0, x, "clip"), y=y)


def _wanted(sizes: list[int], fewer: bool, factor: float | str) -> dict[int, int]:
    """Return the new size of each class that changes."""
    if isinstance(factor, str):
        wanted = dict.fromkeys(range(len(sizes)), min(sizes) if fewer else max(sizes))
    elif fewer:
        wanted = {sizes.index(max(sizes)): max(round(max(sizes) / max(factor, 1)), 1)}
    else:
        wanted = {sizes.index(min(sizes)): round(min(sizes) * max(factor, 1))}
    return {code: size for code, size in wanted.items() if size != sizes[code]}


def _neighbours(asked: int | str, size: int, name: str) -> int:
    count = max(min(USUAL_NEIGHBOURS, size - 1), 1) if isinstance(asked, str) else asked
    if count >= size:
        fewer = f"give smote_neighbours={size - 1} or less, or " if size > 1 else ""
        raise MsError(
            f"SMOTE needs {counted(count, 'neighbour')} for each row, but the class '{name}' has "
            f"{counted(size, 'training row')} in one fit",
            f"{fewer}use --resample over",
        )
    return count
