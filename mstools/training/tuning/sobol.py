"""How much of the variation in a search's score each setting accounts for."""

from dataclasses import replace

import numpy as np

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import Table, Text
from mstools.training.train import Study
from mstools.training.tuning.spreading import Searches
from mstools.training.tuning.tuner import Tuner

_COLUMNS = {
    "first_order": "S1",
    "first_order_margin": "S1_conf",
    "total": "ST",
    "total_margin": "ST_conf",
}


def sobol_indices(
    study: Study, tuner: Tuner, samples: int, workers: Workers | None = None
) -> Table:
    """Score samples x (settings + 2) candidates on the final search's inner folds."""
    from SALib.analyze.sobol import analyze
    from SALib.sample.sobol import sample

    method, keys = replace(study.method, jobs=study.workers), list(tuner.space.axes)
    cube = {"num_vars": len(keys), "names": keys, "bounds": [[0, 1]] * len(keys)}
    # SALib takes a seed of 0 for none.
    options = {"calc_second_order": False, "seed": method.seed % (2**32 - 1) + 1}
    candidates = [*map(tuner.space.at, sample(cube, samples, **options).tolist())]
    searches = Searches(replace(study, method=method), tuner.untried, [None], workers or Workers())
    if workers and workers.cluster:
        searches.try_out({None: candidates})
    trials = searches.trials[None]
    scores = trials.score(candidates)
    if trials.error:
        raise MsError(
            f"Sobol indices need a score for every candidate, but {trials.error.problem}",
            "narrow the range with --search",
        )
    # If the score never changes, no setting accounts for anything.
    found = dict.fromkeys(_COLUMNS.values(), np.zeros(len(keys)))
    if np.ptp(scores):
        with np.errstate(invalid="ignore", divide="ignore"):
            found = analyze(cube, scores, **options)
    return {"setting": Text.of(keys)} | {name: found[own] for name, own in _COLUMNS.items()}
