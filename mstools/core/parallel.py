"""The parallel maps. Results come in order and never depend on the number of jobs."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from mstools.core.errors import MsError
from mstools.core.record import record

if TYPE_CHECKING:
    from concurrent.futures import Executor

Note = TypeVar("Note")
Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

_job: tuple[Callable[[Any, Any], Any], Any]


def unseen_progress(results: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    return results


@record
class Workers:
    jobs: int = 1
    progress: Progress = unseen_progress
    meanwhile: Callable[[], object] = lambda: None  # what to do while the first tasks run

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        title: str,
    ) -> Iterable[Result]:
        """Yield function(shared, task) for each task; `shared` reaches each process once."""
        jobs = min(self.jobs, len(tasks))
        if jobs > 1:
            results = _in_processes(function, shared, tasks, jobs, self.meanwhile)
        else:
            results = (function(shared, task) for task in tasks)
        return self.progress(results, len(tasks), title)


@record
class Pool:
    """Workers for streams of tasks, several of which may feed one another."""

    executor: "Executor | None" = None
    ahead: int = 1  # tasks under way in each stream

    def stream(
        self, function: Callable[[Task], Result], tasks: Iterable[tuple[Note, Task]]
    ) -> Iterator[tuple[Note, Result]]:
        """Yield each task's note, which stays here, with its result."""
        if self.executor is None:
            yield from ((note, function(task)) for note, task in tasks)
            return
        submitted = ((note, self.executor.submit(function, task)) for note, task in tasks)
        waiting = deque(islice(submitted, self.ahead))
        while waiting:
            note, future = waiting.popleft()
            waiting.extend(islice(submitted, 1))
            yield note, future.result()


@contextmanager
def pool_of(jobs: int, processes: bool) -> Iterator[Pool]:
    """Threads cost less, but only help functions that release the GIL."""
    if jobs == 1:
        yield Pool()
    elif processes:
        with _processes(jobs, None, None) as executor:
            yield Pool(executor, 2 * jobs)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(jobs) as executor:
            yield Pool(executor, 2 * jobs)


def stop_workers() -> None:
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.kill()
            child.join()


def _in_processes(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    jobs: int,
    meanwhile: Callable[[], object],
) -> Iterator[Result]:
    with _processes(jobs, function, shared) as pool:
        submitted = (pool.submit(_run, task) for task in tasks)
        waiting = deque(islice(submitted, 8 * jobs))
        meanwhile()
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(islice(submitted, 1))
            yield result


@contextmanager
def _processes(jobs: int, function: Any, shared: Any) -> Iterator["Executor"]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Forking shares the imports and the data; it is only safe on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(min(jobs, 61), context, _start, (function, shared))  # Windows' limit
    try:
        yield pool
    except BrokenProcessPool:
        raise MsError("a worker process was killed", "if memory ran out, lower -j") from None
    except BaseException:
        stop_workers()
        raise
    else:
        pool.shutdown(wait=False)


def _start(function: Callable[[Any, Any], Any], shared: Any) -> None:
    global _job
    _job = function, shared
    # Ctrl-C reaches the whole process group, and the parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(task: Any) -> Any:
    function, shared = _job
    return function(shared, task)
