"""ms-info"""

from collections.abc import Iterator
from typing import Any

import click

from mstools.cli.shell import STDIO, Command, Run


@click.command("ms-info", cls=Command)
@click.argument("source", metavar="[FILE]", default=STDIO, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Write one JSON object.")
def command(run: Run, source: str, as_json: bool) -> None:
    """Describe a raw file, a matrix or a bundle, and verify that it is whole."""
    from mstools.cli import tables
    from mstools.core.table import Text
    from mstools.prediction.sources import checked_bundle
    from mstools.reports import describe
    from mstools.store.container import kind_of
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable

    run.check_output([source])
    with seekable(source) as path:
        kind = kind_of(path)
        if kind == "matrix":
            with open_matrix(path) as matrix:
                facts = describe.describe_matrix(matrix)
        elif kind:
            facts = describe.describe_bundle(checked_bundle(path))
        else:
            facts = describe.describe_raw(path, run.workers)
    if as_json:
        return tables.write_json(run, facts)
    keys, values = zip(*_lines(facts), strict=True)
    return tables.write_table(run, {"key": Text.of(keys), "value": Text.of(values)})


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from mstools.cli.tables import cell

    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}={shown(item)}" for key, item in value.items())
        if isinstance(value, list | tuple):
            return (", " if value and isinstance(value[0], str) else " to ").join(map(cell, value))
        return ("yes" if value else "no") if isinstance(value, bool) else cell(value)

    for key, value in facts.items():
        for item in value if key == "history" else [value]:
            yield key, shown(item) or "none"
