"""On a Dask worker, each thread hands its tasks to a process of its own: its deputy.

There a task has what it has under -j: the command's working directory, one thread for numerical
libraries, and no other task beside it. It can crash, or be stopped, and the worker lives on.
"""

import logging
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from logging.handlers import BufferingHandler
from typing import IO, Any

import cloudpickle  # type: ignore[import-untyped]

from mstools.core.parallel.processes import attempt

IDLE_SECONDS, WATCH_SECONDS = 10, 0.25
# The command's run, working directory, variables for threads, and level of logging.
Settings = tuple[str, str, dict[str, str], int]
_thread = threading.local()


def run(settings: Settings, name: str, shared: bytes, task: bytes) -> bytes | int:
    """Return the packed result and messages, or the exit code of a deputy that died."""
    from distributed import get_worker

    worker, deputy = get_worker(), getattr(_thread, "deputy", None)
    state = worker.state.tasks.get(worker.get_current_task())
    if not (deputy and deputy.settings == settings and deputy.engage(state)):
        deputy = _thread.deputy = _Deputy(settings, state)
    return deputy.ask(name, shared, task)


class _Deputy:
    def __init__(self, settings: Settings, task: Any) -> None:
        self.settings, self._holding = settings, ""
        self._task, self._idle_since = task, 0.0
        self._lock, self._folder = threading.Lock(), tempfile.mkdtemp(prefix=".mstools-")
        environment = os.environ | settings[2] | {"TMPDIR": self._folder}
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's; it slows arrays down
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, settings[1], str(settings[3])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        threading.Thread(target=self._watch, daemon=True).start()

    def engage(self, task: Any) -> bool:
        """Keep it from being dismissed as idle, unless that is too late."""
        with self._lock:
            self._task, self._idle_since = task, 0.0
            return self._process.poll() is None

    def ask(self, name: str, shared: bytes, task: bytes) -> bytes | int:
        try:
            _send(self._process.stdin, (None if name == self._holding else shared, task))
            return bytes(_received(self._process.stdout))
        except (EOFError, OSError):
            return int(self._process.wait())
        finally:
            self._holding, self._idle_since = name, time.monotonic()

    def _watch(self) -> None:
        """End it when nobody wants its task, or no more come. Dask cannot stop a thread."""
        while self._process.poll() is None:
            time.sleep(WATCH_SECONDS)
            with self._lock:
                idle = self._idle_since and time.monotonic() - self._idle_since > IDLE_SECONDS
                if idle or (not self._idle_since and self._task.state == "cancelled"):
                    self._process.kill()
                    self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


def _send(pipe: IO[bytes], message: object) -> None:
    packed = cloudpickle.dumps(message)
    pipe.write(len(packed).to_bytes(8))
    pipe.write(packed)
    pipe.flush()


def _received(pipe: IO[bytes]) -> Any:
    size = int.from_bytes(pipe.read(8))
    if not size or len(packed := pipe.read(size)) < size:
        raise EOFError
    return cloudpickle.loads(packed)


def _listen(requests: queue.SimpleQueue[Any]) -> None:
    """Leave with the worker, even in the middle of a task."""
    with suppress(EOFError):
        while True:
            requests.put(_received(sys.stdin.buffer))
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(1)


def _serve(folder: str, level: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints goes to the worker's log
    # Where the command's folder is missing, a relative path must find nothing.
    os.chdir(os.environ["TMPDIR"])
    with suppress(OSError):
        os.chdir(folder)
    bytes(30 << 20)  # as in cli/shared/shell.py, so that glibc keeps freed memory
    log, heard = logging.getLogger("mstools"), BufferingHandler(sys.maxsize)
    log.addHandler(heard)
    log.setLevel(int(level))
    requests, shared = queue.SimpleQueue[Any](), None
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def work(new: bytes | None, packed: bytes) -> Any:
        nonlocal shared
        shared = cloudpickle.loads(new) if new else shared
        function, task = cloudpickle.loads(packed)
        return function(shared, task)

    while True:
        result = attempt(work, *requests.get())
        messages = [(record.levelno, record.getMessage()) for record in heard.buffer]
        heard.flush()
        _send(answers, cloudpickle.dumps((result, messages)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
