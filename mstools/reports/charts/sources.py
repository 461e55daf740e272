"""What ms-plot was given and asked. An input is known by its content, whatever its name."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from mstools.core.errors import MsError, about
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.readers.cells import blocks_of, split
from mstools.readers.formats import SUFFIXES, TEXT
from mstools.readers.records import TITLE_LINES, find_header
from mstools.readers.streams import read_errors, suffix_of
from mstools.store.pipes import STDIO, input_name, is_hdf5, seekable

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


@record
class Asked:
    """The options of ms-plot."""

    workers: Workers
    seed: int = 0
    against: Sequence[str] = ()
    as_published: bool = False
    axis: str | None = None
    axis_file: str | None = None
    column: str | None = None
    fitted: bool = False
    level: str | None = None
    mark: str | None = None
    metric: Sequence[str] = ()
    mz: Sequence[float] = ()
    name: Sequence[str] = ()
    points: int | None = None
    polarity: str | None = None
    positive: str | None = None
    range: tuple[float, float] | None = None
    row: int | None = None
    samples: str | None = None
    score: Sequence[str] = ()
    separately: bool = False
    set: str | None = None
    threshold: float | None = None
    tolerance: float | None = None
    top: int | None = None
    width: float | None = None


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

    for sort, columns in (*TABLES, *(("predictions", ("label", own.lower())) for own in scores)):
        if {*columns} <= {*beside(columns[0])}:
            return sort, columns[0]
    return "predictions" if any(own.startswith("p_") for own in beside("label")) else "raw", ""


def ruled_out(source: Source) -> set[str]:
    """Return the kinds that a matrix or bundle lacks something for."""
    if source.sort not in ("matrix", "bundle"):
        return set()
    from mstools.store.bundle_file import read_bundle
    from mstools.store.matrix_file import open_matrix

    if source.sort == "matrix":
        with open_matrix(source.path) as matrix:
            obs, steps = matrix.obs, matrix.recipe.steps
        has = {
            "chromatogram rt-map": "rt" in obs,
            "importances": any("scores" in step.state for step in steps),
        }
    else:
        bundle = read_bundle(source.path)
        obs, steps = bundle.validation.obs, bundle.recipe.steps
        has = {"training": bool(bundle.model.training), "tuning surface cube": bool(bundle.tuning)}
    has |= {"map ion": "x" in obs, "steps": bool(steps)}
    return {kind for kinds, own in has.items() if not own for kind in kinds.split()}


def only(sources: Sequence[Source]) -> Source:
    if len(sources) > 1:
        raise MsError("this kind takes one input", "draw each by itself")
    return sources[0]
