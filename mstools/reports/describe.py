"""What ms-info says. Every value of the file is read, so describing it also verifies it."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mstools import readers
from mstools.binning.resample import is_profile
from mstools.core.blocks import Sparse
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import Plan
from mstools.core.recipe import Recipe
from mstools.core.spectra import NOT_MS, Wanted
from mstools.core.table import Table, length, numbers, text
from mstools.readers.formats import Format

Facts = dict[str, Any]
_POLARITIES = {1: " positive", -1: " negative", 0: ""}


def describe_matrix(matrix: Matrix) -> Facts:
    nonzero, sparse = 0, False
    for block in matrix.rows.blocks():
        nonzero += int(np.count_nonzero(block.values))
        sparse = isinstance(block, Sparse)
    for _ in matrix.kept.rows.blocks() if matrix.kept else ():
        pass
    facts = {
        "kind": "matrix",
        **_rows(matrix.obs),
        "features": matrix.rows.width,
        "positions": [float(matrix.positions[0]), float(matrix.positions[-1])],
        "storage": "sparse" if sparse else "dense",
        "nonzero": nonzero,
        "shrunk": bool(matrix.fitted_on().any()),
    }
    return facts | _making(matrix.recipe, matrix.plan, matrix.history)


def describe_bundle(bundle: Bundle) -> Facts:
    model, validation = bundle.model, bundle.validation
    facts = {
        "kind": "bundle",
        "model": model.name,
        "params": model.params,
        "seed": model.seed,
        **_rows(validation.obs),
        "trained_on": int(validation.trained_on.sum()),
        "features": len(model.columns),
    }
    return facts | _making(bundle.recipe, validation.plan, bundle.history)


def _rows(obs: Table) -> Facts:
    return {
        "rows": length(obs),
        "files": len(text(obs, "file").present()),
        "groups": len(text(obs, "group").present()),
        "classes": dict(sorted(Counter(filter(None, text(obs, "label").tolist())).items())),
        "columns": list(obs),
    }


def _making(recipe: Recipe, plan: Plan | None, history: tuple[str, ...]) -> Facts:
    grid = recipe.grid
    bins = {"bins": grid.count} | (
        {"kept_axis": True} if grid.kind == "kept" else {grid.kind: grid.step}
    )
    return {
        "binning": bins
        | {key: value for key, value in vars(recipe.binning).items() if value is not None},
        "steps": [str(step) for step in recipe.steps],
        "plan": plan.description if plan else None,
        "history": list(history),
    }


def describe_raw(path: Path, workers: Workers) -> Facts:
    format = readers.detect(path)
    kinds: Counter[str] = Counter()
    ends: dict[str, list[float]] = {}
    modes, points = set(), 0
    for own_kinds, own_modes, own_points, own_ends in workers.map(
        _survey, (format, path), readers.parts(format, path), "reading"
    ):
        kinds, points = kinds + own_kinds, points + own_points
        modes |= own_modes
        for name, values in own_ends.items():
            ends[name] = [*ends.get(name, []), *values]
    if not kinds:
        raise MsError("it holds no spectra", "check that it is the right file")
    facts = {"kind": "raw", "format": format.name, "spectra": kinds.total(), "scans": dict(kinds)}
    facts |= {"mode": " and ".join(sorted(modes)), "points": points}
    return facts | {name: [min(values), max(values)] for name, values in ends.items()}


def _survey(
    file: tuple[Format, Path], part: Any
) -> tuple[Counter[str], set[str], int, dict[str, list[float]]]:
    kinds: Counter[str] = Counter()
    modes, count = set(), 0
    ends: dict[str, list[float]] = {}
    for spectra in readers.read(*file, part, Wanted()):
        scans, points = spectra.scans, spectra.points
        if points.first_invalid() is not None:
            raise MsError("a spectrum holds NaN or infinity", "export it again without such values")
        for level, sign in zip(scans.levels.tolist(), scans.polarities.tolist(), strict=True):
            name = "not MS" if level == NOT_MS else f"MS{level}" if level else "spectra"
            kinds[name + _POLARITIES[sign]] += 1
        count += len(points.intensities)
        if len(points.positions):
            modes.add(
                "profile"
                if is_profile(points.longest(), spectra.mode) or spectra.mode == "profile"
                else "centroid"
            )
        columns = {name: numbers(scans.columns, name) for name in ("rt", "x", "y")}
        for name, values in {"positions": points.positions, **columns}.items():
            if len(values := values[~np.isnan(values)]):
                ends.setdefault(name, []).extend([values.min().item(), values.max().item()])
    return kinds, modes, count, ends
