"""Whatever learns must score chance on random labels, and never see a held-out row."""

from dataclasses import replace

import numpy as np
import pytest

from mstools.core.parallel import Workers
from mstools.core.recipe import Step
from mstools.core.search import Search
from mstools.core.table import Text
from mstools.models import MODELS, model_named
from mstools.steps import STEPS, kind_of
from mstools.steps.chain import extended
from mstools.training.fits import Runtime
from mstools.training.train import train
from mstools.training.tuning.tuner import set_up, tune
from tests.steps.spectra import matrix_of, normed
from tests.studies import planned, rows_of

PATIENTS, REPLICATES, PEAKS, CONTROLS, STUDIES = 36, 3, 60, 12, 6
SAMPLES = PATIENTS * REPLICATES
# Options of ms-norm, or the parameters that ms-select would pass.
LEARNED = {
    "standardize": "--standardize",
    "feature-min-max": "--feature-min-max",
    "pqn": "--pqn",
    "align": "--align 2",
    "peaks": "--peaks 3",
    "impute": "--impute median",
    "batch": "--batch batch",
    "blank-filter": "--blank-filter 3",
    "qc-filter": "--qc-filter 10",
    "drift": "--drift order",
    "abundance": {"top": 20},
    "ttest": {"top": 20},
    "variance": {"top": 20},
    "prevalence": {"top": 20},
    "relieff": {"top": 20},
    "pca": {"components": 0.9},
    "fusion": {"components": 3, "top": 20},
}
ONLY_SCORES = Runtime(guarded=False, explained=False)
QUICK = {"forest": ["n_estimators=10"], "xgboost": ["n_estimators=10"]}
# A step, a model, how it resamples and how it searches.
CASES = [
    *((step, "logistic", None, None) for step in LEARNED),
    *(("ttest", model, None, None) for model in MODELS),
    *(("ttest", "knn", way, None) for way in ("smote", "over", "under")),
    *(("ttest", "knn", None, way) for way in ("grid", "random", "msea")),
]


def null_study(seed):
    """Curves that tell patients apart, but not their classes."""
    rng = np.random.default_rng(seed)
    heights = rng.lognormal(4, 0.4, (PATIENTS, PEAKS)).repeat(REPLICATES, axis=0)
    controls = heights.mean(axis=0) * np.repeat([1, 0.1], [CONTROLS - 2, 2])[:, None]
    heights = np.vstack([heights, controls]) * rng.lognormal(0, 0.05, (SAMPLES + CONTROLS, PEAKS))
    shapes = np.exp(-((np.arange(12 * PEAKS) - 12 * np.arange(PEAKS)[:, None] - 6) ** 2) / 4)
    x = heights @ shapes + rng.gamma(4, 0.1, (len(heights), 12 * PEAKS))
    patients = np.arange(SAMPLES) // REPLICATES
    labels = rng.permutation(list("aab") * (PATIENTS // 3))[patients]
    matrix = matrix_of(x.astype(np.float32))
    obs = {
        "label": Text.of([*labels, *[""] * CONTROLS]),
        "group": Text.of(map(str, [*patients, *range(100, 100 + CONTROLS)])),
        "role": Text.of([""] * SAMPLES + ["qc"] * (CONTROLS - 2) + ["blank"] * 2),
        "batch": Text.of(map(str, [*patients % 2, *np.arange(CONTROLS) % 2])),
        "order": Text.of(map(str, rng.permutation(len(x)))),
    }
    return planned(replace(matrix, obs=matrix.obs | obs), seed, folds=3)


def held_out(matrix, step, model, resampling, search):
    how = LEARNED[step]
    matrix = normed(matrix, how) if isinstance(how, str) else extended(matrix, [Step(step, how)])
    params = model_named(model).params(QUICK.get(model, []))
    asked = matrix, model, params | ({"resample": resampling} if resampling else {}), 0, Workers()
    if not search:
        return train(*asked, ONLY_SCORES).validation.cv[0, :SAMPLES]
    sizes = {"inner_folds": 3, "trials": 4, "population": 4, "generations": 2}
    search = Search(["top=5,20,80", "K=1,5"], search, **sizes)
    return tune(matrix, *set_up(*asked, search, ONLY_SCORES), Workers()).validation.cv[0, :SAMPLES]


def balanced_accuracy(matrix, answers):
    labels = matrix.labels.coded_by(["a", "b"])[:SAMPLES]
    return np.mean([np.mean(answers.argmax(axis=1)[labels == code] == code) for code in (0, 1)])


@pytest.fixture(scope="module")
def studies():
    return [null_study(seed) for seed in range(STUDIES)]


def test_every_learned_step_has_a_case():
    assert {*LEARNED, "embed"} == {name for name in STEPS if kind_of(name).fit}


def test_a_leak_would_show(studies):
    """Selecting once, on all rows, is the mistake that the other tests must catch."""
    scores = []
    for matrix in studies:
        chosen = extended(matrix, [Step("ttest", {"top": 20})])
        leaky = replace(chosen, kept=None)
        scores.append(balanced_accuracy(matrix, held_out(leaky, "standardize", "knn", None, None)))
    assert np.mean(scores) > 0.65


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(filter(None, case)))
def test_random_labels_score_chance(studies, case):
    answers = [held_out(matrix, *case) for matrix in studies]
    # Three standard errors of the mean of these studies.
    assert np.mean([*map(balanced_accuracy, studies, answers)]) == pytest.approx(0.5, abs=0.12)

    # Stronger than any score: a fold's answers ignore its labels, and each other's values.
    matrix = studies[0]
    fold = matrix.plan.folds[0] == 0
    changed = fold & (matrix.plan.units == matrix.plan.units[fold][0])
    values, labels = matrix.rows.array(), matrix.labels
    values[changed] *= np.linspace(0.1, 50, values.shape[1])
    flipped = Text(np.where(fold, 1 - labels.codes, labels.codes), labels.names)
    other = replace(matrix, rows=rows_of(values), obs=matrix.obs | {"label": flipped})
    others = (fold & ~changed)[:SAMPLES]
    np.testing.assert_array_equal(held_out(other, *case)[others], answers[0][others])
