"""Writes the completions, and the marked blocks of the man pages, from the click commands."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click

from mstools.cli import umbrella
from mstools.cli.shared.shell import option_help
from mstools.models import MODELS, NETWORKS, model_named, network_named
from mstools.models.interface import CLASS_WEIGHT, Setting
from mstools.models.networks.catalog import TRAINING

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = {name: umbrella.command_named(name) for name in umbrella.COMMANDS}
NOTICE = "# Written by `make generate`; do not edit."
BLOCK = re.compile(r'^(\.\\" BEGIN generated (\w+)\n).*?^(\.\\" END generated\n)', re.M | re.S)


def context(command: click.Command) -> click.Context:
    return click.Context(command, **command.context_settings)


def options(command: click.Command) -> list[click.Option]:
    params = command.get_params(context(command))
    params[-1].opts.sort(key=len)  # older versions of click give -h and --help in any order
    return [param for param in params if isinstance(param, click.Option) and not param.hidden]


def arguments(command: click.Command) -> list[click.Argument]:
    return [param for param in command.params if isinstance(param, click.Argument)]


def summary(command: click.Command) -> str:
    return command.get_short_help_str(200)


def first_sentence(text: str | None) -> str:
    return (text or "").split(". ")[0].removesuffix(".")


def choices(param: click.Parameter) -> str:
    return " ".join(param.type.choices) if isinstance(param.type, click.Choice) else ""


def path_kind(param: click.Parameter) -> str | None:
    if not isinstance(param.type, click.Path):
        return None
    return "folder" if param.metavar == "FOLDER" else "file"


def takes_files(command: click.Command) -> bool:
    return any(map(path_kind, arguments(command)))


def roff(text: str) -> str:
    """Escape text, with the hyphens that can be searched for and pasted."""
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + escaped if escaped.startswith(".") else escaped


def usage(text: str) -> str:
    """Set what is typed literally in bold, and placeholders in italics."""

    def styled(word: re.Match[str]) -> str:
        return rf"\f{'I' if word[0].isupper() and word[0][0] != '-' else 'B'}{roff(word[0])}\fR"

    return re.sub(r"[\w+-]+", styled, text)


def man_synopsis(command: click.Command) -> Iterator[str]:
    required = [f"{o.opts[-1]} {o.metavar}" for o in options(command) if o.required]
    first, *rest = command.collect_usage_pieces(context(command))
    yield usage(" ".join([command.name, first, *required, *rest]))


def man_options(command: click.Command) -> Iterator[str]:
    for spelling, text in option_help(command, context(command)):
        yield from (".TP", usage(spelling), roff(text))


def man_commands(_: click.Command) -> Iterator[str]:
    for command in COMMANDS.values():
        yield from (".TP", f".BR {roff(command.name)} (1)", roff(summary(command)))


def allowed(setting: Setting) -> str:
    values = ["any text"] if setting.text else list(setting.words)
    if setting.kind:
        limit = f", up to {setting.most:,.10g}" if setting.most < Setting.most else ""
        values.append(f"a {'whole ' * (setting.kind is int)}number above 0{limit}")
    return " or ".join(values)


def man_settings(title: str, settings: dict[str, Setting]) -> Iterator[str]:
    yield from (".TP", f".B {roff(title)}")
    for key, setting in settings.items():
        yield from (rf"\fB{key}\fR={roff(f'{setting.default} ({allowed(setting)})')}", ".br")


def man_parameters(_: click.Command) -> Iterator[str]:
    for name in MODELS:
        yield from man_settings(name, model_named(name).settings | CLASS_WEIGHT)


def man_networks(_: click.Command) -> Iterator[str]:
    yield from man_settings("all networks", TRAINING)
    for name in NETWORKS:
        settings = network_named(name).settings.items()
        yield from man_settings(name, {k: own for k, own in settings if own is not TRAINING.get(k)})


BLOCKS: dict[str, Callable[[click.Command], Iterable[str]]] = {
    "synopsis": man_synopsis,
    "options": man_options,
    "commands": man_commands,
    "parameters": man_parameters,
    "networks": man_networks,
}


def man_page(command: click.Command, page: str) -> str:
    return BLOCK.sub(lambda old: old[1] + joined(BLOCKS[old[2]](command)) + old[3], page)


def bash_function(command: click.Command) -> Iterator[str]:
    """Readline offers file names when nothing else is offered, unless `compopt` forbids it."""
    no_files = "compopt +o default 2>/dev/null"
    actions: dict[str, list[str]] = {}
    for option in (option for option in options(command) if not option.is_flag):
        action = {"file": ":", "folder": f"{no_files} -o dirnames"}.get(path_kind(option), no_files)
        if choices(option):
            action += f"; words={shlex.quote(choices(option))}"
        actions.setdefault(action, []).extend(option.opts)
    spellings = " ".join(name for option in options(command) for name in option.opts)
    yield f"_{command.name.replace('-', '_')}() {{"
    yield "    local cur=$2 prev=$3 words="
    yield "    [[ $prev == = ]] && prev=${COMP_WORDS[COMP_CWORD - 2]}"
    yield "    case $prev in"
    yield from (f"        {'|'.join(names)}) {action} ;;" for action, names in actions.items())
    offer = f"{{ {no_files}; words='{spellings}'; }}"
    yield f"        *) {'[[ $cur == -* ]] && ' * takes_files(command)}{offer} ;;"
    yield "    esac"
    yield '    COMPREPLY=($(compgen -W "$words" -- "$cur"))'
    yield "}"


def bash(command: click.Command) -> Iterator[str]:
    yield NOTICE
    if command is umbrella.command:
        for own in COMMANDS.values():
            yield from bash_function(own)
        words = " ".join([*COMMANDS, *(option.opts[-1] for option in options(command))])
        yield "_mstools() {"
        yield "    if ((COMP_CWORD == 1)); then"
        yield "        compopt +o default 2>/dev/null"
        yield f"""        COMPREPLY=($(compgen -W '{words}' -- "$2"))"""
        yield '    elif declare -F "_ms_${COMP_WORDS[1]//-/_}" >/dev/null; then'
        yield '        "_ms_${COMP_WORDS[1]//-/_}" "$@"'
        yield "    fi"
        yield "}"
    else:
        yield from bash_function(command)
    yield f"complete -o default -F _{command.name.replace('-', '_')} {command.name}"


def zsh_value(param: click.Parameter) -> str:
    paths = {"file": "_files", "folder": "_files -/"}
    action = f"({choices(param)})" if choices(param) else paths.get(path_kind(param), " ")
    name = (param.metavar or param.name).strip("[].").replace(":", r"\:")
    return f":{name}:{action}"


def zsh_options(command: click.Command) -> Iterator[str]:
    for option in options(command):
        text = re.sub(r"[][:\\]", r"\\\g<0>", first_sentence(option.help))
        # The steps of ms-norm expose no value, and may be repeated.
        repeats = option.multiple or not (option.expose_value or option.is_eager)
        for name in option.opts:
            start = "*" if repeats else f"({' '.join(option.opts)})"
            if option.is_flag:
                yield f"{start}{name}[{text}]"
            else:
                yield f"{start}{name}{'=' if name[1] == '-' else '+'}[{text}]{zsh_value(option)}"


def zsh(command: click.Command) -> Iterator[str]:
    yield from (f"#compdef {command.name}", NOTICE)
    specs = list(zsh_options(command))
    if command is umbrella.command:
        yield "if ((CURRENT > 2)); then"
        yield "    shift words"
        yield "    ((CURRENT--))"
        yield "    words[1]=ms-$words[1]"
        yield "    _normal"
        yield "    return"
        yield "fi"
        names = (f'{name}\\:"{first_sentence(summary(own))}"' for name, own in COMMANDS.items())
        specs.append(f":command:(({' '.join(names)}))")
    else:
        specs += [
            "*" * (argument.nargs < 0) + zsh_value(argument) for argument in arguments(command)
        ]
    yield " \\\n    ".join(["_arguments -s -S", *map(shlex.quote, specs)])


def fish_lines(command: click.Command, start: list[str]) -> Iterator[str]:
    if not takes_files(command):
        yield shlex.join([*start, "-f"])
    for option in options(command):
        words = list(start)
        for name in option.opts:
            words += ["-l" if name[1] == "-" else "-s", name.lstrip("-")]
        if path_kind(option) == "file":
            words += ["-r", "-F"]
        elif not option.is_flag:
            offered = "(__fish_complete_directories)" if path_kind(option) else choices(option)
            words += ["-x", "-a", offered] if offered else ["-x"]
        yield shlex.join([*words, "-d", first_sentence(option.help)])


def fish(command: click.Command) -> Iterator[str]:
    yield NOTICE
    start = ["complete", "-c", command.name]
    if command is not umbrella.command:
        yield from fish_lines(command, start)
        return
    first = [*start, "-n", "__fish_use_subcommand"]
    yield from fish_lines(command, first)
    for name, own in COMMANDS.items():
        yield shlex.join([*first, "-a", name, "-d", first_sentence(summary(own))])
        yield from fish_lines(own, [*start, "-n", f"contains -- {name} (commandline -opc)[2]"])


def joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def generated() -> dict[Path, str]:
    """Return what each file should hold."""
    files = {}
    for command in (umbrella.command, *COMMANDS.values()):
        name = command.name
        page = ROOT / "man" / f"{name}.1"
        if not page.exists():
            raise FileNotFoundError(
                f"{name} has no manual: write man/{name}.1, like its neighbours"
            )
        files[page] = man_page(command, page.read_text("utf-8"))
        for shell, file in ((bash, name), (zsh, f"_{name}"), (fish, f"{name}.fish")):
            files[ROOT / "completions" / shell.__name__ / file] = joined(shell(command))
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8", newline="\n")
