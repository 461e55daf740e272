"""Writes ms-eval's scores: every row to a pipe or file, and a digest on a terminal."""

from collections import defaultdict
from collections.abc import Sequence

from mstools.cli.shared import tables
from mstools.cli.shared.shell import Run
from mstools.core.table import Text
from mstools.evaluation.audit import CONFOUNDING
from mstools.evaluation.results import LEFT_OUT
from mstools.evaluation.scores import CONFUSION, FOLD, FOLD_MEAN, FOLD_SD, OF_FOLDS, Score
from mstools.reports.report.lookup import cell

# What fits the width of a terminal, for each class and for other subsets.
_OF_CLASSES = ("n", "sensitivity", "specificity", "ppv", "npv", "auc")
_OF_SUBSETS = ("n", "balanced_accuracy", "sensitivity", "specificity", "auc")
_Cells = dict[str, dict[str, Score]]  # by subset and metric


def write_scores(run: Run, scores: list[Score], as_json: bool, each_fold: bool) -> None:
    if as_json:
        return tables.write_json(run, [row._asdict() for row in scores])
    if not tables.on_terminal(run):
        columns = zip(Score._fields, zip(*scores, strict=True), strict=True)
        table = {name: Text.of(map(tables.cell, cells)) for name, cells in columns}
        return tables.write_table(run, dict(table))
    pages: dict[tuple[str, str], dict[str, _Cells]] = defaultdict(dict)
    left_out: dict[str, _Cells] = defaultdict(dict)
    for row in scores:
        if row.metric.startswith(CONFOUNDING):
            continue  # a warning says it
        if row.metric.endswith(LEFT_OUT):
            name = row.metric.removesuffix(LEFT_OUT)
            left_out[row.level].setdefault(row.subset, {})[name] = row._replace(metric=name)
            continue
        cells = pages[row.model, row.set].setdefault(row.level, {})
        cells.setdefault(row.subset, {})[row.metric] = row
    several = len({model for model, _ in pages}) > 1
    for (model, held_out), levels in pages.items():
        kind = {"cv": "cross-validation", "test": "test set"}.get(held_out, held_out)
        if _figures(levels["spectrum"]) == _figures(levels["group"]):
            del levels["group"]
        _draw_overall(f"{model}: {kind}", levels)
        for level, cells in levels.items():
            _draw_subsets(level, cells, each_fold, each_class=not several)
    for level, cells in left_out.items():
        _grid(f"left out, by {level}", cells, _OF_SUBSETS)
    return None


def _figures(cells: _Cells) -> list[tuple[str, str, float]]:
    return [(row.subset, row.metric, row.value) for own in cells.values() for row in own.values()]


def _draw_overall(title: str, levels: dict[str, _Cells]) -> None:
    from mstools.cli.shared.terminal import draw

    def cells(subset: str, metric: str) -> list[str]:
        return [cell(own.get(subset, {}).get(metric), not subset) for own in levels.values()]

    spectra = levels["spectrum"]
    lines = [[name, *cells("", name)] for name in spectra.get("", ()) if "smallest" not in name]
    draw(["metric", *(f"by {level} (95%)" for level in levels)], lines, title)
    if FOLD_SD in spectra:
        lines = [
            [name, *map("{} ± {}".format, cells(FOLD_MEAN, name), cells(FOLD_SD, name))]
            for name in OF_FOLDS
            if name in spectra[FOLD_SD]
        ]
        draw(["over folds", *(f"by {level} (mean ± SD)" for level in levels)], lines)


def _grid(corner: str, subsets: _Cells, metrics: Sequence[str], prefix: str = "") -> None:
    from mstools.cli.shared.terminal import draw

    names = [name for name in metrics if any(name in own for own in subsets.values())]
    lines = [
        [subset, *(cell(own.get(name), len(names) < 4) for name in names)]
        for subset, own in subsets.items()
    ]
    if names:
        draw([corner, *(name.removeprefix(prefix) for name in names)], lines)


def _draw_subsets(level: str, cells: _Cells, each_fold: bool, each_class: bool) -> None:
    subsets = {name: own for name, own in cells.items() if name not in ("", FOLD_MEAN, FOLD_SD)}
    tests = {name: own for name, own in subsets.items() if "n" not in own}
    classes = {
        name: own
        for name, own in subsets.items()
        if "n" in own and ("=" not in name or any(key.startswith(CONFUSION) for key in own))
    }
    others = {
        name: own
        for name, own in subsets.items()
        if name not in tests | classes and (each_fold or not name.startswith(f"{FOLD}="))
    }
    if each_class:
        _grid(f"class, by {level}", classes, _OF_CLASSES)
        called = [name for name in next(iter(classes.values()), ()) if name.startswith(CONFUSION)]
        _grid(f"true {level} \\ called", classes, called, CONFUSION)
    _grid(f"by {level}", others, _OF_SUBSETS)
    wilcoxon = [f"wilcoxon_{name}" for name in ("n", "p", "greater_p", "less_p", "holm_p")]
    _grid(f"Wilcoxon, by {level}", tests, wilcoxon, "wilcoxon_")
    _grid(f"Friedman, by {level}", tests, ("friedman_chi2", "friedman_p"), "friedman_")
