"""knn, hknn and alhk."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from mstools.core.errors import MsError
from mstools.models import hyperplanes
from mstools.models.answers import probabilities
from mstools.models.neighbours import nearest, squared_norms
from tests.models.libraries import hyperplane_costs, shares
from tests.studies import planned, rows_of, study, trained

NAMES = "knn", "hknn", "alhk"


def answers(data, new, name, *params):
    return probabilities(trained(data.matrix(), name, *params).model, rows_of(new))


def test_alhk_gives_the_example_worked_by_hand():
    x = np.float32([[0, 0], [4, 1], [1, 2], [5, 3], [2, 1], [6, 2]])
    model = trained(replace(study(6, 1), x=x).matrix(), "alhk", "K=2", "T=2", "lambda=1").model
    np.testing.assert_allclose(model.state["weights"], [0.867036, 0.132964], atol=1e-6)
    products = hyperplanes._products(model.state, query := np.float32([[3, 2]]), 2)
    np.testing.assert_allclose(hyperplanes._costs(products, 1), [[1.476427, 1.453186]], atol=1e-6)
    assert probabilities(model, rows_of(query))[0, 1] == pytest.approx(1.476427 / 2.929613)


@pytest.mark.parametrize(("k", "t", "penalty"), [(1, 3, 1), (4, 0, 0), (7, 20, 0.01), (20, 1, 20)])
def test_alhk_follows_its_formulas(k, t, penalty):
    data, new = study(21, classes=3, effect=1), study(9, 1, seed=1).x
    costs = [hyperplane_costs(data.x.astype(float), data.labels, q, k, t, penalty) for q in new]
    found = answers(data, new, "alhk", f"K={k}", f"T={t}", f"lambda={penalty}")
    np.testing.assert_allclose(found, shares(1 / np.array(costs)), atol=1e-9)


def test_hknn_is_alhk_with_equal_weights():
    data, new = study(effect=1), study(seed=1).x
    expected = answers(data, new, "alhk", "T=0", "lambda=0.5")
    np.testing.assert_allclose(answers(data, new, "hknn", "lambda=15"), expected)


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_do_not_depend_on_the_scale(name):
    data, new = study(effect=1), study(seed=1).x
    small = answers(replace(data, x=data.x / 2**20), new / 2**20, name)
    np.testing.assert_allclose(small, answers(data, new, name), atol=1e-12)


def test_knn_by_distance_equals_scikit_learn():
    data, new = study(classes=3), study(seed=1).x
    library = KNeighborsClassifier(7, weights="distance").fit(data.x.astype(float), data.labels)
    found = answers(data, new, "knn", "K=7", "weights=distance", "class_weight=none")
    np.testing.assert_allclose(found, library.predict_proba(new.astype(float)), atol=1e-9)


def test_ties_go_to_the_earlier_row():
    support, x = np.random.default_rng(0).integers(3, size=(2, 50, 3)).astype(float)
    expected = ((x[:, None] - support) ** 2).sum(axis=2).argsort(kind="stable")[:, :9]
    np.testing.assert_array_equal(nearest(support, squared_norms(support), x, 9)[0], expected)


@pytest.mark.parametrize("name", NAMES)
def test_more_neighbours_than_a_class_has_rows_are_refused_but_auto_fits(name):
    data = study()
    matrix = planned(data[(data.labels == "a") | (np.arange(60) < 12)].matrix(), folds=2)
    with pytest.raises(MsError, match=r"K=5 .* class 'b' has: 3 training rows .* give K=3 or less"):
        trained(matrix, name, "K=5")
    assert np.isfinite(trained(matrix, name).validation.cv).all()
