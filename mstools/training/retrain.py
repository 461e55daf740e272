"""Repeats whatever made a bundle."""

from mstools.core.bundle import Bundle
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.training.fits import Runtime
from mstools.training.train import train
from mstools.training.tuning.tuner import set_up, tune


def retrain(bundle: Bundle, matrix: Matrix, workers: Workers) -> Bundle:
    """Train on `matrix`, over its own steps and plan, as `bundle` was trained on its matrix.

    A search is run again, and overrides the settings that it chose for `bundle`.
    """
    model, runtime = bundle.model, Runtime()
    params = model.params
    if model.training:
        runtime = Runtime(model.training["device"])
        params = params | {"threads": model.training["threads"]}
    asked = matrix, model.name, params, model.seed, workers
    if bundle.tuning is None:
        return train(*asked, runtime)
    return tune(matrix, *set_up(*asked, bundle.tuning.search, runtime), workers)
