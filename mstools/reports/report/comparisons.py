"""Several models, side by side."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from mstools.evaluation.compare import DIFFERENCE, EVERY_MODEL
from mstools.evaluation.results import Result
from mstools.evaluation.scores import ALPHA, Score
from mstools.reports.charts.wording import set_name
from mstools.reports.report.blocks import Block, Paragraph, grid
from mstools.reports.report.lookup import Scores, cell, in_words, phrase, test_first

_APART = "The models were scored separately, and not compared."


def _compared_sets(results: Sequence[Result], scores: Scores) -> list[str]:
    pair = f"{results[0].name} - {results[1].name}"
    return test_first(row.set for row in scores.rows if row.model == pair)


def _pairs(results: Sequence[Result]) -> dict[str, tuple[str, str]]:
    return {f"{a.name} - {b.name}": (a.name, b.name) for a, b in combinations(results, 2)}


def _p(scores: Scores, pair: str, held_out: str, test: str) -> Score | None:
    found = (scores.find(pair, held_out, f"{test}_{kind}") for kind in ("holm_p", "p"))
    return next(filter(None, found), None)


def conclusions(results: Sequence[Result], scores: Scores) -> Iterator[str]:
    """Go by one test, which is corrected for the number of pairs."""
    if not (sets := _compared_sets(results, scores)):
        yield _APART
        return
    pairs, held_out = _pairs(results), sets[0]
    by_auc = all(_p(scores, pair, held_out, "delong") for pair in pairs)
    test, what = ("delong", "AUC") if by_auc else ("wilcoxon", "accuracy")
    wins = []
    for pair, (first, second) in pairs.items():
        p = _p(scores, pair, held_out, test)
        gain = scores.find(pair, held_out, what.lower() + DIFFERENCE)
        if p and gain and len(pairs) == 1:
            yield f"The {what} of {first} less that of {second} is {phrase(gain)}, p = {cell(p)}."
        if p and gain and p.value <= ALPHA:
            wins.append(f"{first} beats {second}" if gain.value > 0 else f"{second} beats {first}")
    name = "DeLong's test" if by_auc else "Wilcoxon's test"
    name += " with Holm's correction" * (len(pairs) > 1)
    if wins:
        yield f"By {name}, {in_words(wins, 6)} in {what}."
    else:
        yield f"By {name}, no model is shown to be better than another in {what}."


def comparisons(results: Sequence[Result], scores: Scores) -> Iterator[Block]:
    if not (sets := _compared_sets(results, scores)):
        yield Paragraph(_APART)
    for held_out in sets:
        lines = (
            [
                *names,
                *(
                    cell(scores.find(pair, held_out, metric + DIFFERENCE))
                    for metric in ("balanced_accuracy", "auc")
                ),
                *(cell(_p(scores, pair, held_out, test)) for test in ("delong", "wilcoxon")),
            ]
            for pair, names in _pairs(results).items()
        )
        note = "Differences are the first less the second, with 95% intervals. DeLong's test is "
        note += "of AUC, and Wilcoxon's of accuracy."
        if friedman := scores.find(EVERY_MODEL, held_out, "friedman_p"):
            note += f" Friedman's test of all models gives p = {cell(friedman)}."
        note += " The pairs' p-values have Holm's correction." * (len(results) > 2)
        header = ["First", "Second", "Balanced accuracy", "AUC", "DeLong p", "Wilcoxon p"]
        yield grid(f"{set_name(held_out)}, by patient", header, lines, (0, 1), note)
