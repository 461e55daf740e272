"""The parallel map on a Dask cluster. Dask is imported when the first task is due."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import takewhile
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from mstools import __version__
from mstools.core.errors import MsError
from mstools.core.parallel.processes import Crash, attempt, in_brief, unwrapped

log = logging.getLogger(__name__)
CONNECT_SECONDS, ANSWER_SECONDS, PATIENCE_SECONDS = 4, 30, 2
# Workers may still be queued, and a cluster that grows on demand goes by the waiting tasks.
LEAST_TASKS = 32
# Less than this travels with each task, so that no worker is preferred for holding it.
INLINE_BYTES = 1 << 16


class Cluster:
    """Dask carries only bytes, so its scheduler needs no mstools."""

    def __init__(self, address: str) -> None:
        self.address, self._run = address, f"mstools-{os.urandom(8).hex()}"
        self._sent: tuple[object, tuple[str, Any]] | None = None
        self._keys, self._said_waiting = 0, False

    def appetite(self) -> int:
        """Return how many tasks would keep every worker busy."""
        with self._talking():
            return max(2 * self._threads(), LEAST_TASKS)

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        """Yield each task's result in order, or its Crash."""
        sent, waiting, start, window = self._share(shared), deque[Any](), 0, 0
        while waiting or start < len(tasks):
            # Results wait in the workers' memory, so tasks are not all sent at once.
            if start < len(tasks) and 2 * len(waiting) <= window:
                window = 2 * self.appetite()
                more = tasks[start : start + max(window - len(waiting), 0)]
                waiting.extend(self._submit(function, sent, more))
                start += len(more)
            yield from map(self._opened, self._finished(waiting))

    @cached_property
    def _client(self) -> Any:
        try:
            import distributed
        except ImportError:
            raise MsError(
                "--scheduler needs Dask, from the extra 'cluster'",
                "run pip install '.[cluster]' in the mstools checkout",
            ) from None
        for logger in map(logging.getLogger, ("distributed", "dask", "tornado", "asyncio")):
            logger.handlers, logger.propagate = [logging.NullHandler()], False
        warnings.filterwarnings("ignore", module=r"distributed\.")
        options = {"timeout": CONNECT_SECONDS, "set_as_default": False, "name": "mstools"}
        # Dask would wait forever for a server that says nothing, such as its own dashboard.
        made = SimpleQueue[Any]()
        connect = partial(distributed.Client, self.address, **options)
        Thread(target=lambda: made.put(attempt(connect)), daemon=True).start()
        try:
            return unwrapped(made.get(timeout=CONNECT_SECONDS + 2))
        except Exception as error:
            cause = "" if isinstance(error, OSError | Empty) else f" ({in_brief(error)})"
            raise MsError(
                f"no Dask scheduler answers there{cause}",
                "give the address that dask scheduler prints, such as tcp://node1:8786",
                self.address,
            ) from None

    @contextmanager
    def _talking(self) -> Iterator[Any]:
        client = self._client
        from distributed import KilledWorker

        try:
            with warnings.catch_warnings(action="ignore"):
                yield client
        except KilledWorker:
            problem = "one worker after another died during the same task"
            raise MsError(problem, "see their logs, and give them more memory or time") from None
        except Exception as error:
            if isinstance(error, TimeoutError) or not self._answers():
                problem, remedy = "the scheduler is gone", "start it, and run the command again"
            else:
                problem = f"the cluster failed ({in_brief(error)})"
                remedy = "see its logs; Python and Dask must have the same versions as here"
            raise MsError(problem, remedy, self.address) from None

    def _answers(self) -> bool:
        with suppress(Exception):
            return self._client.status == "running" and self._threads(PATIENCE_SECONDS) >= 0
        return False

    def _threads(self, seconds: float = ANSWER_SECONDS) -> int:
        return sum(self._client.nthreads(callback_timeout=seconds).values())

    def _key(self) -> str:
        self._keys += 1
        return f"{self._run}-{self._keys}"

    def _share(self, shared: Any) -> tuple[str, Any]:
        """Return a name for what tasks share, and its bytes or their future."""
        if not self._sent or self._sent[0] is not shared:
            self._client  # noqa: B018
            key, packed = self._key(), _packed(shared)
            if len(packed) > INLINE_BYTES:
                # What is scattered would be lost with its worker. A task is run again.
                with self._talking() as client:
                    packed = client.submit(bytes, packed, key=f"shared-{key}")
            self._sent = shared, (key, packed)
        return self._sent[1]

    def _submit(self, function: Any, shared: tuple[str, Any], tasks: Sequence[Any]) -> Any:
        threads = {key: own for key, own in os.environ.items() if key.endswith("_NUM_THREADS")}
        settings = self._run, os.getcwd(), threads, log.getEffectiveLevel()
        packed = [_packed((function, task)) for task in tasks]
        # Dask learns how long tasks take from those whose keys start alike.
        keys = [f"{function.__name__.strip('_')}-{self._key()}" for _ in tasks]
        with self._talking() as client:
            return client.map(
                _entry(__version__, settings, shared[0]), packed, key=keys, shared=shared[1]
            )

    def _finished(self, waiting: deque[Any]) -> Any:
        """Wait for the first task, and take it with those behind it that have finished too."""
        with self._talking() as client:
            while not _ended(waiting[0]):
                if not self._threads() and not self._said_waiting:
                    self._said_waiting = True
                    log.warning(f"{self.address}: the cluster has no workers; waiting for some")
            count = sum(1 for _ in takewhile(lambda future: future.done(), waiting))
            return client.gather([waiting.popleft() for _ in range(max(count, 1))])

    def _opened(self, answer: bytes | int | tuple[str, str]) -> Any:
        import cloudpickle  # type: ignore[import-untyped]

        if isinstance(answer, int):
            return Crash(answer)
        if isinstance(answer, tuple):
            problem = "the worker {} {}".format(*answer)
            raise MsError(problem, f"start the workers where mstools {__version__} is installed")
        result, messages = cloudpickle.loads(answer)
        for level, message in messages:
            log.log(level, message)
        return unwrapped(result)


def _entry(version: str, settings: tuple[Any, ...], name: str) -> Callable[..., Any]:
    """Return what Dask runs. A local function travels whole, even to a worker without mstools."""

    def entry(task: bytes, shared: bytes) -> Any:
        from distributed import get_worker

        try:
            from mstools import __version__ as own
        except ImportError:
            return get_worker().address, "has no mstools"
        if own != version:
            return get_worker().address, f"has mstools {own}"
        from mstools.core.parallel.deputy import run

        return run(settings, name, shared, task)

    return entry


def _ended(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(PATIENCE_SECONDS)
    return bool(future.done())


def _packed(value: object) -> Any:
    import cloudpickle

    return cloudpickle.dumps(value)
