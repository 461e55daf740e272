import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.errors import MsError
from mstools.core.grid import Grid

WIDTHS = ["0.001", "0.005", "0.01", "0.02", "0.05", "0.1", "0.2", "0.25", "0.3", "0.7", "1", "3"]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("around", [0, 2000, 200_000])
def test_every_decimal_edge_starts_its_bin(width, around):
    exact, grid = Fraction(width), Grid("width", float(width))
    bins = int(around / exact) + np.arange(-100_000, 100_000)
    # Dividing two integers gives the float nearest to the decimal.
    edges = bins * exact.numerator / exact.denominator
    assert np.array_equal(grid.bins_of(edges), bins)
    assert np.array_equal(grid.bins_of(edges - 1e-8), bins - 1)


@given(st.sampled_from(WIDTHS), st.integers(-(10**5), 10**6), st.integers(1, 10**5))
def test_a_range_is_covered_by_just_the_bins_that_it_touches(width, start, length):
    low, high, step = Fraction(start, 100), Fraction(start + length, 100), Fraction(width)
    grid = Grid("width", float(step)).covering(float(low), float(high))
    assert (grid.first, grid.first + grid.count) == (low // step, math.ceil(high / step))
    assert grid.centres()[0] == float((grid.first + Fraction(1, 2)) * step)


@given(st.sampled_from(["1", "2.5", "10", "500"]), st.floats(20, 20_000))
def test_a_ppm_bin_holds_its_position_and_is_that_wide(ppm, position):
    grid, ratio = Grid("ppm", float(ppm)), 1 + Decimal(ppm) / 10**6
    [number] = grid.bins_of(np.array([position]))
    low = ratio ** int(number)
    assert low - Decimal("1e-9") <= Decimal(position) < low * ratio
    centre = grid.spanning(number, number).centres()[0]
    assert centre == pytest.approx(float(low * (1 + ratio) / 2), rel=1e-12)


def test_too_many_bins_are_refused():
    with pytest.raises(MsError, match="1,000,000,000 bins"):
        Grid("width", 1e-6).covering(0, 1000)
