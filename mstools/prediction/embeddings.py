"""A network's embeddings as a matrix that remembers which rows the network learned from."""

import logging
import zlib
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.spool import Spooled, spool
from mstools.core.blocks import Block, Dense
from mstools.core.bundle import Fitted
from mstools.core.errors import MsError, counted
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe, Step, names_as_array
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, join, length, take, text
from mstools.models.networks.running import outputs
from mstools.prediction.answers import Predictor

log = logging.getLogger(__name__)


@record
class Embedder(Predictor):
    """Spools each row's embedding, in place of giving it a class."""

    folder: Path = Path()
    spooled: list[Spooled] = field(default_factory=list)

    def of_features(self, features: Rows) -> Table:
        for values in outputs(self.bundle.model, features, self.compute, embed=True):
            self.spooled.append(spool(self.folder, Binned(Dense(values))))
        return {}

    def matrix(self, tables: list[Table]) -> Matrix:
        """Leave out the rows that would get no class."""
        lines = join(tables)
        reasons = text(lines, "reason")
        rejected = reasons[text(lines, "status").coded_by(["rejected"]) == 0].tolist()
        if reasons.filled.all():
            raise MsError("no input gave an embedding", reasons.tolist()[0])
        if rejected:
            log.warning(f"left out {counted(len(rejected), 'rejected row')}: {rejected[0]}")
        obs = join([table for table in tables if "seen" in table])
        obs["fitted_on"] = text(obs, "seen").coded_by(["no"]) < 0
        fine = ~text(obs, "reason").filled
        obs = {key: cells for key, cells in obs.items() if key not in ("status", "reason", "seen")}

        def blocks() -> Iterator[Block]:
            return (each.load().block for each in self.spooled)

        rows = Rows(length(obs), self.spooled[0].width, blocks).subset(fine)
        known = ([], {}) if self.unrelated_groups else (self.memory.groups, self.memory.cells)
        recipe = embedding_recipe(self.bundle.model, rows.width, *known)
        return Matrix(rows, take(obs, fine), recipe.positions(), recipe)


def embedding_recipe(
    model: Fitted, width: int, groups: list[str], cells: dict[str, list[str]]
) -> Recipe:
    checksum = 0
    for values in model.state.values():
        checksum = zlib.crc32(values.tobytes(), checksum)
    names = [f"embedding{number + 1}" for number in range(width)]
    grid = Grid("features", count=width, points=np.arange(float(width)), names=names)
    params = {"model": model.name, "weights": f"{checksum:08x}"}
    step = Step("embed", params, {"groups": names_as_array(groups), "cells": names_as_array(cells)})
    return Recipe(Binning(), grid, (step,))
