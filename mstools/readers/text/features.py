"""Feature tables from MaxQuant, MZmine and xcms: a line per feature, a column per sample."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.spectra import Points, Scans, Spectra
from mstools.core.table import Table, Text
from mstools.readers.cells import (
    SEPARATORS,
    WHITESPACE,
    Dialect,
    check_readable,
    decimal_mark,
    is_number,
    lines_of,
    split,
)
from mstools.readers.decimals import listed
from mstools.readers.records import TITLE_LINES
from mstools.readers.text.names import SUMMARY

_GAPS = {"", "na", "nan", "n/a", "#n/a", "null", "n. def."}


@record
class Program:
    """Names are patterns in which a point stands for any mark, as R turns all of them to points."""

    marks: tuple[str, ...]  # the header has each
    name: tuple[str, ...]
    samples: tuple[str, ...]  # in order of preference
    mz: tuple[str, ...] = ()
    rt: tuple[str, ...] = ()
    rt_seconds: float = 1
    zero_is_gap: bool = True
    decoys: str = "(?!)"  # a "+" here marks a line that is no finding


_PROTEINS = ("protein.ids", "majority.protein.ids")
_DECOYS = "reverse|decoy|(potential.)?contaminant|only.identified.by.site"
# What xcms, CAMERA and XCMS Online write besides the samples.
_XCMS_OWN = (
    r"(?:mz|rt)(?:med|min|max)?|npeaks|ms_level|peakidx|name(?:custom)?|(?:log2)?fold|tstat"
    r"|[pq]value|anova|metlin|isotopes|adduct|pcgroup|peakgroup|row\.names|feature_?(?:id|idx|group)"
    r"|id|x|unnamed: 0|updown|maxint|(?:mean|sd)[12]|dataset\d+_(?:mean|sd)|usernotes"
)
PROGRAMS = (
    Program(  # MaxQuant with SILAC, whose plain intensities are sums of the channels
        marks=("|".join(_PROTEINS), "ratio.h.l", "intensity.h"),
        name=_PROTEINS,
        samples=("LFQ.intensity.([LMH][ .].+)", "Intensity.([LMH][ .].+)", "Intensity.([LMH])"),
        decoys=_DECOYS,
    ),
    Program(  # MaxQuant's proteinGroups.txt
        marks=("|".join(_PROTEINS), "(lfq.|reporter.)?intensity.*|peptides|reverse"),
        name=_PROTEINS,
        samples=(
            r"LFQ.intensity.(.+)",
            r"Reporter.intensity.corrected.(\d+[ .].+)",
            r"Reporter.intensity.corrected.(\d+)",
            r"Reporter.intensity.(\d+[ .].+)",
            r"Reporter.intensity.(\d+)",
            r"Intensity.(.+)",
            r"(Intensity)",
        ),
        decoys=_DECOYS,
    ),
    Program(  # MZmine 2, and the export for GNPS
        marks=("row.m.z", "row.retention.time"),
        name=("row.id",),
        samples=("(.+).Peak.area", "(.+).Peak.height"),
        mz=("row.m.z",),
        rt=("row.retention.time",),
        rt_seconds=60,
    ),
    Program(  # MZmine 3 and later
        marks=("m/?z", "rt", "datafile[:.].+"),
        name=("id",),
        samples=("datafile.(.+)[:.]area", "datafile.(.+)[:.]height"),
        mz=("m/?z",),
        rt=("rt",),
        rt_seconds=60,
    ),
    Program(  # xcms
        marks=("mz|mzmed", "rt|rtmed", "mzmed|mzmin|npeaks"),
        name=("name", "feature_?id", "row.names", "id", "x", "unnamed: 0", ""),
        samples=(f"(?!(?:{_XCMS_OWN})$)(.+)",),
        mz=("mzmed", "mz"),
        rt=("rtmed", "rt"),
        zero_is_gap=False,
    ),
)
Found = tuple[Program, int, str]


@record
class _Uncut:
    """A line with no quotes and a cell for each column. A string per cell would take far more."""

    line: str
    separator: str
    width: int

    def __getitem__(self, at: int) -> str:
        return self.line.split(self.separator, at + 1)[at].strip()

    def __iter__(self) -> Iterator[str]:
        return iter(split(self.line, self.separator))

    def stretch(self, first: int, last: int) -> str:
        rest = self.line.split(self.separator, first)[-1]
        return rest.rsplit(self.separator, self.width - 1 - last)[0].rstrip("\r\n")


_Row = list[str] | _Uncut


def recognised(path: Path) -> Found | None:
    """Return the program, the header's line and the separator."""
    for number, line in enumerate(islice(lines_of(path), TITLE_LINES)):
        if re.search(r"protein.ids|retention|rt(?:med)?\b", line, re.I):
            for separator in SEPARATORS:
                names = split(line, separator)
                for program in PROGRAMS:
                    if all(_columns(names, mark) for mark in program.marks):
                        return program, number, separator
        if len(line) > 10_000:
            break
    return None


