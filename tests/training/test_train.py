from dataclasses import replace

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.recipe import Step
from mstools.steps.chain import extended
from mstools.store.matrix_file import write_matrix
from mstools.training.retrain import as_trained
from tests.studies import planned, study, trained


def test_with_no_plan_there_is_a_model_but_no_score(sh):
    study().write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-select --top 5 --shrink | ms-train -o model.h5")
    assert len(sh.table("ms-predict model.h5 s.csv")) == 60
    assert "put ms-split before ms-train" in sh.fails("ms-eval model.h5")


def test_a_bad_model_or_setting_is_a_usage_error(sh):
    assert "xgboost" in sh.fails("ms-train --model magic", 2)
    assert "use C, " in sh.fails("ms-train --param depth=3", 2)


def test_unlabelled_rows_are_left_out_with_a_warning(caplog):
    data, known = study(), np.arange(60) < 42
    partly = trained(replace(data, labels=np.where(known, data.labels, "")).matrix())
    np.testing.assert_equal(vars(partly.model), vars(trained(data[known].matrix()).model))
    assert "leaving out 18 rows with no label" in caplog.text


def test_a_class_that_a_fold_never_saw_gets_probability_zero():
    data = study()
    data.labels[:3] = "A"  # sorts first, so the other classes' columns must move
    bundle = trained(planned(data.matrix(), folds=3))
    (answers,), (folds,) = bundle.validation.cv, bundle.validation.plan.folds
    assert bundle.model.classes == ["A", "a", "b"]
    assert ((answers[:, 0] == 0) == (folds == folds[0])).all()
    np.testing.assert_allclose(answers.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.full(60, "a")}, "only one class"),
        ({"labels": np.full(60, "")}, "no row has a label"),
        ({"x": np.ones((60, 30), np.float32)}, "all training rows are the same"),
        ({"x": np.zeros((60, 30), np.float32)}, "all training rows are the same"),
        ({"x": np.full((60, 30), np.nan, np.float32)}, "NaN"),
    ],
)
def test_hopeless_studies_are_refused(change, message):
    with pytest.raises(MsError, match=message):
        trained(replace(study(), **change).matrix())


def test_workers_can_be_spawned_as_on_windows(sh):
    study().write(sh.folder / "study.csv")
    sh("ms-bin study.csv | ms-select --top 5 | ms-split --folds 2 -o study.h5")
    spawning = (
        "import multiprocessing as m; c = m.get_context('spawn'); m.get_context = lambda _: c"
    )
    train = f'python -c "{spawning}; from mstools.cli.train import command; command()"'
    spawned = sh(f"{train} -j 2 study.h5 | ms-eval").stdout
    assert spawned == sh("ms-train study.h5 | ms-eval").stdout


def test_a_logistic_bundle_knows_its_matrix_though_its_fits_stopped_elsewhere():
    matrix = planned(study(effect=5).matrix(), folds=3)
    bundle = trained(matrix)
    bundle.validation.cv[0, 0] += [0.05, -0.05]
    assert as_trained(bundle, matrix, Workers())[1].plan
    # These give nearly the same answers.
    with pytest.raises(MsError, match="its steps differ"):
        as_trained(bundle, extended(matrix, [Step("standardize")]), Workers())


def test_xgboost_is_imported_without_scikit_learn_unless_it_resamples(sh):
    data = study(effect=2)
    write_matrix(sh.folder / "m.h5", data[(data.labels == "a") | (np.arange(60) < 30)].matrix())
    line = "ms-train m.h5 --model xgboost --param n_estimators=3 -o model.h5"
    assert "sklearn.utils" not in sh(f"PYTHONPROFILEIMPORTTIME=1 {line}").stderr
    sh(f"{line} --resample over")
