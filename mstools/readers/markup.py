"""Finds tags and attributes in a stretch of XML with array operations, not tag by tag.

Entities are never expanded: no value that is read here needs one.
"""

import re
from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError
from mstools.core.table import Text
from mstools.readers.decimals import listed

# Windows of fixed size are read at every tag, so the buffer must go on past the text.
PADDING = 256
NUMBER_BYTES = 32
MISSING = -1
MAX_TAGS = 1 << 22
_MIN_WINDOW, _MAX_WINDOW = 1 << 13, 1 << 18
_LAYOUTS = 4


class Markup:
    """Tags are numbered in order; methods take and return those numbers."""

    def __init__(self, text: bytearray, size: int) -> None:
        self.text = text
        self._bytes = np.frombuffer(text, np.uint8)
        self._words: Array = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))
        # A tag's text runs from its start to the next start.
        self.starts = np.concatenate([*self._openings(size), [size]])
        self._names = self._words[self.starts[:-1] + 1]

    def _openings(self, size: int) -> Iterator[Array]:
        """Find each "<": by comparing whole windows where tags are close, leaping over base64."""
        end, window, count = 0, _MIN_WINDOW, 0
        while (at := self.text.find(b"<", end, size)) >= 0:
            window = _MIN_WINDOW if at - end > _MIN_WINDOW else min(2 * window, _MAX_WINDOW)
            end = min(at + window, size)
            yield (found := (self._bytes[at:end] == ord("<")).nonzero()[0] + at)
            if (count := count + len(found)) > MAX_TAGS:
                raise DamagedError(f"a stretch of its XML is over the limit of {MAX_TAGS:,} tags")

    def named(self, name: bytes) -> Array:
        """Return the tags with this name; a closing tag's name starts with a slash."""
        mask = np.uint64((1 << 8 * min(len(name), 8)) - 1)
        tags = np.flatnonzero(self._names & mask == _word(name[:8]))
        at = self.starts[tags] + 1
        after = self._bytes[at + len(name)]
        ended = (after <= ord(" ")) | (after == ord(">")) | (after == ord("/"))
        found: Array = tags[ended & self._holds(at, name) if len(name) > 8 else ended]
        return found

    def has_comments(self) -> bool:
        return bool((self._names & np.uint64(0xFFFFFF) == _word(b"!--")).any())

    def _holds(self, at: Array, expected: bytes) -> Array:
        same = np.ones(len(at), bool)
        for start in range(0, len(expected), 8):
            piece = expected[start : start + 8]
            words = self._words[at + start]
            if len(piece) < 8:
                words &= np.uint64((1 << 8 * len(piece)) - 1)
            same &= words == _word(piece)
        return same

    def locate(self, tags: Array, attribute: bytes) -> Array:
        """Return where the attribute's value starts in each tag, or MISSING."""
        # A pattern that starts with plain text is found several times as fast.
        search = re.compile(
            rb"""%b(?<=\s%b)\s{0,32}=\s{0,32}["']""" % (attribute, attribute)
        ).search
        found = np.full(len(tags), MISSING)
        left, starts, ends = np.arange(len(tags)), self.starts[tags], self.starts[tags + 1]
        # A writer lays its tags out in few ways, so one tag's offset is tried on all the others.
        for _ in range(_LAYOUTS):
            if not len(left) or not (match := search(self.text, starts[0], ends[0])):
                break
            at = np.minimum(starts + (match.start() - 1 - starts[0]), ends)
            size = len(match[0]) + 1
            expected = bytes(self.text[match.start() - 1 : match.end()])
            same = self._holds(at, expected) & (at + size < ends)
            found[left] = np.where(same, at + size, MISSING)
            rest = np.flatnonzero(~same)
            left, starts, ends = left[rest], starts[rest], ends[rest]
        matches = map(search, [self.text] * len(left), starts.tolist(), ends.tolist())
        found[left] = [match.end() if match else MISSING for match in matches]
        return found

    def words(self, at: Array) -> Array:
        """Return the eight bytes at each place as one integer."""
        words: Array = self._words[at]
        return words

    def values(self, tags: Array, attribute: bytes, width: int = NUMBER_BYTES) -> Array:
        """Return the first `width` bytes of each value; empty for a missing tag or attribute."""
        values = np.zeros(len(tags), f"S{width}")
        given = np.flatnonzero(tags != MISSING)
        at = self.locate(tags[given], attribute)
        given, at = given[at != MISSING], at[at != MISSING]
        windows: Array = np.ndarray((len(self.text) - width,), f"S{width}", self.text, strides=(1,))
        cells = windows[at]
        letters = cells.view(np.uint8).reshape(-1, width)
        closed = letters == self._bytes[at - 1][:, None]
        closed[:, -1] = True
        letters *= (
            np.arange(width, dtype=np.uint8) < closed.argmax(axis=1).astype(np.uint8)[:, None]
        )
        values[given] = cells
        return values

    def texts(self, tags: Array, attribute: bytes) -> Text:
        """Return the values as a column, each cut to the length of the padding."""
        at = np.full(len(tags), MISSING)
        at[tags != MISSING] = self.locate(tags[tags != MISSING], attribute)
        windows: Array = np.ndarray(len(self.text) - PADDING + 1, f"V{PADDING}", self.text, 0, (1,))
        quoted = windows[at[at != MISSING] - 1].tolist()
        found = Text.of(
            [each[1 : each.find(each[0], 1)].decode(errors="replace") for each in quoted]
        )
        codes = np.full(len(tags), -1, np.int32)
        codes[at != MISSING] = found.codes
        return Text(codes, found.names)

    def contents(self, tags: Array) -> list[memoryview]:
        """Return the text that follows each tag."""
        text, view = self.text, memoryview(self.text)
        bounds = zip(self.starts[tags].tolist(), self.starts[tags + 1].tolist(), strict=True)
        return [view[text.find(b">", start, stop) + 1 or start : stop] for start, stop in bounds]

    def numbers(self, tags: Array, attribute: bytes = b"value") -> Array:
        """Return each value as a float; NaN if it is missing or no number."""
        values = self.values(tags, attribute)
        numbers = np.full(len(tags), np.nan)
        given = values != b""
        try:
            numbers[given] = listed(b",".join(cells := values[given].tolist()), len(cells))
        except ValueError:
            numbers[:] = [number(value) for value in values.tolist()]
        return numbers

    def elements(self, name: bytes) -> tuple[Array, Array]:
        """Return the opening and closing tags of elements that do not nest."""
        opening, closing = self.named(name), self.named(b"/" + name)
        if len(opening) != len(closing):
            alone = [
                tag
                for tag in opening.tolist()
                if self.between(tag, tag + 1).rstrip().endswith(b"/>")
            ]
            closing = np.sort(np.append(closing, np.array(alone, int)))
        if (
            len(opening) != len(closing)
            or (opening > closing).any()
            or (opening[1:] < closing[:-1]).any()
        ):
            raise DamagedError(f"its <{name.decode()}> tags do not pair up")
        return opening, closing

    def between(self, first: int, last: int) -> bytearray:
        return self.text[self.starts[first] : self.starts[last]]


def first_within(tags: Array, elements: tuple[Array, Array]) -> Array:
    """Return, for each element, the index in `tags` of the first one inside it, or MISSING."""
    opening, closing = elements
    following = np.searchsorted(tags, opening)
    return np.where(
        np.append(tags, np.iinfo(np.int64).max)[following] <= closing, following, MISSING
    )


def _word(text: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(text, "little"))


def number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
