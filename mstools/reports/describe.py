"""What ms-info says of a matrix or a bundle. Every value is read, which also verifies it."""

from collections import Counter
from typing import Any

import numpy as np

from mstools.core.blocks import Sparse
from mstools.core.bundle import Bundle
from mstools.core.matrix import UNSHOWN, Matrix
from mstools.core.plan import Plan
from mstools.core.recipe import Recipe
from mstools.core.roles import CONTROLS, has_role
from mstools.core.search import Tuning
from mstools.core.table import Table, length, numbers, text
from mstools.models import AUTO
from mstools.models.auto import members_in_words, preparation_in_words

Facts = dict[str, Any]


def describe_matrix(matrix: Matrix) -> Facts:
    nonzero, missing, sparse = 0, 0, False
    for block in matrix.rows.blocks():
        nonzero += int(np.count_nonzero(block.values))
        missing += int(np.isnan(block.values).sum()) if matrix.recipe.grid.names else 0
        sparse = isinstance(block, Sparse)
    for _ in matrix.kept.rows.blocks() if matrix.kept else ():
        pass
    placed = matrix.positions[~np.isnan(matrix.positions)]
    facts = {
        "kind": "matrix",
        **_rows(matrix.obs),
        "features": matrix.rows.width,
        "positions": [float(placed.min()), float(placed.max())] if len(placed) else None,
        **({"derived": derived} if (derived := matrix.rows.width - len(placed)) else {}),
        "storage": "sparse" if sparse else "dense",
        "nonzero": nonzero - missing,
        **({"missing": missing} if missing else {}),
        "shrunk": bool(matrix.fitted_on().any()),
    }
    return facts | _making(matrix.recipe, matrix.plan, matrix.history)


def describe_bundle(bundle: Bundle, batch_size: int | None = None) -> Facts:
    model, validation = bundle.model, bundle.validation
    facts = {
        "kind": "bundle",
        "model": model.name,
        "params": {key: value for key, value in model.params.items() if key != "sizes"},
        "seed": model.seed,
        **_rows(validation.obs),
        "trained_on": int(validation.trained_on.sum()),
        "features": len(model.columns),
    }
    if model.name == AUTO:
        facts |= {
            "taken_as": preparation_in_words(model.state),
            "members": members_in_words(model.state),
        }
    if model.classes:
        facts["calibration"] = bundle.calibration and vars(bundle.calibration)
        facts["gate"] = bundle.gate and {
            "groups": bundle.gate.groups,
            "checks": list(bundle.gate.limits),
        }
    if bundle.teacher:
        facts["teacher"] = bundle.teacher
    if model.training:
        from mstools.reports.networks import describe_network

        facts |= describe_network(bundle, batch_size)
    return facts | _tuning(bundle.tuning) | _making(bundle.recipe, validation.plan, bundle.history)


def _tuning(tuning: Tuning | None) -> Facts:
    """The trials' scores are left out: the best of many is no estimate of performance."""
    if tuning is None:
        return {}
    search, (final, *folds) = tuning.search, (choice.settings for choice in tuning.choices)
    alike = f"{sum(own == final for own in folds)} of {len(folds)}"
    return {
        "search": {"method": search.method, "metric": search.metric, "trials": len(tuning.trials)},
        "searched": search.space,
        "chosen": final,
    } | ({"folds_choosing_alike": alike} if folds else {})


def _rows(obs: Table) -> Facts:
    controls = {role: int(has_role(obs, role).sum()) for role in CONTROLS}
    return {
        "rows": length(obs),
        "files": len(text(obs, "file").present()),
        "groups": len(text(obs, "group").present()),
        "classes": dict(sorted(Counter(filter(None, text(obs, "label").tolist())).items())),
        **({"controls": controls} if any(controls.values()) else {}),
        "columns": [name for name in obs if name == "digest" or name not in UNSHOWN],
    } | ({"error_ppm": float(np.nanmax(numbers(obs, "error_ppm")))} if "error_ppm" in obs else {})


def _making(recipe: Recipe, plan: Plan | None, history: tuple[str, ...]) -> Facts:
    grid = recipe.grid
    bins: Facts = {"bins": recipe.shape[2]}
    if grid.kind == "tensor":
        bins |= {"width": grid.step, "isolation_windows": recipe.shape[0]}
    elif grid.points is None:
        bins[grid.kind] = grid.step
    else:
        bins["feature_table" if grid.names else "kept_axis"] = True
    return {
        "binning": bins
        | {key: value for key, value in vars(recipe.binning).items() if value is not None},
        "steps": [str(step) for step in recipe.steps],
        "plan": plan.description if plan else None,
        "history": list(history),
    }
