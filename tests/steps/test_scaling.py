import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler, normalize

from mstools.core.errors import MsError
from mstools.core.recipe import Step
from mstools.steps.chain import extended
from tests.studies import study

REFERENCES = {
    "tic": lambda x: normalize(x, "l1"),
    "max": lambda x: normalize(x, "max"),
    "sqrt": lambda x: np.sign(x) * np.sqrt(abs(x)),
    "log": lambda x: np.sign(x) * np.log1p(abs(x)),
    "standardize": lambda x: StandardScaler().fit_transform(x),
}


def reference(x, names):
    x = x.astype(float)
    for name in names:
        x = REFERENCES[name](x)
    return x


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", REFERENCES)
def test_step_equals_its_reference(name, sparse):
    data = study(zeros=0.7)
    data.x[5] *= -1
    data.x[[0, 6, 7, -1]] = 0  # at the edges of blocks
    data.x[:, 3] = 0
    found = extended(data.matrix(sparse), [Step(name)]).rows.array()
    np.testing.assert_allclose(found, reference(data.x, [name]), rtol=1e-5, atol=1e-7)


def test_standardizing_a_constant_feature_gives_zeros():
    data = study()
    data.x[:, 0] = 1e6 / 3
    found = extended(data.matrix(), [Step("standardize")]).rows.array()
    np.testing.assert_allclose(found[:, 0], 0, atol=1e-6)


def test_a_step_from_a_later_version_is_refused():
    with pytest.raises(MsError, match="upgrade"):
        extended(study().matrix(), [Step("wavelet")])


@pytest.mark.parametrize(
    ("typed", "zeros"), [("sqrt tic", 0), ("tic log tic", 0.7), ("max standardize sqrt", 0.7)]
)
def test_steps_run_in_the_order_typed(sh, typed, zeros):
    data = study(zeros=zeros).write(sh.folder / "s.csv")
    names = typed.split()
    found = sh.matrix(f"ms-bin s.csv | ms-norm --{' --'.join(names)}")
    np.testing.assert_allclose(found.x, reference(data.x, names), rtol=1e-4, atol=1e-4)
    assert found.sparse == (zeros > 0 and "standardize" not in names)


def test_no_step_is_a_usage_error(sh):
    assert "--tic" in sh.fails("ms-norm", 2)
