"""The parallel maps. Results come in order and never depend on the number of jobs."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from mstools.core.errors import MsError
from mstools.core.parallel.processes import (
    Crash,
    apart,
    become_child,
    context,
    end_stand_in,
    stop_workers,
)
from mstools.core.record import record

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from mstools.core.parallel.cluster import Cluster

Note = TypeVar("Note")
Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

_job: tuple[Callable[[Any, Any], Any], Any]


class _KilledError(MsError):
    """A process of a pool died, and nobody knows during which task."""


def unseen_progress(results: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    return results


@record
class Workers:
    jobs: int = 1
    progress: Progress = unseen_progress
    meanwhile: Callable[[], object] = lambda: None  # what to do while the first tasks run
    isolated: bool = False  # even one job reads in a child process, which may crash
    cluster: "Cluster | None" = None  # takes the place of the jobs

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        title: str,
    ) -> Iterable[Result]:
        """Yield function(shared, task) for each task; `shared` reaches each process once."""
        jobs, results = min(self.jobs, len(tasks)), (function(shared, task) for task in tasks)
        if self.cluster and tasks:
            results = _on_cluster(function, shared, tasks, self.cluster)
        elif jobs > 1:
            results = _in_processes(function, shared, tasks, jobs, self.meanwhile)
        return self.progress(results, len(tasks), title)

    def map_or_crash(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        title: str,
    ) -> Iterable[Result | Crash]:
        """Do as `map`, but go on when a task kills its process."""
        jobs = min(self.jobs, len(tasks))
        if self.cluster and tasks:
            results = self.cluster.map(function, shared, tasks)
        elif jobs > 1:
            results = _surviving(function, shared, tasks, jobs, self.meanwhile)
        else:
            results = (self.call(function, shared, task) for task in tasks)
        return self.progress(results, len(tasks), title)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result | Crash:
        """Make one call that may crash, on this machine."""
        if self.isolated:
            return apart(function, *arguments, meanwhile=self.meanwhile)
        return function(*arguments)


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


def _on_cluster(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    cluster: "Cluster",
) -> Generator[Result, None, None]:
    for task, result in zip(tasks, cluster.map(function, shared, tasks), strict=True):
        if isinstance(result, Crash):
            (result,) = cluster.map(function, shared, [task])
        if isinstance(result, Crash):
            problem = f"a task was killed twice on the cluster ({result})"
            raise MsError(problem, "give the workers more memory or fewer threads")
        yield result


def _surviving(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    jobs: int,
    meanwhile: Callable[[], object],
) -> Iterator[Result | Crash]:
    """After a first death each worker gets a child, so that the next can be traced to its task."""
    done = 0
    try:
        with closing(_in_processes(function, shared, tasks, jobs, meanwhile)) as results:
            for result in results:
                yield result
                done += 1
    except _KilledError:
        yield from _in_processes(_in_child, (function, shared), tasks[done:], jobs, meanwhile)


def _in_child(job: tuple[Callable[[Shared, Task], Result], Shared], task: Task) -> Result | Crash:
    return apart(*job, task)


def _in_processes(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    jobs: int,
    meanwhile: Callable[[], object],
) -> Generator[Result, None, None]:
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
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    end_stand_in()
    jobs = min(jobs, 61)  # Windows' limit
    pool = ProcessPoolExecutor(jobs, context(), _start, (function, shared))
    try:
        yield pool
    except BrokenProcessPool:
        stop_workers()
        raise _KilledError("a worker process was killed", "if memory ran out, lower -j") from None
    except BaseException:
        stop_workers()
        raise
    else:
        pool.shutdown(wait=False)


def _start(function: Callable[[Any, Any], Any], shared: Any) -> None:
    global _job
    _job = function, shared
    become_child()


def _run(task: Any) -> Any:
    function, shared = _job
    return function(shared, task)