def _columns(header: list[str], *patterns: str) -> dict[int, re.Match[str]]:
    """Return the columns that fit the first pattern that any fits."""
    for pattern in patterns:
        matches = enumerate(map(re.compile(pattern, re.I).fullmatch, header))
        if found := {at: match for at, match in matches if match}:
            return found
    return {}


def read(path: Path, found: Found) -> Spectra:
    program, _, separator = found
    header, lines, rows = _findings(path, found)
    samples = _samples(program, header, rows)
    name, mz, rt = (
        next(iter(_columns(header, *patterns)), None)
        for patterns in (program.name, program.mz, program.rt)
    )
    numeric = [at for at in (mz, rt, *samples) if at is not None]
    cells = (cells[at] for cells in map(list, rows) for at in numeric)
    dialect = Dialect(separator, decimal_mark(cells, separator))

    def numbers(at: int) -> Array:
        return _numbers([cells[at] for cells in rows], dialect, lines, header[at])

    values = _tidy(rows, list(samples), program) if dialect.decimal == "." else None
    if values is None:
        rows = [*map(list, rows)]
        values = np.array([numbers(at) for at in samples])
    if program.zero_is_gap:
        values[values == 0] = np.nan
    names = [str(n) if name is None else cells[name] for n, cells in enumerate(rows, 1)]
    check_readable([*names, *samples.values()])
    if "" in names or len(set(names)) < len(names):
        raise MsError("its features do not all have a name of their own", "export it again")
    features: Table = {"name": Text.of(names)}
    if mz is not None and rt is not None:
        features |= {"mz": numbers(mz), "rt": numbers(rt) * program.rt_seconds}
    scans = Scans.plain(len(values), {"sample": Text.of(samples.values())})
    points = Points.on_axis(np.arange(len(rows), dtype=np.float64), values)
    return Spectra(scans, np.arange(len(values)), points, "centroid", True, features=features)


