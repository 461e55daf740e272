"""How a bundle turns raw spectra into answers, in words."""

from collections.abc import Iterator

from mstools.core.bundle import Bundle
from mstools.core.errors import counted
from mstools.core.recipe import Params, Recipe, Step
from mstools.evaluation.results import Result
from mstools.models.auto import members_in_words, preparation_in_words
from mstools.reports.report.blocks import Block, Facts, Paragraph, Words, grid
from mstools.reports.report.lookup import capital, in_words
from mstools.steps import STEPS, kind_of

# A step or model that is not here goes by its own name.
_STEPS = {
    "tic": "normalisation to the total signal",
    "max": "normalisation to the highest value",
    "sqrt": "a square-root transform",
    "log": "a logarithmic transform",
    "standardize": "standardisation of each feature",
    "vector": "normalisation to unit length",
    "median": "normalisation to the median",
    "snv": "a standard normal variate transform",
    "min-max": "min-max scaling of each spectrum",
    "feature-min-max": "min-max scaling of each feature",
    "pqn": "probabilistic quotient normalisation",
    "crop": "cropping",
    "savgol": "Savitzky-Golay filtering",
    "despike": "removal of spikes",
    "airpls": "airPLS baseline correction",
    "arpls": "arPLS baseline correction",
    "snip": "SNIP baseline correction",
    "tophat": "top-hat baseline correction",
    "internal-standard": "normalisation to an internal standard",
    "lock-mass": "lock-mass correction",
    "align": "alignment",
    "peaks": "peak picking",
    "impute": "imputation of missing values",
    "merge": "merging of neighbouring bins",
    "abundance": "selection by abundance",
    "ttest": "selection by t-test or ANOVA",
    "variance": "selection by variance",
    "prevalence": "selection by prevalence",
    "relieff": "selection by ReliefF",
    "list": "selection of listed positions",
    "pca": "principal component analysis",
    "fusion": "fusion of principal components with selected bands",
    "average": "averaging of replicates",
    "batch": "batch correction",
    "blank-filter": "removal of features found in blanks",
    "qc-filter": "removal of features that vary in pooled QCs",
    "drift": "drift correction by pooled QCs",
    "embed": "embedding by a neural network",
}
_MODELS = {
    "auto": "a blend of kernel ridge regressions on several transforms of the spectrum, weighted "
    "by their errors in inner folds of the training patients",
    "logistic": "logistic regression with an L2 penalty",
    "svm-linear": "a linear support vector machine",
    "svm-rbf": "a support vector machine with a Gaussian kernel",
    "lda": "linear discriminant analysis",
    "pca-lda": "linear discriminant analysis of principal components",
    "forest": "a random forest",
    "xgboost": "gradient-boosted trees (XGBoost)",
    "pls-da": "partial least squares discriminant analysis",
    "knn": "a vote of the nearest neighbours",
    "hknn": "the nearest local hyperplane (HKNN)",
    "alhk": "the nearest adaptive local hyperplane (ALHK)",
}
_SAID_IN_WORDS = ("axis", "per", "window", "method", "range", "ms_level")
_OF_NETWORKS = ("optimizer", "learning_rate", "batch_size")
_LONGEST_SETTING = 60


def settings(params: Params) -> str:
    pairs = (
        f"{key} = {own:g}" if isinstance(own, float) else f"{key} = {own}"
        for key, own in params.items()
        if key != "sizes"
    )
    return ", ".join(
        pair if len(pair) <= _LONGEST_SETTING else pair[:_LONGEST_SETTING] + "…" for pair in pairs
    )


def _with(name: str, params: Params) -> str:
    return f"{name} ({settings(params)})" if params else name


def binning_in_words(recipe: Recipe) -> str:
    grid, binning = recipe.grid, recipe.binning
    if grid.kind == "features":
        return f"A table of {counted(grid.count, 'feature')} was used as it is."
    centres, raman = grid.centres(), binning.axis == "raman"
    span = f"{centres.min():g} to {centres.max():g}"
    span = f"{span} cm⁻¹" if raman else f"m/z {span}"
    bins = f"{counted(recipe.shape[2], 'bin')} of {grid.step:g} "
    bins += "ppm" if grid.kind == "ppm" else "cm⁻¹" if raman else "Da"
    verb = {"sum": "summed into", "max": "reduced to their maximum in"}.get(binning.method)
    words = f"{verb or 'interpolated onto'} {bins} (centred on {span})"
    if grid.kind == "kept":
        words = f"kept on their own axis of {counted(grid.count, 'point')} ({span})"
    if binning.per != "spectrum":
        over = "each file" if binning.per == "file" else f"windows of {binning.window:g} s"
        words += f", and averaged over {over}"
    others = {
        key: value
        for key, value in vars(binning).items()
        if value is not None and (key not in _SAID_IN_WORDS or (key == "ms_level" and value > 1))
    }
    return f"Spectra were {words}, with {settings(others)}." if others else f"Spectra were {words}."


def _is_learned(step: Step) -> bool:
    return step.name == "embed" or (step.name in STEPS and kind_of(step.name).fit is not None)


