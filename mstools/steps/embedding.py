"""Marks a matrix as a network's embeddings, so that they are guarded like a shrunk selection."""

from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind


def _refit(frame: Frame, params: Params) -> State:
    raise MsError("an embedding cannot be fitted again", "make it again with ms-predict --embed")


EMBED = Kind(lambda frame, step: frame, _refit, gaps=True)
