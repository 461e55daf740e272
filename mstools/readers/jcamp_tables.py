"""The numbers in a JCAMP-DX table: plain, or compressed with letters that stand for digits."""

import re

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.readers.decimals import listed

MAX_TABLE_POINTS = 4_000_000
_VALUE, _DIFFERENCE, _REPEAT, _UNKNOWN, _LINE = range(5)


def _alphabet() -> tuple[Array, Array]:
    """Return each byte's plain spelling, and the kind of number that it starts."""
    spelling = [bytes([byte]) if byte in b"0123456789." else b"!" for byte in range(256)]
    kinds = np.zeros(256, np.uint8)
    for kind, sign, letters in (
        (_VALUE, "", "@ABCDEFGHI"),
        (_VALUE, "-", " abcdefghi"),
        (_DIFFERENCE, "", "%JKLMNOPQR"),
        (_DIFFERENCE, "-", " jklmnopqr"),
        (_REPEAT, "", " STUVWXYZs"),
    ):
        for digit, byte in enumerate(letters.encode()):
            spelling[byte], kinds[byte] = f" {sign}{digit}".encode(), kind
    for byte, kind in zip(b"?\n", (_UNKNOWN, _LINE), strict=True):
        spelling[byte], kinds[byte] = b" 0 ", kind
    for byte in b" \t,;()":
        spelling[byte], kinds[byte] = b" ", _VALUE
    for byte, plain in zip(b"+-\x01\x02", (b" +", b" -", b"e", b"e-"), strict=True):
        spelling[byte] = plain
    return np.array(spelling, "S4"), kinds


_SPELLING, _KINDS = _alphabet()
_STARTS = np.array([len(plain) > 1 and plain[:1] == b" " for plain in _SPELLING])
_ENDS = np.array([plain[-1:] == b" " for plain in _SPELLING])
_COMPRESSED = re.compile(rb"[@%A-DF-Za-df-s]|[eE](?:(?<![\d.].)|\d*[ \t]*[eE]|(?![-+]?\d))")


@record
class Ordinates:
    values: Array  # NaN where the file says '?'
    line_positions: Array  # what each line says of its first value
    line_places: Array  # which value that is
    warnings: tuple[str, ...]


def _check_count(count: float) -> None:
    if not count <= MAX_TABLE_POINTS:
        raise MsError(
            f"a table holds more than the limit of {MAX_TABLE_POINTS:,} numbers",
            "the file is probably damaged: export it again",
        )


def _tokens(table: bytes) -> tuple[Array, Array]:
    """Return the numbers and their kinds. Each line opens with one of the kind _LINE."""
    _check_count(len(table) / 8)  # before any work is spent on it
    if b"\x01" in table or b"\x02" in table:
        raise DamagedError("a table holds something that is not a number")
    # E is also the digit 5, so true exponents are marked by bytes that text does not use.
    if not (table.translate(None, b"0123456789.+- \n") and _COMPRESSED.search(table)):
        table = table.lower().replace(b"e-", b"\x02").replace(b"e+", b"e").replace(b"e", b"\x01")
    elif re.search(rb"[eE][-+]", table):
        table = re.sub(rb"(\.\d*)[eE]\+", b"\\1\x01", table)
        table = re.sub(rb"(\.\d*)[eE]-", b"\\1\x02", table)
    letters = np.frombuffer(b"\n" + table, np.uint8)
    ends = _ENDS.take(letters)
    starts = _STARTS.take(letters)
    starts[1:] |= ends[:-1] & ~ends[1:]
    kinds = _KINDS[letters[starts]]
    _check_count(len(kinds))
    words = _SPELLING.take(letters).tobytes().translate(None, b"\0").split()
    try:
        numbers = listed(b",".join(words), len(words))
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) != len(kinds) or not np.isfinite(numbers).all():
        raise DamagedError("a table holds something that is not a number")
    return numbers, kinds


def plain_numbers(table: bytes) -> Array:
    numbers, kinds = _tokens(table)
    if ((kinds == _DIFFERENCE) | (kinds == _REPEAT)).any():
        raise DamagedError("a table of pairs holds something that is not a number")
    kept: Array = np.where(kinds == _UNKNOWN, np.nan, numbers)[kinds != _LINE]
    return kept


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def ordinates(table: bytes, claimed: float | None) -> Ordinates:
    """Decode lines that each hold a position and then values, the form (X++(Y..Y))."""
    numbers, kinds = _tokens(table)
    is_position = np.append(False, kinds[:-1] == _LINE) & (kinds != _LINE)
    at = np.flatnonzero(~is_position & (kinds != _LINE))
    if (kinds[is_position] != _VALUE).any():
        raise DamagedError("a line of its table does not start with a position")
    opens = is_position[at - 1]
    line_positions = numbers[at[opens] - 1]
    numbers, kinds, opens = _unrepeated(numbers[at], kinds[at], opens)
    values, firsts = _summed(numbers, kinds), np.flatnonzero(opens)
    # After a difference, the next line repeats the last value as a check.
    checks = firsts[1:][(kinds[firsts[1:] - 1] == _DIFFERENCE) & (kinds[firsts[1:]] == _VALUE)]
    failed = checks[
        ~(abs(values[checks] - values[checks - 1]) <= 1e-6 + 1e-9 * abs(values[checks]))
    ]
    warnings: tuple[str, ...] = ()
    if len(values) == claimed and len(failed):
        checks = checks[:0]  # this writer repeats nothing
    elif failed.tolist() == [len(values) - 1] and not values[-1]:
        warnings = ("its closing check value is zero, so the last line is unchecked",)
    elif len(failed):
        position = line_positions[np.searchsorted(firsts, failed[0])]
        raise DamagedError(f"the check value on the line that starts {position:.12g} is wrong")
    places = firsts - np.searchsorted(checks, firsts, "right")
    return Ordinates(np.delete(values, checks), line_positions, places, warnings)


def _unrepeated(numbers: Array, kinds: Array, opens: Array) -> tuple[Array, Array, Array]:
    repeats = np.flatnonzero(kinds == _REPEAT)
    if not len(repeats):
        return numbers, kinds, opens
    if opens[repeats].any() or (np.diff(repeats) == 1).any() or (numbers[repeats] % 1).any():
        raise DamagedError("a repeat count in its table is out of place")
    counts = np.ones(len(numbers))
    counts[repeats - 1], counts[repeats] = numbers[repeats], 0
    _check_count(counts.sum())
    source = np.repeat(np.arange(len(numbers)), counts.astype(np.int64))
    return numbers[source], kinds[source], opens[source] & (np.diff(source, prepend=-1) > 0)


def _summed(numbers: Array, kinds: Array) -> Array:
    values = np.where(kinds == _UNKNOWN, np.nan, numbers)
    differences = kinds == _DIFFERENCE
    if not differences.any():
        return values
    if differences[0]:
        raise DamagedError("its table starts with a difference")
    base = np.maximum.accumulate(np.where(differences, 0, np.arange(len(kinds))))
    sums = np.cumsum(numbers * differences)
    summed: Array = values[base] + (sums - sums[base])
    return summed
