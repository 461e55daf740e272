"""Puts click's usage errors on one line, with the likeliest remedy."""

import click

from mstools.cli.umbrella import COMMANDS, command_named

_MOST_NAMED = 3


def in_one_line(error: click.UsageError, command: str) -> str:
    if isinstance(error, click.NoSuchOption) and error.option_name.startswith("--"):
        others = _commands_with(error.option_name)
        if 0 < len(others) <= _MOST_NAMED:
            return f"{error.option_name} belongs to {' and '.join(others)}; see {command} --help"
    problem = " ".join(error.format_message().split())
    if problem.endswith(("?", "?)")):
        return f"{problem} See {command} --help"
    return f"{problem.rstrip('.')}; see {command} --help"


def _commands_with(option: str) -> list[str]:
    return [
        f"ms-{name}"
        for name in COMMANDS
        if any(option in param.opts for param in command_named(name).params)
    ]
