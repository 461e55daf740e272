"""Commands whose options act one after another."""

import click

from mstools.cli.shared.shell import Command


class InOrderTyped(Command):
    """Passes the options that may be repeated as `typed`, one list of options and their values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given, _, order = self.make_parser(ctx).parse_args(list(args))
        names = {name for p in self.params if isinstance(p, click.Option) for name in p.opts}
        for option in order:
            # click takes whatever follows for the value, even the next option.
            if option.multiple and names.intersection(given[option.name or ""]):
                raise click.UsageError(f"{option.opts[0]} needs {option.make_metavar(ctx)}")
        rest = super().parse_args(ctx, args)
        values = {p: iter(ctx.params.pop(p.name or "")) for p in self.params if p.multiple}
        ctx.params["typed"] = [(p, next(values[p])) for p in order if p.multiple]
        return rest
