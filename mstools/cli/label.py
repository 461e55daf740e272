"""ms-label"""

import click

from mstools.cli.shell import Command, Run, input_argument


class EditsInOrder(Command):
    """Passes the options that may be repeated as one list of names and values, as typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        values = {p.name: iter(ctx.params.pop(p.name or "")) for p in self.params if p.multiple}
        ctx.params["options"] = [(p.name, next(values[p.name])) for p in typed if p.multiple]
        return rest


@click.command("ms-label", cls=EditsInOrder)
@input_argument
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Attach a sample sheet's columns. This comes before the other changes.",
)
@click.option(
    "--on",
    metavar="COLUMN",
    help="Match the sheet by this column, or by several as in x,y (default: by file).",
)
@click.option("--only-listed", is_flag=True, help="Drop the rows that the sheet does not list.")
@click.option("--label", multiple=True, metavar="COLUMN", help="Take the label from this column.")
@click.option("--group", multiple=True, metavar="COLUMN", help="Take the patient from this column.")
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    help="Rename a label, or merge several as in I,II=early.",
)
@click.option("--set", multiple=True, metavar="COLUMN=VALUE", help="Give every row this value.")
@click.option(
    "--keep",
    multiple=True,
    metavar="CONDITION",
    help="Keep only the rows that meet it, as in site=A,B or 'rt>=60'.",
)
@click.option("--drop", multiple=True, metavar="CONDITION", help="Drop the rows that meet it.")
def command(
    run: Run,
    source: str,
    samples: str | None,
    on: str | None,
    only_listed: bool,
    options: list[tuple[str, str]],
) -> None:
    """Attach a sample sheet, change labels and groups, or filter rows."""
    if not samples and (on or only_listed):
        raise click.UsageError("--on and --only-listed need --samples")
    if not samples and not options:
        raise click.UsageError("name a change, such as --samples, --rename or --keep")

    from mstools.cli.filters import rewrite
    from mstools.editing.label import edited, edits_of

    edits, keys = edits_of(options), [key.strip() for key in on.split(",")] if on else []
    run.check_output([samples] if samples else [])
    rewrite(run, source, lambda matrix: edited(matrix, edits, samples, keys, only_listed))
