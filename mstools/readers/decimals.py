"""Numbers in text, rewritten as JSON, which simdjson reads four times as fast as NumPy."""

from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from mstools.core.arrays import Array

# What is raised for text that needs a slower parser.
UNTIDY = ValueError, TypeError, RuntimeError
_NEWLINE = ord("\n")
_parser: Any = simdjson.Parser()


def listed(text: bytes, count: int) -> Array:
    """Parse `count` numbers between commas, spelt in any way that `float` takes."""
    with suppress(*UNTIDY):
        if b"[" not in text and len(values := json_numbers(b"[%b]" % text)) == count:
            return values
    return np.array([*map(float, text.split(b","))]).reshape(count)


def short_lines(block: bytes, separator: str, width: int, decimal: str = ".") -> Array:
    """Parse many lines of `width` numbers and nothing else."""
    size = len(block)
    while size and block[size - 1] in b"\r\n":
        size -= 1
    document = bytearray().join((b"[", memoryview(block)[:size], b"\n"))
    letters = np.frombuffer(document, np.uint8)
    breaks = letters == _NEWLINE
    rows = np.count_nonzero(breaks)
    breaks |= letters == ord(separator)
    ends = breaks.nonzero()[0]
    last = letters.take(ends[width - 1 :: width]).tobytes()
    if len(ends) != rows * width or last != b"\n" * rows or document.find(b"[", 1) >= 0:
        raise ValueError
    if decimal == ",":
        letters[:] = np.frombuffer(document.translate(_to_json(separator, decimal)), np.uint8)
    letters[ends] = ord(",")
    letters[-1] = ord("]")
    return json_numbers(document).reshape(rows, width)


def long_lines(lines: list[bytes], separator: str, width: int, decimal: str) -> Array:
    """Parse lines that are long enough to be worth handling one by one."""
    if any(b"[" in line for line in lines):
        raise ValueError
    if separator != ",":
        table = _to_json(separator, decimal)
        lines = [line.translate(table) for line in lines]
    lines = [b"[[" + lines[0], *lines[1:]]
    lines[-1] += b"]]"
    parsed = _parser.parse(b"],[".join(lines))
    if {*map(len, parsed)} != {width}:
        raise ValueError
    return np.frombuffer(parsed.as_buffer(of_type="d")).reshape(len(lines), width)


def json_numbers(document: bytes | bytearray) -> Array:
    return np.frombuffer(_parser.parse(document).as_buffer(of_type="d"))


def _to_json(separator: str, decimal: str) -> bytes:
    """Map both marks to JSON's, and the one that is not used to something invalid."""
    unused = {".": ",", ",": "."}[decimal]
    return bytes.maketrans(f"{unused}{decimal}{separator}".encode(), b"?.,")
