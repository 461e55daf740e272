"""The positions that drive a model."""

from collections.abc import Iterator

from mstools.core.bundle import Bundle
from mstools.core.table import Table, cell_text, numbers, text
from mstools.evaluation.results import Result
from mstools.explain.markers import markers_of
from mstools.explain.stored import stored_in
from mstools.reports.charts.markers import marker_names
from mstools.reports.charts.wording import axis_name
from mstools.reports.report.blocks import Block, Paragraph, grid

TOP = 15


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
    if not table:
        yield Paragraph("This bundle holds no markers. Train it again, or run ms-explain on it.")
        return

    def figures(name: str, pattern: str) -> list[str]:
        return [cell_text(n) and format(n, pattern) for n in numbers(table, name).tolist()]

    directions = zip(text(table, "direction").tolist(), text(table, "class").tolist(), strict=True)
    columns = {
        axis_name(result.bundle.recipe.binning.axis): marker_names(table),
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
        "Stability is the agreement between folds, beyond what their shared rows would give. The "
        "fold change and false-discovery rate compare patients, not spectra. A marker says what "
        "the model uses, not what causes the difference; ms-explain lists more.",
    )
