import numpy as np
import pynumpress
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.errors import DamagedError
from mstools.readers import numpress
from tests.builders import numpressed

VALUES = {
    "linear": st.floats(0, 5000),
    "pic": st.integers(0, 2**31 - 2) | st.integers(0, 300),
    "slof": st.floats(0, 1e12),
}


@pytest.mark.parametrize("codec", VALUES)
@given(data=st.data())
def test_values_equal_those_of_pynumpress(codec, data):
    packed = numpressed(codec, data.draw(st.lists(VALUES[codec], min_size=2, max_size=200)))
    expected = getattr(pynumpress, f"decode_{codec}")(np.frombuffer(packed, np.uint8).copy())
    np.testing.assert_allclose(numpress.decode(codec, packed), expected, 1e-12, 1e-12)


@pytest.mark.parametrize("codec", VALUES)
def test_a_single_value_is_decoded(codec):
    assert numpress.decode(codec, numpressed(codec, [123])) == pytest.approx([123], rel=1e-4)


@pytest.mark.parametrize("codec", VALUES)
def test_an_array_cut_inside_a_value_is_refused(codec):
    with pytest.raises(DamagedError):
        numpress.decode(codec, numpressed(codec, [100, 200, 4000])[:-1])


@pytest.mark.parametrize("codec", VALUES)
@given(packed=st.binary(max_size=60))
def test_any_bytes_are_refused_or_give_a_bounded_array(codec, packed):
    try:
        values = numpress.decode(codec, packed)
    except DamagedError:
        return
    assert len(values) <= 2 * len(packed)
