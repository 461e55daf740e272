"""Joins the parts of one file into its finished, described rows."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from mstools.binning.accumulate import Binned, Total
from mstools.binning.annotate import annotated, check_picks_found, picked
from mstools.binning.digests import row_digests
from mstools.binning.spool import Spooled, spool
from mstools.binning.tasks import Job, Outcome, Piece, refusing_overflow
from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.recipe import Binning
from mstools.core.record import record
from mstools.core.spectra import NOT_MS, POLARITY_SIGNS, Scans, Wanted
from mstools.core.table import Table, Text, join, length, numbers, take, text
from mstools.readers.inputs import Input


@record
class FileRows:
    name: str
    blocks: list[Spooled]
    obs: Table
    polarities: set[int]
    weak: int  # scans that the TIC filter removed
    not_ms: int  # UV spectra and the like
    warnings: list[str]


def finish_file(job: Job, item: Input, outcomes: list[Outcome]) -> FileRows:
    binning, pieces, weak, scanned = job.recipe.binning, [], [], 0
    kinds: Counter[tuple[int, int]] = Counter()
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
        if outcome.invalid is not None:
            problem = f"spectrum {scanned + outcome.invalid} holds NaN or infinity"
            raise MsError(problem, "export the file again without such values")
        for columns in (*(piece.columns for piece in outcome.pieces), *outcome.weak):
            if "spectrum" in columns:
                numbers(columns, "spectrum")[:] += scanned
        pieces += outcome.pieces
        weak += outcome.weak
        scanned += outcome.scanned
        kinds += outcome.kinds
    polarities = _polarities(kinds, binning)
    entry, scans = item.entry, [piece.columns for piece in pieces]
    if binning.per != "spectrum":
        if entry and len(entry.lines) > 1:
            problem = f"{entry.sheet} describes its spectra one by one"
            raise MsError(f"{problem}, so they cannot be averaged", "use --per spectrum")
        pieces = _means(job, pieces)
    obs = join([piece.columns for piece in pieces]) if pieces else {}
    blocks, lines = [piece.rows for piece in pieces], np.zeros(length(obs), np.int32)
    if entry and entry.keys and binning.per == "spectrum":
        lines = picked(entry, obs)
        check_picks_found(entry, [lines, *(picked(entry, table) for table in weak)])
        blocks = _only(job, blocks, lines >= 0)
        obs, lines = take(obs, lines >= 0), lines[lines >= 0]
        scans = [obs]
    elif entry and entry.keys and scanned > 1:
        raise MsError(f"{entry.sheet} picks one of its spectra", "use --per spectrum")
    independent = binning.per == "spectrum" and outcomes[0].independent
    obs = annotated(item, obs, lines, independent)
    warnings = sorted(set().union(*(outcome.warnings for outcome in outcomes)))
    if binning.polarity in POLARITY_SIGNS and not polarities:
        warnings.append("no polarity is stated, so --polarity left no scan out")
    if any(level > 0 for level, _ in kinds):
        warnings += _mixed_functions(scans)
    not_ms = sum(count for (level, _), count in kinds.items() if level == NOT_MS)
    return FileRows(item.name, blocks, obs, polarities, sum(map(length, weak)), not_ms, warnings)


def _mixed_functions(scans: list[Table]) -> list[str]:
    marked = (text(table, "function") for table in scans if "function" in table)
    functions = sorted({name for column in marked for name in column.present()})
    if len(functions) < 2:
        return []
    return [
        f"scan functions {listing(functions)} are mixed, and one may be the lock spray; "
        "pick spectra in a sample sheet, or convert one function only"
    ]


def _polarities(kinds: Counter[tuple[int, int]], binning: Binning) -> set[int]:
    """Return the stated polarities of the scans that were read, which must suit the recipe."""
    levels, signs = np.array(list(kinds), np.int8).reshape(-1, 2).T
    scans = Scans(levels, signs, {})
    if (levels == NOT_MS).all():
        raise MsError("it holds no spectra", "check that it is the right file")
    if not len(Wanted(binning.ms_level).among(scans)):
        others = listing(f"MS{level}" for level in sorted(set(levels[levels > 0].tolist())))
        raise MsError(f"it has no MS{binning.ms_level} scans, only {others}", "check --ms-level")
    chosen = Wanted(binning.ms_level, binning.polarity).among(scans)
    if not len(chosen):
        raise MsError(f"it has no scans of polarity {binning.polarity}", "check --polarity")
    polarities = set(signs[chosen].tolist()) - {0}
    if len(polarities) > 1 and binning.polarity is None:
        raise MsError("it has positive and negative scans", "give --polarity +, - or both")
    return polarities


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
        means.append(Piece(spool(job.folder, mean), columns | {"digest": row_digests(mean)}))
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


def _only(job: Job, blocks: list[Spooled], mask: Array) -> list[Spooled]:
    kept, start = [], 0
    for block in blocks:
        own, start = mask[start : start + block.count], start + block.count
        if own.all():
            kept.append(block)
        elif own.any():
            rows = block.load()
            kept.append(spool(job.folder, Binned(rows.block.rows(own), rows.first)))
    return kept
