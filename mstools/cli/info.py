"""ms-info"""

from collections.abc import Iterator
from typing import Any

import click

from mstools.cli.shared.shell import STDIO, Command, Run, axis_file_option


@click.command("ms-info", cls=Command)
@click.argument("source", metavar="[FILE]", default=STDIO, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Write one JSON object.")
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    metavar="N",
    help="Give a network's training memory for batches of N (default: its own).",
)
@axis_file_option
@click.option("--answers", is_flag=True, help="List every answer in a state file.")
@click.option("--drift", is_flag=True, help="Summarise a state file by day.")
def command(
    run: Run,
    source: str,
    as_json: bool,
    batch_size: int | None,
    axis_file: str | None,
    answers: bool,
    drift: bool,
) -> None:
    """Describe a raw file or folder, a matrix, a bundle or a state, and verify that it is whole."""
    if answers + drift + as_json > 1:
        raise click.UsageError("give only one of --answers, --drift and --json")
    if answers or drift:
        return _list_state(run, source, drift)

    import os

    from mstools.cli.shared import tables
    from mstools.core.table import Text
    from mstools.readers.inputs import Input, files_behind, find_inputs
    from mstools.readers.places import acquisition
    from mstools.reports.raw import describe_inputs

    if os.path.isdir(acquisition(source)):
        inputs = find_inputs([source], None, axis_file=axis_file)
        run.check_output(files_behind(inputs, None, axis_file))
        facts = describe_inputs(inputs, axis_file, run.workers)
    else:
        run.check_output(files_behind([Input(source, source)], None, axis_file))
        facts = _of_file(run, source, axis_file, batch_size)
    if as_json:
        return tables.write_json(run, facts)
    keys, values = zip(*_lines(facts), strict=True)
    return tables.write_table(run, {"key": Text.of(keys), "value": Text.of(values)})


def _list_state(run: Run, source: str, drift: bool) -> None:
    from mstools.cli.shared.tables import write_table
    from mstools.reports.drift import by_day
    from mstools.reports.states import every_answer
    from mstools.store.pipes import seekable
    from mstools.store.state import read_state

    run.check_output([source])
    with seekable(source) as path, read_state(path) as state:
        table = by_day(state) if drift else every_answer(state)
    write_table(run, table)


def _of_file(
    run: Run, source: str, axis_file: str | None, batch_size: int | None
) -> dict[str, Any]:
    from mstools.readers.inputs import Input
    from mstools.reports.raw import describe_inputs
    from mstools.store.container import kind_of
    from mstools.store.pipes import input_name, seekable
    from mstools.store.state import is_state, read_state

    with seekable(source) as path:
        if is_state(path):
            from mstools.reports.states import describe_state

            with read_state(path) as state:
                return describe_state(state)
        if not (kind := kind_of(path)):
            return describe_inputs([Input(input_name(source), str(path))], axis_file, run.workers)

        from mstools.reports.describe import describe_bundle, describe_matrix
        from mstools.store.matrix_file import open_matrix

        if kind == "matrix":
            with open_matrix(path) as matrix:
                return describe_matrix(matrix)

        from mstools.core.compute import Compute
        from mstools.prediction.sources import checked_bundle

        return describe_bundle(checked_bundle(path, Compute("cpu")), batch_size)


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from mstools.cli.shared.tables import cell

    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}={shown(item)}" for key, item in value.items())
        if isinstance(value, list | tuple):
            return (", " if value and isinstance(value[0], str) else " to ").join(map(cell, value))
        return ("yes" if value else "no") if isinstance(value, bool) else cell(value)

    for key, value in facts.items():
        listed = key.endswith(("history", "filters", "warnings", "epochs", "models", "members"))
        for item in value if listed else [value]:
            yield key, shown(item) or "none"
