"""The frame of every command that reads a matrix and writes one."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from mstools.cli.shared.shell import Run
from mstools.core.blocks import Block
from mstools.core.matrix import Kept, Matrix
from mstools.core.rows import Rows
from mstools.store.matrix_file import open_matrix, write_matrix
from mstools.store.pipes import output, seekable


def rewrite(run: Run, source: str, change: Callable[[Matrix], Matrix]) -> None:
    run.check_output([source], binary=True)
    with seekable(source) as path, open_matrix(path) as matrix:
        write(run, change(watched(run, matrix)))


def write(run: Run, matrix: Matrix) -> None:
    with output(run.output) as target:
        write_matrix(target, replace(matrix, history=(*matrix.history, run.line)))


def watched(run: Run, matrix: Matrix) -> Matrix:
    """Return the matrix with a progress bar for each pass over its rows."""

    def shown(rows: Rows) -> Rows:
        def blocks() -> Iterator[Block]:
            ticks = iter(run.workers.progress(range(rows.count), rows.count, run.name))
            for block in rows.blocks():
                yield block
                deque(islice(ticks, len(block)), 0)

        return Rows(rows.count, rows.width, blocks)

    kept = matrix.kept and Kept(shown(matrix.kept.rows), matrix.kept.step)
    return replace(matrix, rows=shown(matrix.rows), kept=kept)
