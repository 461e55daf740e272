"""ms-cat"""

import click

from mstools.cli.shared.shell import STDIO, Command, Run
from mstools.core.errors import about, listing, printable


@click.command("ms-cat", cls=Command)
@click.argument("names", metavar="[MATRIX]...", nargs=-1, type=click.Path(readable=False))
@click.option("--origin", metavar="COLUMN", help="Add a column that names each row's input.")
def command(run: Run, names: tuple[str, ...], origin: str | None) -> None:
    """Join the rows of matrices whose recipes agree."""
    names = names or (STDIO,)
    if names.count(STDIO) > 1:
        raise click.UsageError("standard input can be named only once")

    from contextlib import ExitStack
    from pathlib import Path

    from mstools.cli.shared.filters import watched, write
    from mstools.editing.joining import Source, joined
    from mstools.editing.label import settable
    from mstools.store.pipes import input_name, seekable

    origin = None if origin is None else settable(origin)
    run.check_output(names, binary=True)
    with ExitStack() as pipes:
        sources = []
        for name in names:
            with ExitStack() as file:
                path = file.enter_context(seekable(name))
                sources.append(Source.of(printable(input_name(name)), path))
                if path != Path(name):  # a pipe's copy must outlive this turn
                    pipes.push(file.pop_all())
        with about(listing(map(input_name, names), 2)):
            write(run, watched(run, joined(sources, origin)))
