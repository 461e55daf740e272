"""Runs a costly function of whole spectra on all cores, and only once for each."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import IO

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.frame import Frame
from mstools.core.parallel import Pool, pool_of
from mstools.core.recipe import Step
from mstools.core.rows import Rows
from mstools.steps import kind_of
from mstools.steps.chain import MEASURES
from mstools.store.scratch import writing

# A piece and a working copy fit in a core's cache.
PIECE_VALUES = 1 << 17
HOLD_THE_GIL = ("airpls", "arpls")
# From spectra, their positions and the step, to new spectra. NaN marks one that it cannot treat.
Treatment = Callable[[Array, Array, Step], Array]


class Memory:
    """Treated rows in a temporary file, found again by a hash of what they were made from."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.places: dict[bytes, int] = {}

    @staticmethod
    def keys(values: Array, positions: Array, step: Step) -> list[bytes]:
        from hashlib import sha256

        parts = [f"{step.name}{step.params}".encode(), *(a.tobytes() for a in step.state.values())]
        start = sha256(b"".join(parts) + positions[[0, -1]].tobytes()).digest()
        return [sha256(start + row.tobytes()).digest() for row in values]

    def recall(self, keys: list[bytes], fresh: list[bool], new: Array) -> Array:
        """Return all the rows, given the new results for those marked as fresh."""
        values = np.empty((len(keys), new.shape[1]), np.float32)
        values[fresh] = new
        with writing(None):
            for key, row in zip(keys, values, strict=True):
                if key in self.places:
                    self.file.seek(self.places[key])
                    row[:] = np.frombuffer(self.file.read(row.nbytes), np.float32)
                else:
                    self.places[key] = self.file.seek(0, 2)
                    self.file.write(row.data)
        return values


_ALONE = Pool(), None
_means: ContextVar[tuple[Pool, Memory | None]] = ContextVar("means", default=_ALONE)


@contextmanager
def workers_for(steps: Sequence[Step], jobs: int) -> Iterator[None]:
    """Lend workers to these steps' rows while inside. Elsewhere, as in a fit, one core works."""
    processes = any(step.name in HOLD_THE_GIL for step in steps)
    # Otherwise the writer alone reads the rows, and only once.
    kinds = [kind_of(step.name) for step in steps if step.name not in MEASURES]
    remember = len(kinds) < len(steps) or any(kind.fit or kind.joint for kind in kinds)
    with ExitStack() as stack:
        with writing(None):
            memory = Memory(stack.enter_context(tempfile.TemporaryFile())) if remember else None
        token = _means.set((stack.enter_context(pool_of(jobs, processes)), memory))
        stack.callback(_means.reset, token)
        yield


def pieces(rows: Rows) -> Iterator[Block]:
    """Yield so few rows at a time that they can be made dense, and shared out evenly."""
    size = max(PIECE_VALUES // rows.width, 1)
    for block in rows.blocks():
        for start in range(0, len(block), size):
            yield block.rows(np.arange(start, min(start + size, len(block))))


def streamed(function: Callable[[Array], Array], rows: Rows) -> Iterator[Array]:
    """Yield the function's result for each piece."""
    tasks = ((None, piece.dense().values) for piece in pieces(rows))
    return (result for _, result in _means.get()[0].stream(function, tasks))


def by_rows(
    treatment: Treatment, failure: Callable[[Step], tuple[str, str]] | None = None
) -> Callable[[Frame, Step], Frame]:
    """Make `apply`. `failure` gives the problem and remedy for a row that was not treated."""

    def apply(frame: Frame, step: Step) -> Frame:
        def blocks() -> Iterator[Block]:
            start = 0
            for piece, values in _treated(treatment, frame, step):
                if failure:
                    failed = np.flatnonzero(np.isnan(values[:, 0]))
                    frame.reject(start + failed, *failure(step))
                    values[failed] = piece.rows(failed).dense().values
                start += len(values)
                yield Dense(values).sparse() if isinstance(piece, Sparse) else Dense(values)

        return frame.of_blocks(blocks)

    return apply


def _treated(treatment: Treatment, frame: Frame, step: Step) -> Iterator[tuple[Block, Array]]:
    pool, memory = _means.get()

    def tasks() -> Iterator[tuple[tuple[Block, list[bytes], list[bool]], Array]]:
        for piece in pieces(frame.rows):
            values = piece.dense().values
            if memory and isinstance(piece, Dense):  # sparse rows would fill the disk with zeros
                keys = memory.keys(values, frame.positions, step)
                fresh = [key not in memory.places for key in keys]
                yield (piece, keys, fresh), values[fresh]
            else:
                yield (piece, [], []), values

    function = partial(_run, treatment, frame.positions, step)
    for (piece, keys, fresh), new in pool.stream(function, tasks()):
        yield piece, memory.recall(keys, fresh, new) if memory and keys else new


def _run(treatment: Treatment, positions: Array, step: Step, values: Array) -> Array:
    if not len(values):
        return values
    if not step.params.get("padded") or values[:, [0, -1]].all():
        return treatment(values, positions, step).astype(np.float32, copy=False)
    # ms-bin put zeros beyond the spectrum's ends, and they would pull its baseline down.
    filled, columns = values != 0, np.arange(values.shape[1])
    first, last = filled.argmax(axis=1), columns[-1] - filled[:, ::-1].argmax(axis=1)
    nearest = np.clip(columns, first[:, None], last[:, None])
    treated = treatment(np.take_along_axis(values, nearest, 1), positions, step)
    padded: Array = (treated * (nearest == columns)).astype(np.float32)
    return padded
