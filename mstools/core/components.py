"""Principal components, for the steps and the models that use them."""

import numpy as np

from mstools.core.arrays import Array


def principal_components(centred: Array, components: float, most: int) -> tuple[Array, Array]:
    """Return the leading scores and their sums of squares.

    `components` is a count or, below 1, the share of variance to explain. The axes are
    centred.T @ (scores / squares), which a caller may not need to form.
    """
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    count = int(components)
    if components < 1:
        count = int(np.searchsorted(squares.cumsum(), components * squares.sum(), "right")) + 1
    count = min(count, most, int((squares > 1e-12 * squares[0]).sum()))
    leading, squares = np.ascontiguousarray(vectors[:, :count]), squares[:count]
    return leading * np.sqrt(squares) if wide else centred @ leading, squares
