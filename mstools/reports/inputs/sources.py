"""An input is known by its content, whatever its name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mstools.core.errors import MsError, about
from mstools.core.record import record
from mstools.readers.cells import blocks_of, split
from mstools.readers.formats import SUFFIXES, TEXT
from mstools.readers.records import TITLE_LINES, find_header
from mstools.readers.streams import read_errors, suffix_of
from mstools.store.pipes import STDIO, input_name, is_hdf5, seekable

if TYPE_CHECKING:
    from mstools.core.bundle import Bundle
    from mstools.core.matrix import Matrix

# Tables, by the columns that give them away. The first that fits is taken.
TABLES = (
    ("contributions", ("contribution", "rank")),
    ("traces", ("rank", "rt", "intensity")),
    ("markers", ("importance", "position")),
    ("scores", ("metric", "model", "set", "level", "value")),
    ("crossing", ("tuned_on", "metric")),
    ("sobol", ("first_order", "setting", "total")),
    ("trials", ("trial", "balanced_accuracy")),
    ("choices", ("fit", "balanced_accuracy")),
    ("drift", ("day", "rejected")),
    ("predictions", ("prediction",)),
    ("predictions", ("label", "score")),
)


@record
class Source:
    name: str  # as typed
    path: Path
    sort: str  # raw, matrix, bundle, or one of TABLES
    key: str = ""  # a column in a table's header

    @property
    def file(self) -> str:
        return input_name(self.name)

    @cached_property
    def bundle(self) -> "Bundle":
        from mstools.store.bundle_file import read_bundle

        with about(self.file):
            return read_bundle(self.path)

    @contextmanager
    def matrix(self) -> Iterator["Matrix"]:
        from mstools.store.matrix_file import open_matrix

        with about(self.file), open_matrix(self.path) as matrix:
            yield matrix


def source_of(name: str, stack: ExitStack, scores: Sequence[str] = ()) -> Source:
    """A pipe's bytes last as long as `stack`. `scores` are the columns named by --score."""
    if os.path.isdir(name):
        return Source(name, Path(name), "raw")
    with ExitStack() as own:
        path = own.enter_context(seekable(name))
        if name == STDIO or path != Path(name):
            stack.push(own.pop_all())
    with about(input_name(name)):
        if (suffix := suffix_of(path)) in SUFFIXES and suffix not in TEXT.suffixes:
            return Source(name, path, "raw")
        if is_hdf5(path):
            from mstools.store.container import kind_of

            return Source(name, path, "bundle" if kind_of(path) == "bundle" else "matrix")
        return Source(name, path, *_table_sort(path, scores))


def _table_sort(path: Path, scores: Sequence[str]) -> tuple[str, str]:
    import webencodings  # type: ignore[import-untyped]

    head = b""
    # If it is damaged, its reader will say how.
    with suppress(MsError), read_errors():
        head = next(blocks_of(path, size=1 << 14), (0, b""))[1]
    lines = webencodings.decode(head, "utf-8")[0].lower().splitlines()[:TITLE_LINES]

    def beside(key: str) -> list[str]:
        found = find_header(lines, key)
        return split(lines[found[0]], found[1]) if found else []

    scored = [("predictions", ("label", own.lower())) for own in scores]
    for sort, columns in (*TABLES, *scored):
        if {*columns} <= {*beside(columns[0])}:
            return sort, columns[0]
    has_probabilities = any(own.startswith("p_") for own in beside("label"))
    return "predictions" if has_probabilities else "raw", ""


def ruled_out(source: Source) -> set[str]:
    """Return the kinds of figure that an input lacks something for."""
    if source.sort == "matrix":
        with source.matrix() as matrix:
            obs, steps = matrix.obs, matrix.recipe.steps
        has = {
            "chromatogram rt-map": "rt" in obs,
            "importances": any("scores" in step.state for step in steps),
        }
    elif source.sort == "bundle":
        bundle = source.bundle
        obs, steps = bundle.validation.obs, bundle.recipe.steps
        has = {"training": bool(bundle.model.training), "tuning surface cube": bool(bundle.tuning)}
    else:
        return {"map"} if source.sort == "raw" else set()
    has |= {"map ion": "x" in obs, "steps": bool(steps)}
    return {kind for kinds, own in has.items() if not own for kind in kinds.split()}
