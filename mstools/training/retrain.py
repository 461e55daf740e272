"""Repeats whatever made a bundle."""

from mstools.core.bundle import Bundle
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.training.train import train


def retrain(bundle: Bundle, matrix: Matrix, workers: Workers) -> Bundle:
    """Train on `matrix`, over its own steps and plan, as `bundle` was trained on its matrix."""
    model = bundle.model
    return train(matrix, model.name, model.params, model.seed, workers)
