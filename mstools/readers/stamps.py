"""Tells whether an input has changed, or may still be changing."""

import hashlib
import os
import stat
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mstools.core.errors import DeferredError
from mstools.core.table import cell_text
from mstools.readers.inputs import Input, companions

STILL_WRITTEN = "it is still being written", "run again later"
# A second change within one tick of the file system's clock would leave no trace.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class Stamp(NamedTuple):
    text: str  # changes whenever the input does; empty if it is not there
    size: int
    modified: float | None
    fresh: bool  # so recent that the next change might not show


def stamp_of(path: str, axis_file: str | None) -> Stamp:
    now, parts = time.time_ns(), _parts(path, axis_file)
    if not parts:
        return Stamp("", 0, None, True)
    facts = [(name, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for name, own in parts]
    size, changed = sum(own[1] for own in facts), max(own[3] for own in facts)
    # An instrument whose clock is ahead must not be waited for.
    modified = max(min(own[2:]) if os.name == "posix" else own[2] for own in facts) / 1e9
    if ".imzml" in path.lower() and not any(name.lower().endswith(".ibd") for name, _ in parts):
        modified = changed / 1e9  # a copy keeps its old time while its .ibd is still to come
    summary = zlib.crc32(repr([(os.path.basename(own[0]), *own[1:]) for own in facts]).encode())
    fresh = abs(now - changed) < (_TICK_NS if changed % 10**9 else _COARSE_TICK_NS)
    return Stamp(f"{size}:{changed}:{summary}", size, modified, fresh)


def unsettled(stamp: Stamp, seconds: float) -> bool:
    return seconds > 0 and stamp.modified is not None and time.time() - stamp.modified < seconds


def unless_unsettled(item: Input, stamp: Stamp, seconds: float) -> Input:
    if unsettled(stamp, seconds):
        return replace(item, error=DeferredError(*STILL_WRITTEN, item.name))
    return item


def digest_of(path: str, axis_file: str | None) -> str:
    """Return a file's SHA-256 or, of several, that of their own. Empty if none can be read."""
    digests = []
    for name, status in _parts(path, axis_file):
        if stat.S_ISREG(status.st_mode) and not (name != path and _hidden(name)):
            try:
                with open(name, "rb", buffering=0) as file:
                    digests.append(hashlib.file_digest(file, "sha256").hexdigest())
            except OSError:
                # Such as a vendor's lock file, which must not hide changes in the others.
                if name == path:
                    return ""
    if len(digests) < 2:
        return "".join(digests)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def contexts_of(inputs: Sequence[Input]) -> list[str]:
    """Return a digest of what the sheet and the path say of each input; empty if nothing."""
    table = next((item.entry.table for item in inputs if item.entry), {})
    columns = {name: [*map(cell_text, column.tolist())] for name, column in sorted(table.items())}

    def context(item: Input) -> str:
        rows = item.entry.rows if item.entry else ()
        said = [[(name, own[row]) for name, own in columns.items() if own[row]] for row in rows]
        return hashlib.sha256(repr([said, item.cells]).encode()).hexdigest()[:16]

    return [context(item) if item.entry or item.cells else "" for item in inputs]


def _hidden(path: str) -> bool:
    return os.path.basename(path).startswith(".")


def _parts(path: str, axis_file: str | None) -> list[tuple[str, os.stat_result]]:
    """Return the files that make up an input, in order of name; or its folder, if it has none."""
    try:
        parts = [(path, os.stat(path))]
    except OSError:
        return []
    others, folder = [*companions(path, axis_file)], stat.S_ISDIR(parts[0][1].st_mode)
    if folder:
        others = sorted(os.path.join(at, own) for at, _, names in os.walk(path) for own in names)
    for name in others:
        with suppress(OSError):
            parts.append((name, os.stat(name)))
    return parts[folder:] or parts