def _findings(path: Path, found: Found) -> tuple[list[str], list[int], list[_Row]]:
    """Return the header, and the numbers and cells of the lines that are no decoys."""
    program, start, separator = found
    texts = enumerate(islice(lines_of(path), start, None), start + 1)
    header = split(next(texts)[1], separator)
    written = len(header)
    while not header[-1]:
        header.pop()
    decoys, lines = list(_columns(header, program.decoys)), []
    rows: list[_Row] = []
    for number, line in texts:
        if rows and '"' not in line and line.count(separator) == len(header) - 1:
            row = _Uncut(line, separator, len(header))
            if separator != WHITESPACE and row[0] and not any(row[at] == "+" for at in decoys):
                lines.append(number)
                rows.append(row)
                continue
        if not any(cells := split(line, separator)):
            continue
        if not rows and not decoys and header[0] and len(cells) == written + 1 and cells[-1]:
            header = ["", *header]  # R writes no header over the row names
        # Excel may leave out the empty cells that end MaxQuant's lines.
        needed = max(decoys) + 2 if decoys and line.endswith(("\n", "\r")) else len(header)
        if len(cells) < min(needed, len(header)) or any(cells[len(header) :]):
            raise MsError(
                f"line {number} has {len(cells)} of {len(header)} cells", "export it again"
            )
        if not any(cells[at] == "+" for at in decoys):
            lines.append(number)
            rows.append(cells + [""] * (len(header) - len(cells)))
    if not rows:
        raise MsError("it has a header but no features", "export it again")
    if SUMMARY.match(rows[-1][0]):
        raise MsError(f"its last row, '{rows[-1][0]}', is no feature", "delete that row")
    return header, lines, rows


def _samples(program: Program, header: list[str], rows: list[_Row]) -> dict[int, str]:
    samples = {at: match[1] for at, match in _columns(header, *program.samples).items()}
    if program is PROGRAMS[-1]:
        if _columns(header, "into|maxo"):
            raise MsError("it lists xcms's peaks before grouping", "export the grouped features")
        for at in _class_counts(header, rows):
            samples.pop(at, None)
        # Any name can be a sample's, so remarks are known by their cells.
        samples = {at: name for at, name in samples.items() if not _is_remarks(rows, at)}
    if not samples:
        raise MsError(
            "this feature table has no column of intensities per sample", "export them too"
        )
    return samples


def _is_remarks(rows: list[_Row], at: int) -> bool:
    if any(is_number(cells[at]) for cells in rows):
        return False
    return any(cells[at].lower() not in _GAPS for cells in rows)


def _class_counts(header: list[str], rows: list[_Row]) -> range:
    """xcms follows npeaks with a count for each class; together they are at most npeaks."""
    for start in _columns(header, "npeaks"):
        left, stop = _counts(rows, start), start + 1
        while stop < len(header) and ((left := left - _counts(rows, stop)) >= 0).all():
            stop += 1
        return range(start, stop)
    return range(0)


def _counts(rows: list[_Row], at: int) -> Array:
    whole = (
        re.fullmatch(r"[0-9]{1,9}(?=([.,]0)?$)", cells[at].removesuffix(".0")) for cells in rows
    )
    return np.array([float(match[0]) if match else np.nan for match in whole])


def _tidy(rows: list[_Row], columns: list[int], program: Program) -> Array | None:
    """Return a row per column, if every cell is a plain number or a usual gap."""
    values = np.empty((len(rows), len(columns)))
    gap = "0" if program.zero_is_gap else "nan"
    try:
        for own, row in zip(values, rows, strict=True):
            text = f",{_joined(row, columns)},"
            for empty in (",,", ",NA,") * 2:  # neighbouring gaps share a comma
                text = text.replace(empty, f",{gap},")
            own[:] = listed(text[1:-1].encode(), len(columns))
    except ValueError:
        return None
    return None if np.isinf(values).any() else values.T


def _joined(row: _Row, columns: list[int]) -> str:
    if isinstance(row, _Uncut) and columns[-1] - columns[0] < len(columns):
        return row.stretch(columns[0], columns[-1]).replace(row.separator, ",")
    cells = list(row)
    return ",".join([cells[at] for at in columns])


def _numbers(cells: list[str], dialect: Dialect, lines: list[int], name: str) -> Array:
    known = {cell: dialect.number(cell) for cell in dict.fromkeys(cells)}
    for cell, value in known.items():
        if cell.lower() not in _GAPS if value is None else abs(value) == np.inf:
            where = f"line {lines[cells.index(cell)]}, column '{name}'"
            raise MsError(f"{where}: '{cell[:40]}' is not a number", "correct it")
    return np.array([known[cell] for cell in cells], np.float64)
