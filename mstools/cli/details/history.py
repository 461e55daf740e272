"""Turns the command lines that a bundle records into a script that makes it again.

They were joined by pipes, redirections or files that may be gone, so they are joined anew.
"""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from mstools.cli.shared.shell import STDIO
from mstools.cli.umbrella import COMMANDS, command_named

OUTPUT = "output"


class Line(NamedTuple):
    name: str
    parts: list[tuple[str | None, list[str]]]  # words, by the option that they give, if any

    @staticmethod
    def of(line: str) -> "Line":
        name, *words = shlex.split(line)
        known = name.removeprefix("ms-") in COMMANDS
        params = command_named(name.removeprefix("ms-")).params if known else []
        options = [param for param in params if isinstance(param, click.Option)]
        return Line(name, list(_parts(words, {key: own for own in options for key in own.opts})))

    @property
    def arguments(self) -> list[str]:
        return [words[0] for option, words in self.parts if option is None]

    def values(self, *options: str) -> list[str]:
        """A flag's value is empty."""
        given = (words for own, words in self.parts if own in options)
        return [words[1] if words[1:] else words[0].partition("=")[2] for words in given]

    def spelled(self, arguments: Sequence[str], without: Sequence[str] = ()) -> str:
        """Spell it with other arguments, and with no -o. A cluster changes no result."""
        left_out = (None, OUTPUT, "scheduler", *without)
        options = [word for own, words in self.parts if own not in left_out for word in words]
        safe = [f"./{own}" if own.startswith("-") and own != STDIO else own for own in arguments]
        return shlex.join([self.name, *safe, *options])


def _parts(
    words: list[str], options: dict[str, click.Option]
) -> Iterator[tuple[str | None, list[str]]]:
    rest = iter(words)
    for word in rest:
        if word == "--":
            yield from ((None, [own]) for own in rest)
        elif word == STDIO or not word.startswith("-"):
            yield None, [word]
        elif word.startswith("--"):
            option = options.get(word.partition("=")[0])
            takes = option and not option.is_flag and "=" not in word
            yield (option and option.name) or "", [word, next(rest, "")] if takes else [word]
        else:
            # Short options may be run together, as in -qomodel.h5.
            for end, letter in enumerate(word[1:], 2):
                option = options.get(f"-{letter}")
                if option and not option.is_flag:
                    yield option.name, [f"-{letter}", word[end:] or next(rest, "")]
                    break
                yield (option and option.name) or "", [f"-{letter}"]


def script(history: Sequence[str], target: str, data: str | None) -> tuple[list[str], list[str]]:
    """Return statements that write `target` and, to `data`, its matrix; and the files lacking."""
    statements: list[str] = []
    pipes: list[list[str]] = []
    lacking: list[str] = []

    def written(pipe: list[str], name: str) -> None:
        into = "-o" if pipe[-1].startswith("ms-") else ">"
        statements.append(" |\n  ".join(pipe) + f" {into} {shlex.quote(name)}")

    lines = [*map(Line.of, history)]
    for before, line in zip([None, *lines], lines, strict=False):
        names = line.arguments
        lacking += line.values("init", "distill")
        if line.values("update"):
            name = f"grown{len(pipes) + 1}.h5"
            if before and before.name == line.name and before.values(OUTPUT) == line.values(OUTPUT):
                name = f"grown{len(pipes)}.h5"
                if (first := pipes.pop()) != [f"cat {name}"]:
                    written(first, name)
            written([line.spelled(names)], name)
            pipes.append([f"cat {name}"])
        elif line.name == "ms-bin" or not pipes:
            lacking += [STDIO] * (STDIO in names)
            pipes.append([line.spelled(names)])
        elif line.name == "ms-cat":
            # --origin takes its values from the names.
            names = [
                f"part{len(statements) + n}.h5"
                if name == STDIO or name.startswith("/dev/")
                else name
                for n, name in enumerate(names or [STDIO], 1)
            ]
            distinct = list(dict.fromkeys(names))[-len(pipes) :]
            lacking += [name for name in names if name not in distinct]
            for name, pipe in zip(distinct, pipes[-len(distinct) :], strict=True):
                written(pipe, name)
            pipes[-len(distinct) :] = [[line.spelled(names)]]
        elif line.name == "ms-predict":
            written(pipes.pop(), network := f"network{len(statements) + 1}.h5")
            lacking += [name for name in names[1:] if name == STDIO or name.endswith(".h5")]
            pipes.append([line.spelled([network, *names[1:]])])
        else:
            pipes[-1].append(line.spelled([]))
    if data:
        pipes[-1].insert(-1, f"tee {shlex.quote(data)}")
    written(pipes[-1], target)
    return statements, lacking
