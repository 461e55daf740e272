"""The positions that drive a model."""

from collections.abc import Iterator

from mstools.core.bundle import Bundle
from mstools.core.table import Table, cell_text, length, numbers, text
from mstools.evaluation.results import Result
from mstools.explain.markers import markers_of
from mstools.explain.stored import stored_in
from mstools.reports.charts.markers import marker_names, markers_name
from mstools.reports.report.blocks import Block, Paragraph, grid

TOP = 15
# By the methods whose results a bundle stores.
_MEANINGS = {
    "linear": "Importance is a peak's mean contribution to the model's score.",
    "paths": "Importance is a peak's mean contribution along the trees' decision paths.",
    "gradients": "Importance is a peak's mean contribution by integrated gradients.",
    "pattern": "Importance is how far the model's answers follow each peak alone, so a peak may "
    "rank high only because it varies with one that the model uses. ms-explain, given the "
    "spectra, probes the model itself.",
}


def has_markers(bundle: Bundle | None) -> bool:
    return bool(bundle and stored_in(bundle))


def top_markers(bundle: Bundle | None, positive: str | None) -> Table:
    if not bundle or not has_markers(bundle):
        return {}
    # A test set may have a class that the model lacks.
    return markers_of(bundle, TOP, positive if positive in bundle.model.classes else None)


def markers(result: Result, table: Table) -> Iterator[Block]:
    if not result.bundle:
        yield Paragraph("A table of predictions holds no markers. Give ms-explain the bundle.")
        return
    if not length(table):
        yield Paragraph("This bundle holds no markers. Train it again, or run ms-explain on it.")
        return

    def figures(name: str, pattern: str) -> list[str]:
        return [cell_text(n) and format(n, pattern) for n in numbers(table, name).tolist()]

    directions = zip(text(table, "direction").tolist(), text(table, "class").tolist(), strict=True)
    columns = {
        markers_name(table): marker_names(table),
        "More of it speaks": [
            way and f"{'for' if way == 'up' else 'against'} {name}" for way, name in directions
        ],
        "Importance": figures("importance", ".3g"),
        "Stability": figures("stability", ".2f"),
        "Stable": text(table, "stable").tolist(),
        "Fold change": figures("fold_change", ".3g"),
        "FDR": figures("fdr", ".2g"),
    }
    yield grid(
        "",
        list(columns),
        zip(*columns.values(), strict=True),
        (0, 1, 4),
        f"{_MEANINGS[text(table, 'method').present()[0]]} A marker need not cause the difference. "
        "Stability is the agreement between folds, beyond what their shared rows would give. The "
        "fold change and false-discovery rate compare patients, not spectra.",
    )
