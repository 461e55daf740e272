"""The frame of every command that reads a matrix and writes one."""

from collections.abc import Callable
from dataclasses import replace

from mstools.cli.shell import Run
from mstools.core.matrix import Matrix
from mstools.store.matrix_file import open_matrix, write_matrix
from mstools.store.pipes import output, seekable


def rewrite(run: Run, source: str, change: Callable[[Matrix], Matrix]) -> None:
    run.check_output([source], binary=True)
    with seekable(source) as path, open_matrix(path) as matrix:
        changed = replace(change(matrix), history=(*matrix.history, run.line))
        with output(run.output) as target:
            write_matrix(target, changed)
