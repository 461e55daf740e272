from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.arrays import batches, offsets_of
from mstools.core.spectra import Points, widened

lengths = st.lists(st.integers(0, 9), max_size=12).map(lambda sizes: np.array(sizes, int))


@given(lengths, st.integers(1, 20))
def test_batches_cover_every_row_and_stay_small(lengths, size):
    cuts = list(batches(offsets_of(lengths), size))
    assert [row for at in cuts for row in range(at.start, at.stop)] == list(range(len(lengths)))
    assert all(lengths[at].sum() <= size or at.stop - at.start == 1 for at in cuts)


@given(lengths)
def test_taken_spectra_keep_their_points_and_totals(lengths):
    offsets, values = offsets_of(lengths), np.arange(lengths.sum(), dtype=float)
    taken = Points(values + 100, values, offsets).take(np.arange(0, len(lengths), 2))
    expected = [values[start:stop] for start, stop in pairwise(offsets)][::2]
    assert [taken.one(n)[0].tolist() for n in range(len(taken))] == [
        (row + 100).tolist() for row in expected
    ]
    assert taken.totals().tolist() == [row.sum() for row in expected]


def test_the_first_invalid_spectrum_is_found_in_either_array():
    points = Points(np.array([1, 2, np.nan]), np.array([1, np.inf, 3]), np.array([0, 1, 1, 2, 3]))
    assert points.first_invalid() == 2


def test_only_positions_that_are_all_rounded_regain_their_decimals():
    rounded = np.arange(20_000, 20_100) / 100
    assert np.array_equal(widened(rounded.astype(np.float32)), rounded)
    measured = np.append(rounded, 201.12345).astype(np.float32)
    assert np.array_equal(widened(measured), measured)
