"""Fine-tuning: gives each fit those pretrained weights that know nothing of its scored groups."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Start
from mstools.core.errors import MsError, UsageError, listing
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Params
from mstools.core.table import text
from mstools.models import NETWORKS, network_named
from mstools.prediction.recipes import conformed
from mstools.prediction.seen import memory_of, seen
from mstools.training.fits import Runtime, fit
from mstools.training.train import Fold, Study, carry_out, study_of


def inherited(
    earlier: Bundle, model: str | None, assignments: Callable[[str], list[str]]
) -> tuple[str, Params]:
    """Return the model and its params, which keep whatever shaped the earlier network."""
    name, params = earlier.model.name, earlier.model.params
    if name not in NETWORKS:
        raise MsError(f"{name} is no network", "give --init the output of ms-pretrain")
    network = network_named(model if (model := model or name) in NETWORKS else name)
    shaping = {key: params[key] for key in network_named(name).shaping}
    same = (network.builder, network.shaping) == (network_named(name).builder, list(shaping))
    if model not in NETWORKS or not same:
        raise UsageError(f"it holds {name}, and not {model}", "leave out --model")
    kept = (f"{key}={value}" for key, value in shaping.items())
    own = network.params([*kept, "pretrain=none", *assignments(model)])
    if changed := [key for key, value in shaping.items() if own[key] != value]:
        raise UsageError(
            f"it was made with {changed[0]}={shaping[changed[0]]}", f"leave out {changed[0]}"
        )
    return model, own | ({"sizes": params["sizes"]} if "sizes" in params else {})


def fine_tune(
    matrix: Matrix,
    earlier: Bundle,
    chosen: tuple[str, Params, int],
    workers: Workers,
    runtime: Runtime,
    unrelated_groups: bool,
) -> Bundle:
    """`chosen` is the model, its params and the seed."""
    matrix = conformed(matrix, earlier)
    study = study_of(matrix, *chosen, workers, runtime)
    final = Start(list(earlier.recipe.steps), earlier.model.state, earlier.validation.trained_on)
    starts = [final, *earlier.starts]
    memories = [memory_of(earlier.validation, start.rows) for start in starts]
    known = np.array([seen(matrix.obs, own, unrelated_groups).codes > 0 for own in memories])
    places = {fold: _best(study, fold, known) for fold in (None, *study.folds)}
    done = matrix.restart().step
    methods = {
        fold: replace(study.method, steps=tuple(starts[at].steps[done:]), start=starts[at].state)
        for fold, at in places.items()
    }
    bundle = carry_out(matrix, replace(study, methods=methods), workers, fit)[0]
    return replace(bundle, validation=replace(bundle.validation, earlier=memories[places[None]]))


def _best(study: Study, fold: Fold, known: Array) -> int:
    """`known` marks, for each start, the rows whose groups it saw."""
    plan, merits = study.plan, known[:, study.roles(fold)[0]].sum(axis=1)
    if not plan:
        return 0
    leaked = known & ~plan.apart_from(plan.scored(fold))
    if (unusable := leaked.any(axis=1)).all():
        groups = text(study.frame.obs, "group")[leaked[leaked.sum(axis=1).argmin()]].present()
        raise MsError(
            f"the network of --init learned from groups to be scored ({listing(groups, 3)})",
            "run ms-pretrain on this split matrix, which pretrains once for each fold; or, if "
            "only the names are alike, give --unrelated-groups",
        )
    return int(np.where(unusable, -1, merits).argmax())
