"""Makes up a slide for each patient: tissue of every class, with bare glass around it."""

from pathlib import Path

import numpy as np
import orjson

from mstools.core.arrays import Array
from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Progress
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.core.table import Table, Text
from mstools.imaging.placement import Placement
from mstools.imaging.polygons import features_of
from mstools.imaging.slides import slides_of
from mstools.simulation.study import BETWEEN_PATIENTS, Population, class_names
from mstools.store.imzml import write_imzml

_BETWEEN_PIXELS = 0.4
_GLASS = -3.0  # in log heights, against tissue
# Pathologists leave out where classes meet.
_UNSURE = 0.15


def write_slides(
    folder: Path, population: Population, size: tuple[int, int], progress: Progress
) -> list[str]:
    """Write an imzML file and its annotations for each patient, and return the sheet's lines."""
    design, sheet = population.design, ["file,group"]
    y, x = np.indices(size[::-1]).reshape(2, -1) + 1
    obs: Table = {"x": x, "y": y}
    (slide,) = slides_of(obs)
    mz = population.positions
    recipe = Recipe(Binning(), Grid("kept", count=len(mz), points=mz))
    for group in progress(range(design.groups), design.groups, "Simulating"):
        random, name = np.random.default_rng([2, design.seed, group]), population.name_of(group)
        codes, sure = _tissue((x - 0.5) / size[0], (y - 0.5) / size[1], design.classes, random)
        rows = _spectra(population, codes, size[0], int(random.integers(1 << 32)))
        write_imzml(str(folder / f"{name}.imzML"), Matrix(rows, obs, mz, recipe))
        labels = Text(np.where(sure, codes, -1), class_names(design.classes))
        features = features_of(slide, labels, Placement().of(slide, [slide]), {})
        collection = {"type": "FeatureCollection", "features": list(features)}
        (folder / f"{name}.geojson").write_bytes(orjson.dumps(collection))
        sheet.append(f"{name}.imzML,{name}")
    return sheet


def _tissue(u: Array, v: Array, classes: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Return each pixel's class, or -1 for glass, and whether it is annotated."""
    u, v = u - 0.5, v - 0.5
    turn, angle = random.uniform(0, 2 * np.pi, 2), np.arctan2(v, u)
    on = np.hypot(u, v) < 0.42 + 0.05 * np.sin(3 * angle + turn[0])
    along = u * np.cos(turn[1]) + v * np.sin(turn[1]) + 0.06 * np.sin(9 * (u - v))
    places = np.argsort(np.argsort(along[on])) * classes / max(on.sum(), 1)
    codes, sure = np.full(len(u), -1), np.zeros(len(u), bool)
    codes[on], sure[on] = places, abs(places - places.round().clip(1, classes - 1)) > _UNSURE
    return codes, sure


def _spectra(population: Population, codes: Array, width: int, seed: int) -> Rows:
    design, peaks = population.design, len(population.positions)
    patient = population.heights + np.random.default_rng(seed).normal(0, BETWEEN_PATIENTS, peaks)
    means = np.tile(patient, (design.classes + 1, 1))
    means[population.raised_in, population.markers] += design.effect * BETWEEN_PATIENTS
    means[-1] += _GLASS

    def line(start: int) -> Dense:
        own = means[codes[start : start + width]]
        noise = np.random.default_rng([seed, start]).normal(0, _BETWEEN_PIXELS, own.shape)
        return Dense(np.exp(own + noise).astype(np.float32))

    return Rows(len(codes), peaks, lambda: map(line, range(0, len(codes), width)))