def _unsearched(bundle: Bundle, params: Params) -> Params:
    """What a search chose differs between fits, and is given with the search."""
    chosen = bundle.tuning.choices[0].settings if bundle.tuning else {}
    return {key: value for key, value in params.items() if key not in chosen}


def steps_in_words(bundle: Bundle) -> str:
    steps = bundle.recipe.steps
    if not steps and _is_blend(bundle):
        return "They were given to the model as they were."
    if not steps:
        return "They were not processed further."
    names = (
        _with(_STEPS.get(own.name, own.name), _unsearched(bundle, own.params)) for own in steps
    )
    words = f"They were processed by {', then '.join(names)}."
    if any(map(_is_learned, steps)):
        words += " Steps that learn from data were fitted without the patients being scored."
    return words


def _is_blend(bundle: Bundle) -> bool:
    return bundle.model.name == "auto"


def _blend_in_words(bundle: Bundle) -> str:
    """The default model preprocesses and tunes by itself, which a paper must say."""
    if not _is_blend(bundle):
        return ""
    members = members_in_words(bundle.model.state)
    largest = f"the largest of its {len(members)} members" if members[1:] else "its only member"
    return (
        "Its transforms, feature scales, kernels and penalties were chosen within each fit. The "
        f"final model took the rows as {preparation_in_words(bundle.model.state)}; {largest}, "
        f"with its share, was {members[0]}."
    )


def model_name(bundle: Bundle) -> str:
    name = bundle.model.name
    return f"the neural network {name}" if bundle.model.training else _MODELS.get(name, name)


def model_in_words(bundle: Bundle) -> str:
    params = _unsearched(bundle, bundle.model.params)
    if bundle.model.training:
        params = {key: params[key] for key in _OF_NETWORKS if key in params}
    return f"The classifier was {_with(model_name(bundle), params)}."


def tuning_in_words(bundle: Bundle) -> str:
    return f"{_blend_in_words(bundle)} {_search_in_words(bundle)}".strip()


def _search_in_words(bundle: Bundle) -> str:
    if not bundle.tuning:
        return ""
    search, (final, *folds) = bundle.tuning.search, bundle.tuning.choices
    alike = sum(fold.settings == final.settings for fold in folds)
    agreement = f", and the same in {alike} of {len(folds)} folds" if folds else ""
    return (
        f"A {search.method} search over {in_words(search.space)} was run on each fit's own "
        f"training patients, for the best {search.metric.replace('_', ' ')}. Of "
        f"{counted(len(bundle.tuning.trials), 'candidate')}, it chose {settings(final.settings)} "
        f"for the final model{agreement}."
    )


def training_in_words(bundle: Bundle) -> str:
    if not (account := bundle.model.training):
        return ""
    words = (
        f"The final network was trained for {counted(len(account['epochs']), 'epoch')} on "
        f"{counted(account['training_rows'], 'row')} ({account['device']}, {account['precision']})"
    )
    if held := account["validation_rows"]:
        words += f"; epoch {account['kept_epoch']} was kept, judged by {counted(held, 'other row')}"
    if before := account.get("pretraining"):
        words += f". It was first pretrained for {counted(len(before['epochs']), 'epoch')}"
    if bundle.validation.earlier:
        words += ". It started from a network in another bundle"
    return words + "."


def calibration_in_words(bundle: Bundle) -> str:
    if not bundle.calibration:
        return "The probabilities are not calibrated."
    return (
        "The final model's probabilities were calibrated by temperature scaling on held-out "
        f"answers for {counted(bundle.calibration.groups, 'patient')}. Cross-validation scores "
        "are from the folds' models, which are not calibrated."
    )


def gate_in_words(bundle: Bundle) -> str:
    if not bundle.gate:
        return "The model does not check whether a new spectrum is like its training spectra."
    return (
        "ms-predict rejects spectra unlike the training spectra, by limits from "
        f"{counted(bundle.gate.groups, 'patient')}. No row was rejected for the scores here."
    )


def recipe(result: Result) -> Iterator[Block]:
    if not (bundle := result.bundle):
        yield Paragraph("A table of predictions does not record how they were made.")
        return
    yield Paragraph(binning_in_words(bundle.recipe))
    lines = (
        [
            f"{number}. {capital(_STEPS.get(step.name, step.name).removeprefix('a '))}",
            settings(step.params),
            "from training rows" if _is_learned(step) else "nothing",
        ]
        for number, step in enumerate(bundle.recipe.steps, 1)
    )
    yield grid("", ["Step", "Settings", "Learns"], lines, range(3))
    features = counted(len(bundle.model.columns), "feature")
    facts: dict[str, Words] = {
        "Model": f"{capital(model_name(bundle))}, on {features}",
        "Settings": settings(bundle.model.params | {"seed": bundle.model.seed}),
        "Tuning": tuning_in_words(bundle),
        "Training": training_in_words(bundle),
        "Calibration": calibration_in_words(bundle),
        "Rejection": gate_in_words(bundle),
    }
    yield Facts({name: words for name, words in facts.items() if words})
