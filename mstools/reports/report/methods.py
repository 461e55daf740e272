"""A methods paragraph, and the DOME checklist (Walsh and others, Nat. Methods 18:1122, 2021).

They say only what the files record, and leave gaps for the rest.
"""

from collections.abc import Iterator, Sequence

from mstools import __version__
from mstools.core.bundle import Bundle
from mstools.core.errors import counted
from mstools.evaluation.predictions import PROBABILITIES
from mstools.evaluation.results import Result
from mstools.reports.report import recipe
from mstools.reports.report.blocks import Block, Facts, Gap, Paragraph, Words
from mstools.reports.report.comparisons import conclusions
from mstools.reports.report.confounding import audit_in_words
from mstools.reports.report.lookup import Scores, capital, in_words, sets_of
from mstools.reports.report.markers import has_markers
from mstools.reports.report.performance import calling_in_words
from mstools.reports.report.study import class_sizes, size_of, split_in_words, unnamed_unit
from mstools.reports.report.verdict import left_out_sentences, sentence

_PENALTIES = (
    *("C", "lambda", "ridge", "components", "depth", "K"),
    *("dropout", "weight_decay", "patience", "augment"),
)


def _joined(*parts: str) -> tuple[str, ...]:
    return tuple(filter(None, parts))


def _study(result: Result) -> str:
    sizes = (f"{own:,} labelled '{name}'" for name, (own, _) in class_sizes(result).items())
    words = f"The study had {size_of(result)}: {in_words(sizes)}."
    if unit := unnamed_unit(result):
        words += f" Where none was named, each {unit} was taken for one patient."
    return words


def _scoring(result: Result, scores: Scores) -> str:
    first = sets_of(result)[0]
    words = (
        "Scores were computed for spectra and for patients, whose spectra's answers were averaged. "
        "95% intervals came from resampling patients within their class"
    )
    if any(rows.set == "cv" for rows in result.sets):
        words += ", widened for the dependence between folds"
    words += "."
    if scores.find(result.name, first.set, "permutation_p"):
        words += " A permutation test repeated the whole training on labels shuffled by patient."
    return f"{words} {calling_in_words(first, scores)}".strip()


def _outcome(result: Result, scores: Scores) -> str:
    sentences = [sentence(result, rows, scores) for rows in sets_of(result)]
    return " ".join([*sentences, *left_out_sentences(result, scores)])


def methods(result: Result, scores: Scores) -> Iterator[Block]:
    if bundle := result.bundle:
        making = _joined(
            recipe.binning_in_words(bundle.recipe),
            recipe.steps_in_words(bundle),
            recipe.model_in_words(bundle),
            recipe.tuning_in_words(bundle),
            recipe.training_in_words(bundle),
            split_in_words(result),
            "All spectra of a patient stayed on one side of every split.",
            recipe.calibration_in_words(bundle),
        )
    else:
        making = (Gap("the preprocessing, the model, its training data and how they were split"),)
    yield Paragraph(
        _joined(
            Gap("the cohort, how the labels were established, sample preparation and instrument"),
            _study(result),
            *making,
            _scoring(result, scores),
            _outcome(result, scores),
            audit_in_words(result),
            f"Scores were computed with mstools {__version__}.",
        )
    )


