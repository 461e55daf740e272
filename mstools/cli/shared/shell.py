"""What every command shares: options, messages, signals and exit codes."""

import gc
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from mstools import __version__
from mstools.core.errors import MsError, UsageError, printable

if TYPE_CHECKING:
    from mstools.core.parallel import Workers

FAILED, USAGE, PARTLY_FAILED, PIPE_CLOSED = 1, 2, 3, 141
STDIO = "-"
Function = TypeVar("Function", bound=Callable[..., Any])


class Run:
    """One invocation of a command."""

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self.name, self.arguments = name, list(arguments)
        self.output, self.seed, self.quiet = STDIO, 0, False
        self.jobs: int | None = None
        self.scheduler: str | None = None

    @property
    def line(self) -> str:
        return shlex.join([self.name, *self.arguments])

    @cached_property
    def workers(self) -> "Workers":
        from mstools.core.compute import usable_cores
        from mstools.core.parallel import Progress, Workers, unseen_progress

        shown: Progress = unseen_progress
        if not self.quiet and sys.stderr.isatty():
            from mstools.cli.shared.terminal import progress as shown
        cluster = None
        if self.scheduler:
            from mstools.core.parallel.cluster import Cluster

            cluster = Cluster(self.scheduler)
        return Workers(self.jobs or usable_cores(), shown, isolated=True, cluster=cluster)

    def say(self, message: object) -> None:
        # A progress bar stands in for sys.stderr, to keep messages above itself.
        print(f"{self.name}: {printable(str(message))}", file=sys.stderr, flush=True)

    def check_output(self, inputs: Iterable[Any], binary: bool = False) -> None:
        from mstools.store.pipes import check_target

        if binary and self.output == STDIO and sys.stdout.isatty():
            raise UsageError("the output is binary", "give -o FILE, or pipe it to the next command")
        check_target(self.output, inputs)
        if binary:
            self.warn_if_named((".csv", ".tsv", ".txt", ".xlsx"), "HDF5; ms-export writes tables")

    def warn_if_named(self, suffixes: tuple[str, ...], instead: str) -> None:
        """The output's name does not choose its format."""
        if self.output.lower().endswith(suffixes) and not self.quiet:
            self.say(f"{self.output}: whatever its name, it will be {instead}")


class Guarded(click.Command):
    """Turns every way of ending into one line and a documented exit code."""

    def main(self, args: Sequence[str] | None = None, *_: Any, **__: Any) -> NoReturn:
        arguments = sys.argv[1:] if args is None else args
        run = Run(self.name or "", arguments)
        _catch_signals(run)
        # One thread per process: results must not depend on -j, and forking must be safe.
        for library in ("OPENBLAS", "MKL", "OMP"):
            os.environ[f"{library}_NUM_THREADS"] = "1"
        # glibc keeps freed memory up to twice the largest block freed so far. Without this, each
        # batch's arrays are handed back to the system and faulted in again.
        bytes(30 << 20)
        # Imports make many objects and no garbage.
        gc.set_threshold(100_000)
        try:
            with self.make_context(run.name, list(arguments), obj=run) as context:
                code = self.invoke(context) or 0
            sys.stdout.flush()
        except click.exceptions.Exit as stop:
            code = stop.exit_code
        except click.UsageError as error:
            from mstools.cli.shared.mistakes import in_one_line

            run.say(in_one_line(error, run.name))
            code = USAGE
        except MsError as error:
            run.say(error)
            code = USAGE if isinstance(error, UsageError) else FAILED
        except BrokenPipeError:
            code = PIPE_CLOSED
        except MemoryError:
            run.say("out of memory; use wider bins, fewer features (ms-select) or a lower -j")
            code = FAILED
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            run.say(
                f"{place}{error.strerror or error}; check the path, its permissions and the disk"
            )
            code = FAILED
        _leave(code)


