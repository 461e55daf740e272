"""Feature tables from MaxQuant, MZmine and xcms: a line per feature, a column per sample."""

import re
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.spectra import Points, Scans, Spectra
from mstools.core.table import Table, Text
from mstools.readers.cells import Dialect, check_readable, decimal_mark, lines_of, split
from mstools.readers.records import SEPARATORS, TITLE_LINES

_GAPS = {"", "na", "nan", "n/a", "#n/a", "null", "n. def."}


@record
class Program:
    marks: tuple[set[str], ...]  # the header has one name from each set
    name: tuple[str, ...]
    samples: tuple[str, ...]  # patterns of sample columns, in order of preference
    mz: tuple[str, ...] = ()
    rt: tuple[str, ...] = ()
    rt_seconds: float = 1
    zero_is_gap: bool = True
    decoys: tuple[str, ...] = ()  # a "+" here marks a line that is no finding


_XCMS_OWN = r"(?:mz|rt)(?:med|min|max)?|npeaks|ms_level|peakidx|name|fold|tstat|pvalue|anova"
_CAMERA = r"isotopes|adduct|pcgroup|row\.names|feature_?id|id"
PROGRAMS = (
    Program(  # MaxQuant's proteinGroups.txt
        marks=({"protein ids"}, {"majority protein ids", "intensity", "peptides", "reverse"}),
        name=("protein ids",),
        samples=(
            r"LFQ intensity (.+)",
            r"Reporter intensity corrected (\d+ .+)",
            r"Reporter intensity corrected (\d+)",
            r"Intensity (.+)",
            r"(Intensity)",
        ),
        decoys=(
            "reverse",
            "decoy",
            "potential contaminant",
            "contaminant",
            "only identified by site",
        ),
    ),
    Program(  # MZmine 2, and the export for GNPS
        marks=({"row m/z"}, {"row retention time"}),
        name=("row id",),
        samples=(r"(.+) Peak area", r"(.+) Peak height"),
        mz=("row m/z",),
        rt=("row retention time",),
        rt_seconds=60,
    ),
    Program(  # MZmine 3 and later
        marks=({"id"}, {"mz"}, {"mz_range:min", "rt_range:min", "area", "height"}),
        name=("id",),
        samples=(r"datafile:(.+):area", r"datafile:(.+):height"),
        mz=("mz",),
        rt=("rt",),
        rt_seconds=60,
    ),
    Program(  # xcms
        marks=({"mz", "mzmed"}, {"rt", "rtmed"}, {"mzmed", "mzmin", "npeaks"}),
        name=("name", "feature_id", "featureid", "row.names", "id", ""),
        samples=(rf"(?!(?:{_XCMS_OWN}|{_CAMERA})$)(.+)",),
        mz=("mzmed", "mz"),
        rt=("rtmed", "rt"),
        zero_is_gap=False,
    ),
)
Found = tuple[Program, int, str]


def recognised(path: Path) -> Found | None:
    """Return the program, the header's line and the separator."""
    for number, line in zip(range(TITLE_LINES), lines_of(path), strict=False):
        if re.search(r"m/?z|protein", line := line.lower()):
            for separator in SEPARATORS + " ":
                names = set(split(line, separator))
                for program in PROGRAMS:
                    if all(names & marks for marks in program.marks):
                        return program, number, separator
        if len(line) > 10_000:
            break
    return None


def read(path: Path, found: Found) -> Spectra:
    program, start, separator = found
    numbered = (
        (n, split(line, separator)) for n, line in enumerate(lines_of(path), 1) if n > start
    )
    (_, header), *rows = ((number, cells) for number, cells in numbered if any(cells))
    if rows and len(rows[0][1]) == len(header) + 1 and rows[0][1][-1]:
        header = ["", *header]  # R writes no header over the row names
    while not header[-1]:
        header.pop()
    for number, cells in rows:
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise MsError(
                f"line {number} has {len(cells)} of {len(header)} cells", "export it again"
            )
    place = {name.lower(): at for at, name in reversed(list(enumerate(header)))}
    decoys = [place[name] for name in program.decoys if name in place]
    rows = [row for row in rows if not any(row[1][at] == "+" for at in decoys)]
    if not rows:
        raise MsError("it has a header but no features", "export it again")

    def column(names: tuple[str, ...]) -> int | None:
        return next((place[name] for name in names if name in place), None)

    samples = _sample_columns(program, header, [cells for _, cells in rows], place)
    numeric = [at for at in (column(program.mz), column(program.rt), *samples) if at is not None]
    dialect = Dialect(
        separator, decimal_mark((c[at] for _, c in rows for at in numeric), separator)
    )

    def numbers(at: int | None) -> Array:
        if at is None:
            return np.full(len(rows), np.nan)
        return np.array([_number(cells[at], dialect, number, header[at]) for number, cells in rows])

    values = np.array([numbers(at) for at in samples])
    if program.zero_is_gap:
        values[values == 0] = np.nan
    named = column(program.name)
    names = [str(n) if named is None else cells[named] for n, (_, cells) in enumerate(rows, 1)]
    check_readable([*names, *samples.values()])
    if "" in names or len(set(names)) < len(names):
        raise MsError("its features do not all have a name of their own", "export it again")
    features: Table = {"name": Text.of(names)}
    if program.mz:
        features |= {
            "mz": numbers(column(program.mz)),
            "rt": numbers(column(program.rt)) * program.rt_seconds,
        }
    scans = Scans.plain(len(values), {"sample": Text.of(samples.values())})
    points = Points.on_axis(np.arange(len(rows), dtype=np.float64), values)
    return Spectra(scans, np.arange(len(values)), points, "centroid", True, features=features)


def _sample_columns(
    program: Program, header: list[str], rows: list[list[str]], place: dict[str, int]
) -> dict[int, str]:
    first = 0
    if "npeaks" in place:
        # xcms follows npeaks with a count per class; together they are at most npeaks.
        left, first = [_whole(cells[place["npeaks"]]) for cells in rows], place["npeaks"] + 1
        while first < len(header):
            counts = [_whole(cells[first]) for cells in rows]
            if not all(0 <= count <= most for count, most in zip(counts, left, strict=True)):
                break
            left, first = (
                [most - count for count, most in zip(counts, left, strict=True)],
                first + 1,
            )
    for pattern in program.samples:
        matches = {at: re.fullmatch(pattern, header[at], re.I) for at in range(first, len(header))}
        if samples := {at: match[1] for at, match in matches.items() if match}:
            return samples
    raise MsError("this feature table has no column of intensities per sample", "export them too")


def _whole(cell: str) -> int:
    return int(cell) if cell.isascii() and cell.isdigit() and len(cell) < 9 else -1


def _number(cell: str, dialect: Dialect, line: int, name: str) -> float:
    value = dialect.number(cell)
    if value is None and cell.lower() not in _GAPS:
        raise MsError(f"line {line}, column '{name}': '{cell[:40]}' is not a number", "correct it")
    return np.nan if value is None else value
