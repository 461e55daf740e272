"""Joins the parts of one file into its finished, described rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mstools.binning.accumulate import Total
from mstools.binning.annotate import annotated, check_picks_found, picked
from mstools.binning.runs import finished_run
from mstools.binning.spool import Spooled, spool
from mstools.binning.tasks import Job, Outcome, Piece, kept_rows, refusing_overflow
from mstools.binning.vitals import identified
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.table import Table, Text, join, length, numbers, take, text
from mstools.readers.inputs import Input


@record
class FileRows:
    names: list[str]  # several for a run of files with one spectrum each
    blocks: list[Spooled]
    obs: Table
    polarities: set[int]
    weak: int  # scans that the TIC filter removed
    not_ms: int  # UV spectra and the like
    warnings: list[str]


def finish_file(job: Job, items: Sequence[Input], outcomes: list[Outcome]) -> FileRows:
    whole, binning, entry = _merged(outcomes), job.recipe.binning, items[0].entry
    polarities, pieces = whole.kinds.polarities(binning), whole.pieces
    if binning.by_run:
        no_run = whole.independent or any("x" in piece.columns for piece in pieces)
        if no_run and whole.scanned > 1 and (binning.trim or binning.trim_below):
            raise MsError(
                "its rows are pixels or samples, not a run with ends", "leave out trimming"
            )
        pieces = finished_run(job, pieces)
    keys = entry.keys if entry and not whole.lone else ()
    averaged = binning.per != "spectrum" and not whole.lone
    if averaged:
        picks_a_scan = keys not in ((), ("sample",)) and whole.scanned > 1
        if entry and (len(entry.lines) > 1 or picks_a_scan):
            problem = f"{entry.sheet} picks among its spectra, so they cannot be averaged"
            raise MsError(problem, "use --per spectrum")
        pieces = _means(job, pieces)
    obs = join([piece.columns for piece in pieces]) if pieces else {}
    if isinstance(obs.get("z"), np.ndarray):
        obs = _checked_pixels(obs, bool(whole.lone) or len(polarities) > 1 or binning.ms_level > 1)
    lines = np.zeros(length(obs), np.int32)
    if entry and keys and not averaged:
        lines = picked(entry, obs)
        check_picks_found(entry, [lines, *(picked(entry, table) for table in whole.weak)])
        pieces = kept_rows(job, pieces, lines >= 0)
        obs, lines = take(obs, lines >= 0), lines[lines >= 0]
    files = np.zeros_like(lines)
    if whole.lone and pieces:
        files, obs["spectrum"] = numbers(obs, "spectrum"), files
    if whole.error_ppm:
        obs["error_ppm"] = np.full(len(lines), float(whole.error_ppm))
    obs = annotated(items, files, lines, obs, whole.independent and binning.per == "spectrum")
    warnings = sorted(whole.warnings) + whole.kinds.warnings(binning, keys == ("spectrum",))
    names, weak = [item.name for item in items], sum(map(length, whole.weak))
    blocks = [piece.rows for piece in pieces]
    return FileRows(names, blocks, obs, polarities, weak, whole.kinds.not_ms, warnings)


def _checked_pixels(obs: Table, may_repeat: bool) -> Table:
    """Refuse an imzML file with two spectra for one pixel, and keep z only for a stack."""
    x, y, z = (numbers(obs, name) for name in "xyz")
    order = np.lexsort((x, y, z))
    twice = ~(np.diff(x[order]) | np.diff(y[order]) | np.diff(z[order])).astype(bool)
    if twice.any() and not may_repeat:
        row = order[twice.argmax()]
        raise MsError(
            f"it has duplicate coordinates: several spectra lie at x={x[row]}, y={y[row]}",
            "export each region or section to a file of its own",
        )
    return obs if np.ptp(z) else {name: cells for name, cells in obs.items() if name != "z"}


def _merged(outcomes: list[Outcome]) -> Outcome:
    """Join a file's parts, numbering its scans throughout."""
    whole = Outcome(outcomes[0].input, outcomes[0].lone)
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
        if outcome.invalid is not None:
            problem = f"spectrum {whole.scanned + outcome.invalid} holds NaN or infinity"
            raise MsError(problem, "export the file again without such values")
        for columns in (*(piece.columns for piece in outcome.pieces), *outcome.weak):
            if "spectrum" in columns:
                numbers(columns, "spectrum")[:] += whole.scanned
        whole.pieces += outcome.pieces
        whole.weak += outcome.weak
        whole.scanned += outcome.scanned
        whole.kinds.merge(outcome.kinds)
        whole.warnings |= outcome.warnings
        whole.independent |= outcome.independent
        whole.error_ppm = max(whole.error_ppm, outcome.error_ppm)
    return whole


@refusing_overflow()
def _means(job: Job, pieces: list[Piece]) -> list[Piece]:
    windows = defaultdict(list)
    for piece in pieces:
        windows[piece.window].append(piece)
    means = []
    for window, sums in sorted(windows.items()):
        total = Total(job.recipe.grid)
        for piece in sums:
            total.add_rows(piece.rows.load())
        total.sums /= sum(piece.scans for piece in sums)
        mean = total.row()
        mean = replace(mean, block=mean.block.map(lambda values: values.astype(np.float32)))
        columns: Table = {"spectrum": np.array([window], np.int32)}
        if seconds := job.recipe.binning.window:
            columns["rt"] = np.array([window * seconds])
        columns |= _agreed(join([piece.columns for piece in sums]))
        means.append(Piece(spool(job.folder, mean), columns | identified(mean)))
    return means


def _agreed(columns: Table) -> Table:
    agreed: Table = {}
    for name in columns:
        cells = set(text(columns, name).tolist())
        if len(cells) == 1:
            agreed[name] = Text.of(cells)
        elif name in ("label", "group"):
            raise MsError(f"its rows differ in {name}, so cannot be averaged", "use --per spectrum")
    return agreed