def checklist(result: Result, results: Sequence[Result], scores: Scores) -> Iterator[Block]:
    bundle, first = result.bundle, sets_of(result)[0]
    compared = conclusions(results, scores) if len(results) > 1 else ["With chance only."]
    outputs = "a probability for each" if first.kind == PROBABILITIES else "no probabilities"
    independent = Gap("whether any scored patients are from an independent cohort")
    parts: dict[str, dict[str, Words]] = {
        "Data": {
            "Provenance": (_study(result), Gap("their source, and any earlier use")),
            "Data splits": split_in_words(result) or Gap("the training and test sets"),
            "Redundancy between data splits": _redundancy(result),
            "Availability of data": Gap("where the spectra and the sheet are, and their licence"),
        },
        "Optimization": _optimization(bundle),
        "Model": {
            "Interpretability": "The positions that matter most are listed under Markers."
            if has_markers(bundle)
            else Gap("whether and how its answers can be explained"),
            "Output": _joined(
                f"One of {counted(len(first.classes), 'class')}, with {outputs}."
                if first.called
                else "A score that ranks two classes.",
                recipe.calibration_in_words(bundle) if bundle else "",
            ),
            "Execution time": Gap("the time to train and to predict, and the hardware"),
            "Availability of software": (
                f"Scored with mstools {__version__} (MIT licence).",
                Gap("where the trained model is"),
            ),
        },
        "Evaluation": {
            "Evaluation method": _joined(split_in_words(result), independent),
            "Performance measures": _outcome(result, scores) + " Others are under Scores.",
            "Comparison": (" ".join(compared), Gap("published methods and simpler baselines")),
            "Confidence": _scoring(result, scores),
            "Availability of evaluation": (
                "The bundle holds every held-out prediction, which ms-eval --predictions lists."
                if bundle
                else "The table holds every prediction.",
                Gap("where it is"),
            ),
        },
    }
    for title, items in parts.items():
        yield Facts(items, title)


def _redundancy(result: Result) -> Words:
    if result.bundle:
        unnamed = Gap("whether spectra that name no patient are independent")
        return _joined(
            "No patient, and no identical spectrum, is on both sides of a split.",
            audit_in_words(result),
            unnamed if unnamed_unit(result) else "",
        )
    if "seen" in result.sets[0].obs:
        return "The table marks no scored spectrum or patient as seen in training."
    return Gap("how the scored patients were kept out of training")


def _optimization(bundle: Bundle | None) -> dict[str, Words]:
    meta = Gap("whether any input came from another predictor")
    if not bundle:
        return {
            "Algorithm": Gap("the kind of model, and why"),
            "Meta-predictions": meta,
            "Data encoding": Gap("the binning and preprocessing"),
            "Parameters": Gap("their number, and how they were chosen"),
            "Features": Gap("their number, and on which rows they were selected"),
            "Fitting": Gap("how over- and underfitting were ruled out"),
            "Regularization": Gap("what was done against overfitting"),
            "Availability of configuration": Gap("where the settings are"),
        }
    model, rows = bundle.model, counted(int(bundle.validation.trained_on.sum()), "row")
    stored = sum(array.size for array in model.state.values())
    penalties = recipe.settings(
        {key: model.params[key] for key in _PENALTIES if key in model.params}
    )
    published = model.training and model.params.get("weights", "random") != "random"
    inherited = published or bundle.recipe.embedding or bundle.validation.earlier
    return {
        "Algorithm": (f"{capital(recipe.model_name(bundle))}.", Gap("why it was chosen")),
        "Meta-predictions": ("It builds on another network.", Gap("what that was trained on"))
        if inherited
        else "None is recorded: the inputs are the spectra.",
        "Data encoding": (recipe.binning_in_words(bundle.recipe), recipe.steps_in_words(bundle)),
        "Parameters": (
            f"The fitted model is stored as {counted(stored, 'number')}.",
            recipe.tuning_in_words(bundle) or "Its settings were given, not searched for.",
            Gap("how many other pipes and settings were tried"),
        ),
        "Features": f"The final model reads {counted(len(model.columns), 'feature')}, from "
        f"{counted(bundle.recipe.grid.count, 'column')} before any step. Any selection that "
        "mstools made used training rows only.",
        "Fitting": _joined(
            f"The final model learned from {rows}. All scores are from held-out patients.",
            recipe.training_in_words(bundle),
            Gap("how underfitting was ruled out"),
        ),
        "Regularization": f"The settings that limit the fit are {penalties}."
        if penalties
        else Gap("any measure against overfitting, beyond the settings under Recipe"),
        "Availability of configuration": "The settings and commands are in this report and in the "
        "bundle.",
    }
