"""JCAMP-DX: blocks of ##LABEL= records, some of which are tables of numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError, counted, listing
from mstools.core.record import record
from mstools.core.spectra import MAX_POINTS, Mode, Points, Scans, Spectra, Wanted
from mstools.core.table import Table, Text
from mstools.readers.cells import decoded
from mstools.readers.jcamp_tables import ordinates, plain_numbers
from mstools.readers.streams import opened

MAX_BYTES = 1 << 27
MAX_TABLES = 100_000
_RECORD = re.compile(rb"\n[ \t]*##([^=\n]*)=?")
_TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE", "DATATABLE")
_NUMBERS = ("FIRSTX", "LASTX", "DELTAX", "XFACTOR", "YFACTOR", "NPOINTS")
_DESCRIBING = {*_NUMBERS, "TITLE", "XUNITS", "ORIGIN", ".IONIZATIONMODE", "BLOCKS", "PAGE"} | {
    *("SYMBOL", "UNITS", "FIRST", "LAST", "FACTOR", "VARDIM")  # of NTUPLES
}
_EVEN = re.compile(r"\((\w+)\+\+\((\w+)\.\.\.?\2\)\)")
_PAIRS = re.compile(r"\((\w\d*)(\w\d*)(W?)(?:\.\.\.?\1\2\3)?\)")
# Something other than its commas separates the numbers.
_OTHERWISE_PARTED = re.compile(rb",\d+[ \t]*[-+\d@A-Ia-i](?<!\d\d)|\d[ \t]+-?\d+,\d")
_SECONDS = {"SECONDS": 1, "MINUTES": 60}

Labels = dict[str, str]


@record
class Page:
    """One table, and the labels that hold for it."""

    labels: Labels
    table: bytes
    even: bool  # positions are implied, not listed
    width: int  # numbers for each listed point
    peaks: bool
    time: float

    def number(self, label: str) -> float | None:
        return _number(label, self.labels.get(label, ""))

    @property
    def title(self) -> str:
        return self.labels.get("TITLE", "")

    @property
    def unit(self) -> str:
        return self.labels.get("XUNITS", "").upper()


def parts(path: Path) -> list[None]:
    return [None]


def read(path: Path, part: None, wanted: Wanted) -> Iterator[Spectra]:
    pages, warnings = _spectra_among(list(_pages(_records(path))))
    scans = _scans(pages)
    chosen = set(wanted.among(scans).tolist())
    units = {pages[number].unit for number in chosen}
    if len(units) > 1:
        raise MsError(
            f"its blocks have different axes: {listing(sorted(units))}",
            "choose one with --scan-filter",
        )
    if units & _SECONDS.keys():
        warnings.append("its positions are times, as in a chromatogram")
    total = 0
    for number, page in enumerate(pages):
        own = list(warnings)
        points = Points(np.empty(0), np.empty(0), np.zeros(1, np.int64))
        if number in chosen:
            points = _points(page, own)
        # A few repeat counts can stand for any number of points.
        if (total := total + len(points.positions)) > MAX_POINTS:
            raise MsError(f"it holds more than the limit of {MAX_POINTS:,} points", "split it")
        mode: Mode = "centroid" if page.peaks else "profile" if page.even else "unknown"
        scan = scans[number : number + 1]
        yield Spectra(scan, np.arange(len(points)), points, mode, warnings=tuple(own))


def _records(path: Path) -> Iterator[tuple[str, bytes]]:
    with opened(path) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise MsError(f"it is over the limit of {MAX_BYTES >> 20} MB", "split it, or use mzML")
    content = b"\n" + content.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    content = re.sub(rb"\$\$.*", b"", content)
    found = _RECORD.search(content)
    while found:
        following = _RECORD.search(content, found.end())
        label = decoded(found[1].translate(None, b" \t-/_\x1a")).upper()
        yield label, content[found.end() : following.start() if following else None]
        found = following


def _pages(records: Iterator[tuple[str, bytes]]) -> Iterator[Page]:
    """A ##TITLE opens a block, perhaps inside another, and an ##END closes it."""
    blocks: list[tuple[Labels, list[tuple[str, bytes, Labels]]]] = []
    closed = count = 0
    for label, value in records:
        if label == "TITLE" or (not blocks and label in (*_TABLES, *_NUMBERS)):
            blocks.append(({}, []))
        if not blocks:
            continue
        labels, tables = blocks[-1]
        if (count := count + (label in _TABLES)) > MAX_TABLES or len(blocks) > MAX_TABLES:
            raise MsError(f"it holds more than the limit of {MAX_TABLES:,} spectra", "split it")
        if label in _TABLES:
            tables.append((label, value, dict(labels)))
            if label == "DATATABLE":
                labels.pop("NPOINTS", None)  # each page counts its own
        elif label in _DESCRIBING:
            labels[label] = " ".join(decoded(value[:1000]).split())
        elif label == "END":
            blocks.pop()
            closed += 1
            for kind, table, earlier in tables:
                # A lone table may come before some of its labels.
                if page := _page(kind, table, labels | earlier if len(tables) == 1 else earlier):
                    yield page
    # Some writers leave the outer block open, having said how many it holds.
    if len(blocks) > 1 or (blocks and (blocks[0][1] or blocks[0][0].get("BLOCKS") != str(closed))):
        raise DamagedError("the file is cut short: a block has no ##END")


