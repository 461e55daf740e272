"""Child processes, and one of them in which code may crash without taking this one along."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from mstools.core.errors import MsError
from mstools.core.record import record

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Result = TypeVar("Result")

_stand_in: "tuple[BaseProcess, Connection] | None" = None


@record
class Crash:
    """Takes the place of a result when the process that worked on it has died."""

    exit_code: int

    def __str__(self) -> str:
        names = {-number: number.name for number in signal.Signals}
        return names.get(self.exit_code, f"exit code {self.exit_code}")


@record
class Raised:
    """An exception on its way to another process."""

    error: Exception


def attempt(function: Callable[..., Result], *arguments: Any) -> Result | Raised:
    try:
        return function(*arguments)
    except Exception as error:
        if not isinstance(error, MsError):
            import traceback

            error.add_note(traceback.format_exc())
        return Raised(error)


def unwrapped(result: Result | Raised) -> Result:
    if isinstance(result, Raised):
        raise result.error
    return result


def in_brief(error: BaseException) -> str:
    """Describe an unforeseen error within one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:120]}"


def context() -> Any:
    import multiprocessing

    # Forking shares the imports and the data; it is only safe on Linux.
    return multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def become_child() -> None:
    global _stand_in
    _stand_in = None
    # Ctrl-C reaches the whole process group, and the parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def apart(
    function: Callable[..., Result], *arguments: Any, meanwhile: Callable[[], object] = lambda: None
) -> Result | Crash:
    """Call a function in a child process, which later calls use too while it lives."""
    global _stand_in
    if not (_stand_in and _stand_in[0].is_alive()):
        ours, theirs = context().Pipe()
        process = context().Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        _stand_in = process, ours
    process, connection = _stand_in
    try:
        connection.send((function, *arguments))
        meanwhile()
        result: Result | Raised = connection.recv()
    except (EOFError, OSError):
        process.join()
        return Crash(process.exitcode or 0)
    return unwrapped(result)


def _serve(connection: "Connection") -> None:
    become_child()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(attempt(*connection.recv()))


def end_stand_in() -> None:
    """Give its memory back."""
    global _stand_in
    if _stand_in:
        _stand_in[0].kill()
    _stand_in = None


def stop_workers() -> None:
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.kill()
            child.join()
