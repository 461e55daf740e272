"""Fits the model `auto`: inner folds of whole groups judge its members, and weigh them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Recipe, State, names_as_array
from mstools.core.record import record
from mstools.models.auto import survey as kinds
from mstools.models.auto.ridges import Examples, Member, fit_family, row_weights, scores_of
from mstools.models.auto.views import viewed
from mstools.models.calibration import best_power
from mstools.models.interface import Problem
from mstools.splitting.groups import Strata
from mstools.splitting.samples import fair_sample

# Pairs of a view and a metric. Each is tried with both kernels and every penalty.
_CANDIDATES = {
    kinds.PROFILE: [
        ("bands", "pareto"),
        ("local", "pareto"),
        ("peaks", "plain"),
        ("given", "standard"),
        ("local", "markers"),
        ("local", "few markers"),
    ],
    kinds.TABLE: [
        ("log", "plain"),
        ("log", "pareto"),
        ("root", "standard"),
        ("absolute", "pareto"),
        ("log", "markers"),
        ("log", "few markers"),
    ],
    kinds.SIGNED: [("given", name) for name in ("plain", "standard", "markers", "few markers")],
}
_PENALTIES = (0.003, 0.03, 0.3, 3.0)
_SHARPNESS = 0.25  # a member weighs its error to the power of -_SHARPNESS * groups
# So many rows judge all members; with more, so many judge the finalists again.
_FIRST_ROWS, _FIRST_FOLDS, _FINALISTS, _SECOND_ROWS, _SECOND_FOLDS = 600, 5, 3, 10_000, 3
_MOST_VALUES = 120_000_000  # in all views together
_SURVEYED_VALUES = 10_000_000
# After these, neighbouring columns no longer trace a curve.
_SCATTERING = {
    *("standardize", "feature-min-max", "peaks", "pca", "fusion", "list"),
    *("abundance", "ttest", "variance", "prevalence", "relieff", "blank-filter", "qc-filter"),
}


@record
class Background:
    """What `auto` may know of the recipe."""

    axis: str = kinds.UNORDERED
    prepared: bool = False  # the user has typed steps

    @staticmethod
    def of(recipe: Recipe) -> "Background":
        axis = kinds.CURVES if recipe.grid.profile else kinds.MASSES
        axis = kinds.SHIFTS if recipe.binning.axis == "raman" else axis
        scattered = any(step.name in _SCATTERING for step in recipe.steps)
        if scattered or recipe.grid.kind in ("features", "tensor"):
            axis = kinds.UNORDERED
        return Background(axis, bool(recipe.steps))


@record
class _Blend:
    members: list[Member]
    shares: Array
    factors: Array  # by which their scores add up to log odds, with the bias
    bias: Array
    judges: int = 0  # the held-out groups that gave all this


@record
class _Sample:
    """Some training rows, in each view that is needed."""

    views: dict[str, Array]
    y: Array
    groups: Array
    classes: int

    def examples(self, view: str) -> Examples:
        return Examples(self.views[view], np.arange(len(self.y)), self.y, self.groups, self.classes)


def fit_blend(problem: Problem, groups: Array, background: Background) -> State:
    x, y, random = problem.x, problem.y, np.random.default_rng(problem.seed)

    def drawn(count: int) -> Array:
        return fair_sample(y, groups, max(count, 5 * problem.classes), problem.seed)

    def sample(count: int, members: Sequence[Member]) -> _Sample:
        names = {member.view for member in members}
        rows = drawn(min(count, _MOST_VALUES // (len(names) * width)))
        return _Sample(_views(state, x, rows, names), y[rows], groups[rows], problem.classes)

    surveyed = drawn(min(_FIRST_ROWS, _SURVEYED_VALUES // x.shape[1]))
    kind, state = kinds.survey(x[surveyed], background.axis)
    width = viewed(state, x[:1], ["given"])["given"].shape[1]
    pairs = dict.fromkeys([*_CANDIDATES[kind], *[("given", "standard")] * background.prepared])
    members = [Member(*p, k, own) for p in pairs for k in ("linear", "rbf") for own in _PENALTIES]
    rows = sample(_FIRST_ROWS, members)
    blend = _judged(members, rows, _FIRST_FOLDS, random)
    if len(rows.y) < len(y):
        best = [blend.members[at] for at in np.argsort(-blend.shares, kind="stable")[:_FINALISTS]]
        members = [own._replace(penalty=own.penalty * times) for own in best for times in (1, 8)]
        rows = sample(_SECOND_ROWS, members)
        blend = _judged(members, rows, _SECOND_FOLDS, random)
    if len(rows.y) < len(y):
        rows = sample(len(y), blend.members)
    if not problem.class_weight:
        blend = replace(blend, bias=blend.bias + np.log(np.bincount(y)))
    return state | _exported(blend, rows)


def _views(state: State, x: Array, rows: Array, names: set[str]) -> dict[str, Array]:
    views: dict[str, Array] = {}
    step = max((1 << 18) // x.shape[1], 1)
    for start in range(0, len(rows), step):
        for name, block in viewed(state, x[rows[start : start + step]], names).items():
            if name not in views:
                views[name] = np.empty((len(rows), block.shape[1]), np.float32)
            views[name][start : start + step] = block
    return views


def _families(members: Sequence[Member]) -> list[list[int]]:
    """Return the places of the members that share a view and a metric."""
    keys = dict.fromkeys(member[:2] for member in members)
    return [[at for at, member in enumerate(members) if member[:2] == key] for key in keys]


def _judged(
    members: list[Member], sample: _Sample, count: int, random: np.random.Generator
) -> _Blend:
    y, groups = sample.y, sample.groups
    folds = Strata.of(groups, y).folds(count, random)[groups]
    # A class that lies in one fold is never both learned and scored.
    judged = (np.bincount(np.unique(y * count + folds) // count) > 1)[y]
    if len(np.unique(y[judged])) < 2:
        return _even_blend(members, sample.classes)
    scores = np.zeros((len(members), len(y), sample.classes), np.float32)
    for places in _families(members):
        family = [members[at] for at in places]
        examples = sample.examples(family[0].view)
        for fold in np.unique(folds[judged]):
            held = folds == fold
            fitted = fit_family(family, examples[~held])
            scores[np.ix_(places, held)] = scores_of(family, fitted, examples[held])
    return _weighed(members, scores[:, judged], y[judged], groups[judged])


def _even_blend(members: list[Member], classes: int) -> _Blend:
    """With no groups to judge by, the most cautious of each kind count alike, and claim little."""
    cautious = list({member[:3]: member for member in members}.values())
    shares = np.full(len(cautious), 1 / len(cautious))
    return _Blend(cautious, shares, shares, np.zeros(classes))


def _weighed(members: list[Member], scores: Array, y: Array, groups: Array) -> _Blend:
    """Centring the held-out scores, with classes weighed alike, puts the threshold between them."""
    weights, targets = row_weights(y, groups), np.eye(scores.shape[2])[y]
    means, present = weights @ scores, weights @ targets
    scores, targets = scores - means[:, None], targets - present
    agreement = np.einsum("mnc,nc->m", scores, targets * weights[:, None])
    slopes = agreement.clip(0) / ((scores**2).sum(axis=2) @ weights + 1e-12)
    errors = 1.001 - slopes * agreement / (weights @ (targets**2).sum(axis=1))
    evidence = 1 / (np.bincount(groups, weights) ** 2).sum()  # the effective number of groups
    shares = (errors.min() / errors) ** (_SHARPNESS * evidence)
    winners = {members[at][:3]: at for at in np.argsort(-errors, kind="stable").tolist()}
    kept = sorted(at for at in winners.values() if shares[at] >= 0.1)
    shares = shares[kept] / shares[kept].sum()
    factors = shares * slopes[kept].clip(0.05)
    blended = np.tensordot(factors, scores[kept], 1) + present
    power = max(best_power(blended, y, weights, judges := len(np.unique(groups))), 0.1)
    bias = power * (present - factors @ means[kept])
    return _Blend([members[at] for at in kept], shares, power * factors, bias, judges)


def _exported(blend: _Blend, sample: _Sample) -> State:
    state: State = {}
    bias, views = blend.bias, []
    for number, places in enumerate(_families(blend.members)):
        family = [blend.members[at] for at in places]
        arrays, ridges = fit_family(family, sample.examples(family[0].view))
        for member, factor, ridge in zip(family, blend.factors[places], ridges, strict=True):
            arrays[member.kernel] = factor * ridge[0].astype(np.float64)
            bias = bias + factor * ridge[1]
        if "rbf" not in arrays:
            del arrays["basis"]
        state |= {f"{number}.{name}": array for name, array in arrays.items()}
        views.append(family[0].view)
    members = [",".join(map(str, member)) for member in blend.members]
    described = {"members": names_as_array(members), "shares": blend.shares}
    described |= {"judges": np.array([blend.judges])} if blend.judges else {}
    return state | described | {"bias": bias, "views": names_as_array(views)}
