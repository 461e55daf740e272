"""Principal components, for the steps and the models that use them."""

import numpy as np

from mstools.core.arrays import Array


def principal_axes(scatter: Array, components: float, most: int) -> tuple[Array, Array]:
    """Return a scatter matrix's leading axes, and the sum of squares along each.

    `components` is a count or, below 1, the share of variance to explain.
    """
    squares, vectors = np.linalg.eigh(scatter)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    count = int(components)
    if components < 1:
        count = int(np.searchsorted(squares.cumsum(), components * squares.sum(), "right")) + 1
    count = min(count, most, int((squares > 1e-12 * squares[0]).sum()))
    return np.ascontiguousarray(vectors[:, :count]), squares[:count]


def principal_components(centred: Array, components: float, most: int) -> tuple[Array, Array]:
    """Return the leading scores and their sums of squares.

    The axes are centred.T @ (scores / squares), which a caller may not need to form.
    """
    wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if wide else centred.T @ centred
    leading, squares = principal_axes(products, components, most)
    return leading * np.sqrt(squares) if wide else centred @ leading, squares
