"""Dense and sparse blocks, and rows made of either, agree with plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from mstools.core.blocks import Dense, Sparse
from mstools.core.held import loaded
from mstools.core.rows import Rows

matrices = arrays(
    np.float32,
    st.tuples(st.integers(0, 6), st.integers(0, 6)),
    elements=st.sampled_from([0, 0, 0, 1, 2.5, -3, 7]),
    fill=st.nothing(),
)
both_kinds = pytest.mark.parametrize("kind", [Dense.dense, Dense.sparse])


def masks(size):
    return arrays(bool, size, fill=st.nothing())


def assert_holds(block, expected):
    assert (len(block), block.width) == expected.shape
    assert_array_equal(block.dense().values, expected, strict=True)
    ours, theirs = block.sparse(), csr_array(expected)
    assert_array_equal(ours.values, theirs.data)
    assert_array_equal(ours.indices, theirs.indices)
    assert_array_equal(ours.offsets, theirs.indptr)


@both_kinds
@given(values=matrices, data=st.data())
def test_taking_rows_and_columns(kind, values, data):
    block = kind(Dense(values))
    rows, columns = (data.draw(masks(size)) for size in values.shape)
    assert_holds(block.rows(rows), values[rows])
    assert_holds(block.rows(np.flatnonzero(rows)[::-1]), values[rows][::-1])
    assert_holds(block.columns(np.flatnonzero(columns)), values[:, columns])


@both_kinds
@given(values=matrices, start=st.integers(-8, 8), width=st.integers(0, 9))
def test_placing_shifts_and_crops(kind, values, start, width):
    padded = np.pad(values, ((0, 0), (20, 20)))
    assert_holds(kind(Dense(values)).placed(start, width), padded[:, 20 - start :][:, :width])


@both_kinds
def test_a_block_without_columns_can_be_placed_anywhere(kind):
    block = kind(Dense(np.zeros((2, 0), np.float32)))
    assert_holds(block.placed(-(2**40), 3), np.zeros((2, 3), np.float32))


@both_kinds
@given(values=matrices)
def test_scaling_by_row_and_by_column(kind, values):
    block = kind(Dense(values))
    rows, columns = (np.arange(1, size + 1, dtype=np.float32) for size in values.shape)
    assert_holds(block.map(lambda own: own * block.per_value(rows)), values * rows[:, None])
    assert_holds(block.map(lambda own: own * block.of_column(columns)), values * columns)


@both_kinds
@given(values=matrices)
def test_reductions(kind, values):
    block, totals = kind(Dense(values)), np.ones(values.shape[1])
    assert_array_equal(block.reduce_rows(np.add), values.sum(axis=1))
    assert_array_equal(block.reduce_rows(np.logical_or, bool), values.any(axis=1))
    assert_array_equal(block.reduce_rows(np.maximum), values.max(axis=1, initial=0))
    block.add_columns_to(totals)
    assert_array_equal(totals, 1 + values.sum(axis=0))


@both_kinds
@given(values=matrices, cut=st.integers(0, 6), data=st.data())
def test_rows_behave_as_one_array(kind, values, cut, data):
    rows = Rows(*values.shape, lambda: (kind(Dense(part)) for part in np.split(values, [cut])))
    chosen, columns = (data.draw(masks(size)) for size in values.shape)
    taken = rows.subset(chosen).columns(np.flatnonzero(columns))
    for view in (taken, loaded(taken), taken.compacted(), taken.densified()):
        assert_array_equal(view.array(), values[chosen][:, columns], strict=True)


@pytest.mark.parametrize("row, kind", [([1, 0, 0], Sparse), ([1, 1, 0], Dense)])
def test_compacting_keeps_only_mostly_zero_rows_sparse(row, kind):
    rows = Rows.of(np.array([row], np.float32)).map(Dense.sparse).compacted()
    assert [type(block) for block in rows.blocks()] == [kind]
