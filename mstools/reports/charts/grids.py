"""Tables of shaded cells."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from mstools.core.arrays import Array

MOST_CELLS = 60  # along a side, where each is named


def shaded(axes: Axes, values: Array, **colours: Any) -> QuadMesh:
    """Put the cell of row r and column c at (c, r), with the first row on top."""
    down, across = (np.arange(count + 1) - 0.5 for count in values.shape)
    axes.set(xlim=across[[0, -1]], ylim=down[[-1, 0]])
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, linewidth=0.5)
    return axes.pcolormesh(across, down, values, rasterized=values.size > 2000, **colours)


def ink_on(colour: Array) -> str:
    return "black" if colour[:3] @ (0.3, 0.59, 0.11) > 0.5 else "white"


def write_cells(axes: Axes, cells: QuadMesh, values: Array, spell: Callable[[float], str]) -> None:
    colours = cells.to_rgba(np.asarray(cells.get_array()))
    for row, column in np.argwhere(~np.isnan(values)).tolist():
        words, ink = spell(values[row, column]), ink_on(colours[row, column])
        axes.text(column, row, words, color=ink, ha="center", va="center", in_layout=False)