def _page(kind: str, value: bytes, labels: Labels) -> Page | None:
    heading, _, table = value.lstrip().partition(b"\n")
    form, _, display = "".join(decoded(heading).upper().split()).partition("),")
    form += ")" * bool(display)
    even = _EVEN.fullmatch(form)
    if not (match := even or _PAIRS.fullmatch(form)):
        raise MsError(
            f"mstools cannot read a table of the form '{form[:40]}'",
            "export it as (X++(Y..Y)) or (XY..XY)",
        )
    time = np.nan
    if kind == "DATATABLE":
        if match[2] == "I":
            return None  # the imaginary part
        labels, time = _of_page(labels, match[1], match[2])
    peaks = kind == "PEAKTABLE" or display == "PEAKS"
    return Page(labels, table, bool(even), 2 if even else 2 + len(match[3]), peaks, time)


def _of_page(labels: Labels, x: str, y: str) -> tuple[Labels, float]:
    """Give a page of NTUPLES the labels of a simple block, and find its time."""

    def cell(label: str, symbol: str) -> str:
        symbols, cells = (labels.get(name, "").upper().split(",") for name in ("SYMBOL", label))
        return dict(zip(map(str.strip, symbols), cells, strict=False)).get(symbol, "").strip()

    if not (cell("SYMBOL", x) and cell("SYMBOL", y)):
        raise DamagedError(f"its ##SYMBOL does not list {x} and {y}")
    own = {
        "XUNITS": cell("UNITS", x),
        "FIRSTX": cell("FIRST", x),
        "LASTX": cell("LAST", x),
        "XFACTOR": cell("FACTOR", x),
        "YFACTOR": cell("FACTOR", y),
        "XDIM": cell("VARDIM", x),  # among pages of peaks, only the size of the longest
    }
    symbol, _, value = labels.get("PAGE", "").upper().partition("=")
    seconds = _SECONDS.get(cell("UNITS", symbol.strip()))
    time = _number("PAGE", value) if seconds else None
    merged = labels | {label: value for label, value in own.items() if value}
    return merged, time * seconds if seconds and time is not None else np.nan


def _number(label: str, text: str) -> float | None:
    try:
        if not text.strip():
            return None
        if np.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise DamagedError(f"its ##{label} is '{text[:40]}', not a number")


def _spectra_among(pages: list[Page]) -> tuple[list[Page], list[str]]:
    """Leave out what only accompanies a spectrum."""
    warnings = []
    samples = [
        page
        for page in pages
        if "OCEAN" not in page.labels.get("ORIGIN", "").upper()
        or not re.search(r"\b(DARK|REFERENCE) SPECTRUM$", page.title.upper())
    ]
    if samples and len(samples) < len(pages):
        pages = samples
        warnings.append("its dark and reference spectra are passed over")
    if (curves := [page for page in pages if not page.peaks]) and len(curves) < len(pages):
        pages = curves
        warnings.append("its peak tables are passed over for its full spectra")
    if not pages:
        raise MsError("it holds no spectra", "export it again, with XYDATA or a PEAK TABLE")
    return pages, warnings


