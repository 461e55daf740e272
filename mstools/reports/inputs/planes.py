"""Places rows in a plane, by PCA, t-SNE or UMAP."""

import os
import warnings
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from mstools.core.arrays import Array
from mstools.core.components import principal_components
from mstools.core.errors import MsError
from mstools.core.rows import Rows
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.picking import gaps_as_zeros
from mstools.reports.inputs.tsne import exact_tsne
from mstools.store.scratch import temporary

_EXACT_PCA, _EXACT_TSNE = 1000, 3000  # up to so many rows
_SPARE_AXES, _PASSES = 10, 7


def centred(rows: Rows) -> Array:
    """Return the columns that are not empty, less their means."""
    rows = rows.map(lambda block: block.map(gaps_as_zeros))
    blocks, totals = list(rows.blocks()), np.zeros(rows.width)
    for block in blocks:
        block.map(np.abs).add_columns_to(totals)
    values = Rows(rows.count, rows.width, blocks.copy).columns(np.flatnonzero(totals)).array()
    values -= values.mean(axis=0, dtype=np.float64).astype(np.float32)
    return values


def components(values: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Return the leading scores of centred rows, and their shares of the variance."""
    total = float(np.einsum("ij,ij->i", values, values).sum(dtype=np.float64))
    if len(values) < 4 or values.shape[1] < 2 or not total:
        raise MsError("it has too few rows or features that differ", "give at least four and two")
    if min(values.shape) > _EXACT_PCA:
        values = values @ _leading_axes(values, count + _SPARE_AXES, seed)
    scores, squares = principal_components(values.astype(np.float64), count, count)
    scores *= np.sign(scores[abs(scores).argmax(axis=0), np.arange(len(squares))])
    lacking = int(len(squares) < 2)
    return np.pad(scores, ((0, 0), (0, lacking))), np.pad(squares, (0, lacking)) / total


def _leading_axes(values: Array, count: int, seed: int) -> Array:
    """Halko's subspace iteration. Importing scikit-learn's takes longer than running this."""
    scores = np.random.default_rng(seed).standard_normal((len(values), count), np.float32)
    for _ in range(_PASSES):
        axes = np.linalg.qr((scores.T @ values).T).Q
        scores = values @ axes
    return axes


def by_tsne(scores: Array, asked: Asked) -> Array:
    perplexity = min(30, (len(scores) - 1) / 3)
    if len(scores) <= _EXACT_TSNE:
        return exact_tsne(scores, perplexity, asked.workers.progress)
    from sklearn.manifold import TSNE

    return np.asarray(TSNE(perplexity=perplexity, random_state=asked.seed).fit_transform(scores))


def by_umap(scores: Array, asked: Asked) -> Array:
    if not (found := find_spec("umap")):
        remedy = "run pip install '.[umap]' in the mstools checkout, or draw tsne"
        raise MsError("UMAP needs the extra 'umap'", remedy)
    with temporary() as folder, warnings.catch_warnings(action="ignore"):
        # numba keeps what it compiles in one of these, and fails if it can write in neither.
        places = os.path.dirname(found.origin or ""), os.path.expanduser("~")
        if not any(os.access(place, os.W_OK) for place in places):
            os.environ.setdefault("NUMBA_CACHE_DIR", str(folder))
        UMAP = import_module("umap").UMAP
        layout = UMAP(n_neighbors=min(15, len(scores) - 1), random_state=asked.seed, init="pca")
        return np.asarray(layout.fit_transform(scores))
