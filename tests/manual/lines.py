"""Tells complete command lines in prose from fragments, and checks what is not run."""

import re
import shlex

import click

from mstools.cli.details.plot_kinds import KINDS
from mstools.models import MODELS, NETWORKS, configurable
from tests.manual.pages import ROOT
from tests.manual.warm import COMMANDS

OURS = re.compile(rf"({'|'.join(COMMANDS)}) ")
OTHERS = re.compile(
    r"(make|man|pip|uv|python3?|pytest|ruff|mypy|git|dask|snakemake|sbatch|systemctl|crontab) "
)
PLACEHOLDER = re.compile(r"(?<![\w$])[A-Z]+(?![\w=])|\.\.\.")
# What follows a command or its options, and is the shell's business.
REDIRECTION = re.compile(r" \d?[<>]+ ?\S+")


def stages_of(line):
    stages = (stage.strip() + " " for stage in REDIRECTION.sub("", line).split("|"))
    return [shlex.split(stage) for stage in stages if OURS.match(stage)]


def given_in(words):
    """Return each parameter with what is typed for it. The last option may lack its value."""
    name, *arguments = [f"ms-{words[1]}", *words[2:]] if words[0] == "mstools" else words
    context = click.Context(command := COMMANDS[name], **command.context_settings)
    try:
        values, _, order = command.make_parser(context).parse_args(list(arguments))
    except click.BadOptionUsage:
        values, _, order = command.make_parser(context).parse_args([*arguments, "..."])
    typed = [(param, values[param.name]) for param in order]
    return [
        (param, each)
        for param, value in typed
        for each in (value if isinstance(value, list | tuple) else [value])
        if isinstance(each, str)
    ]


def is_complete(line):
    """Say whether a line has no placeholder and, if it is ours, names its input."""
    if PLACEHOLDER.search(line):
        return False
    if not OURS.match(line):
        return bool(OTHERS.match(line))
    return any(
        param.name == "samples" or is_input(param) or line.startswith("ms-simulate")
        for param, value in given_in(stages_of(line)[0])
        if value != "..."
    )


def is_input(param):
    return isinstance(param, click.Argument) and isinstance(param.type, click.Path)


def check_words(words):
    """Raise click's error unless the options exist and take these values."""
    for param, value in given_in(words):
        if PLACEHOLDER.fullmatch(re.split(r"[=:,[]", value)[0]) or "..." in value:
            continue
        param.type.convert(value, param, None)
        if param.name == "param" and (key := value.partition("=")[0]) not in SETTINGS:
            raise click.BadParameter(f"no model has the setting {key}")


def check_fragment(span):
    """Options alone must suit some command, and a kind of plot ms-plot."""
    if OURS.match(span):
        for words in stages_of(span):
            check_words(words)
    elif re.match(rf"({'|'.join(KINDS)}) --\w", span):
        check_words(["ms-plot", *shlex.split(span)])
    elif re.match(r"--?[a-z][\w-]*( |$)", span):
        assert any(suits(name, shlex.split(span)) for name in COMMANDS), span


def suits(name, options):
    try:
        check_words([name, *options])
    except (click.UsageError, KeyError):
        return False
    return True


def check_benchmark(line):
    """The script exists, and names each job and option that it is given."""
    _, script, *words = shlex.split(line, comments=True)
    source = (ROOT / script).read_text("utf-8")
    names = {
        *re.findall(r'(?:"|def )([\w-]+)', source),
        *(p.stem for p in ROOT.glob("benchmarks/*/*")),
    }
    for before, word in zip([script, *words], words, strict=False):
        is_value = before.startswith("-") or "/" in word or PLACEHOLDER.match(word)
        assert word in names or (is_value and not word.startswith("--")), f"{word} in {line}"


SETTINGS = {
    key
    for model in map(configurable, [*MODELS, *NETWORKS])
    for key in model.settings | model.common | model.optional
}