def _scans(pages: list[Page]) -> Scans:
    times, titles = np.array([page.time for page in pages]), Text.of(page.title for page in pages)
    columns: Table = {} if np.isnan(times).all() else {"rt": times}
    if len(titles.names) > 1:
        columns["title"] = titles
    modes = [page.labels.get(".IONIZATIONMODE", "") for page in pages]
    signs = np.array([mode.endswith("+") - mode.endswith("-") for mode in modes], np.int8)
    units = Text.of(page.unit for page in pages)
    levels = np.zeros(len(pages), np.int8)
    return Scans(levels, signs, columns, units if len(units.names) > 1 else None)


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _points(page: Page, warnings: list[str]) -> Points:
    positions, values = _even(page, warnings) if page.even else _listed(page)
    if not (known := ~np.isnan(values)).all():
        warnings.append("points marked '?' are left out")
        positions, values = positions[known], values[known]
    return Points(positions, values * _factor(page, "YFACTOR"), np.array([0, len(values)]))


def _factor(page: Page, label: str) -> float:
    if (factor := page.number(label)) == 0:
        raise DamagedError(f"its ##{label} is zero")
    return factor or 1


def _with_points(table: bytes) -> bytes | None:
    """Return the table with decimal points, if its commas could be decimal commas."""
    if b"." in table or b"," not in table or re.search(rb",\d+,\d", table):
        return None
    return re.sub(rb",(?<=\d,)(?=\d)", b".", table)


def _miscount(found: int, claimed: float) -> str:
    return f"it holds {counted(found, 'point')}, but its ##NPOINTS is {claimed:,.0f}"


def _listed(page: Page) -> tuple[Array, Array]:
    numbers, claimed = plain_numbers(page.table), page.number("NPOINTS")
    if len(numbers) / page.width != claimed and (table := _with_points(page.table)):
        # "50,5 51,9" is two points or one; the count tells, or else a comma used both ways.
        other = plain_numbers(table)
        if len(other) / page.width == claimed or (claimed is None and b"," in table):
            numbers = other
    count, rest = divmod(len(numbers), page.width)
    if rest:
        raise DamagedError("a position in its table has no intensity")
    if claimed not in (None, count):
        raise DamagedError(_miscount(count, claimed or 0))
    return numbers[:: page.width] * _factor(page, "XFACTOR"), numbers[1 :: page.width]


def _even(page: Page, warnings: list[str]) -> tuple[Array, Array]:
    claimed = page.number("NPOINTS") or page.number("XDIM")
    table = page.table
    if b"," in table and _OTHERWISE_PARTED.search(table):
        table = _with_points(table) or table
    found = ordinates(table, claimed)
    count, factor = len(found.values), _factor(page, "XFACTOR")
    if not count:
        raise DamagedError("its table is empty")
    first, last, step = map(page.number, ("FIRSTX", "LASTX", "DELTAX"))
    stated = found.line_positions * factor
    first = stated[0] if first is None else first
    if last is None:
        if not step:
            raise DamagedError("it gives neither ##LASTX nor ##DELTAX")
        last = first + step * (count - 1)
    positions = np.linspace(first, last, count)
    spacing = abs(last - first) / max(count - 1, 1)
    stray = abs(stated - positions[found.line_places]).max()
    if claimed not in (None, count):
        # Only the positions that open the lines can show that no value is missing.
        if len(stated) < 2 or not page.number("LASTX") or not stray < spacing / 3:
            raise DamagedError(_miscount(count, claimed or 0))
        warnings.append(_miscount(count, claimed or 0))
    elif stray > 1.5 * spacing + abs(factor):
        warnings.append("its lines' positions disagree with ##FIRSTX and ##LASTX, which are used")
    warnings += found.warnings
    return positions, found.values