def _catch_signals(run: Run) -> None:
    parent = os.getpid()

    def stop(number: int, _: object) -> None:
        if os.getpid() != parent:  # a forked worker
            os._exit(128 + number)
        # Leaving from here is certain; an exception could be swallowed by a destructor.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.write(2, f"{run.name}: interrupted\n".encode())
        _leave(128 + number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _leave(code: int) -> NoReturn:
    """Clean up and exit, skipping the interpreter's slow teardown."""
    for module, cleanup in (
        ("mstools.core.parallel.processes", "stop_workers"),
        ("mstools.store.scratch", "remove_all"),
        ("mstools.cli.shared.terminal", "restore"),
    ):
        getattr(sys.modules.get(module), cleanup, lambda: None)()
    os._exit(code)


class Command(Guarded):
    """A command with the shared options. Its function takes a Run first."""

    def __init__(
        self,
        *args: Any,
        output: tuple[str, str] = ("FILE", "Write to FILE, not standard output."),
        **kwargs: Any,
    ):
        super().__init__(*args, **kwargs)
        self.context_settings["help_option_names"] = ["-h", "--help"]
        self.params += [
            click.Option(
                ["-o", "--output"],
                type=click.Path(readable=False),
                metavar=output[0],
                help=output[1],
            ),
            click.Option(
                ["-j", "--jobs"],
                type=click.IntRange(1),
                metavar="N",
                help="Use up to N processes (default: the cores that may be used).",
            ),
            click.Option(
                ["--seed"],
                type=click.IntRange(0, 2**32 - 1),
                default=0,
                metavar="N",
                help="Seed for anything random (default: 0).",
            ),
            click.Option(["-q", "--quiet"], is_flag=True, help="Print errors only."),
            click.Option(["-v", "--verbose"], is_flag=True, help="Say what is being done."),
        ]
        version_option(self)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Options"):
            formatter.write_dl(option_help(self, ctx))

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        run, params = ctx.obj, ctx.params
        run.output, run.jobs = params.pop("output") or STDIO, params.pop("jobs")
        run.seed, run.quiet, verbose = (
            params.pop("seed"),
            params.pop("quiet"),
            params.pop("verbose"),
        )

        class Messages(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                run.say(record.getMessage())

        log = logging.getLogger("mstools")
        log.addHandler(Messages())
        log.setLevel(logging.ERROR if run.quiet else logging.INFO if verbose else logging.WARNING)
        return self.callback(run, **params) if self.callback else None


def option_help(command: click.Command, ctx: click.Context) -> list[tuple[str, str]]:
    """Return each option's spelling and help, without the ranges that click would append."""
    options = [p for p in command.get_params(ctx) if isinstance(p, click.Option)]
    records = [(option.get_help_record(ctx), option.help or "") for option in options]
    return [(record[0], text) for record, text in records if record]


version_option = click.version_option(__version__, message="%(prog)s (mstools) %(version)s")
input_argument = click.argument(
    "source", metavar="[MATRIX]", default=STDIO, type=click.Path(readable=False)
)
label_from_option = click.option(
    "--label-from",
    metavar="PATTERN",
    help="Take labels from the folders below PATH ('folder'), or any columns from a pattern of "
    "folders such as '{label}/{group}' or of file names such as '{label}_{group}_*'.",
)
axis_file_option = click.option(
    "--axis-file",
    metavar="NAME",
    help="Take a table's positions from the file of this name beside it.",
)
device_option = click.option(
    "--device",
    default="auto",
    metavar="NAME",
    callback=lambda context, option, name: name.lower(),
    help="Run a network on cpu, cuda, cuda:N or mps (default: a GPU, if there is one).",
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    expose_value=False,
    callback=lambda context, option, address: setattr(context.obj, "scheduler", address),
    help="Send the work to the Dask cluster with this scheduler, such as tcp://node1:8786.",
)
unrelated_groups_option = click.option(
    "--unrelated-groups",
    is_flag=True,
    help="Groups named like the training groups are other patients.",
)
threshold_option = click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="Call the --positive class when its probability, or score, is at least P.",
)
