"""The models in one input: a bundle, or a table of predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.evaluation.predictions import Predictions
from mstools.store.pipes import STDIO, is_hdf5


def models_in(
    source: str, path: Path, columns: Sequence[str], positive: str | None
) -> Iterator[tuple[str, list[Predictions], Bundle | None]]:
    """Yield each one's name, its sets and any bundle. A table has one for each of `columns`."""
    if is_hdf5(path):
        from mstools.evaluation.held_out import from_bundle
        from mstools.store.bundle_file import read_bundle

        if columns:
            raise MsError("a bundle has no column for --score", "give a table, or leave it out")
        bundle = read_bundle(path)
        yield bundle.model.name if source == STDIO else source, from_bundle(bundle), bundle
        return

    from mstools.evaluation.tables import from_table, read_table

    table, name = read_table(path, columns), "predictions" if source == STDIO else source
    for column in columns or [""]:
        own = f"{name}:{column}" if len(columns) > 1 else name
        yield own, from_table(table, column, positive), None
