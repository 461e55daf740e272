"""One digest of all that lies below some paths, to tell at once that little or nothing is new.

A run from cron usually ends here, so this imports nothing heavy.
"""

import hashlib
import marshal
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from mstools import __version__

_BY_DESCRIPTOR = os.scandir in os.supports_fd
_FACTS = 4  # of a file: its name, size, time of writing and time of change


class Survey(NamedTuple):
    text: str  # the latest time of change, and the digest
    added: list[str] | None  # since the earlier survey; None if more than that has happened


def survey(folders: Sequence[str], files: Iterable[str], ignored: list[str], last: str) -> Survey:
    """Take in `files`, everything below `folders`, and what lies beside those that are files.

    If the files that are no later than the `last` survey still give its digest, the others are
    all that is new.
    """
    since, _, digest = last.rpartition(":")
    found = _Surveyor(folders, ignored, int(since) if since else None)
    deep = [*filter(os.path.isdir, folders)]
    shallow = {os.path.dirname(path) or "." for path in set(folders) - set(deep)}
    found.add([__version__, *deep])
    for path in files:
        with suppress(OSError):
            status = os.stat(path)
            found.add([path, status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    while deep:
        deep += found.scan(deep.pop())
    for path in sorted(shallow):
        found.scan(path)
    added = found.added if found.earlier.hexdigest() == digest else None
    return Survey(f"{found.latest}:{found.whole.hexdigest()}", added)


def _packed(facts: list[Any]) -> bytes:
    # Later versions of the format record which objects are shared, and that varies.
    return marshal.dumps(facts, 2)


class _Surveyor:
    def __init__(self, roots: Sequence[str], ignored: list[str], since: int | None) -> None:
        self.whole, self.earlier, self.latest = hashlib.sha256(), hashlib.sha256(), 0
        self.added: list[str] = []
        self._roots, self._since = set(roots), since
        self._visited: set[tuple[int, int]] = set()
        self._ignored = [os.path.split(os.path.realpath(path)) for path in ignored]
        self._names = {name for _, name in self._ignored}

    def add(self, facts: list[Any]) -> None:
        self.whole.update(packed := _packed(facts))
        self.earlier.update(packed)

    def scan(self, folder: str) -> list[str]:
        """Take in a folder's files, and return its folders."""
        facts: list[Any] = []
        below = []
        try:
            with _opened(folder) as place, os.scandir(place) as entries:
                for entry in entries:
                    name = entry.name
                    if name[0] == "." or (name in self._names and self._ours(folder, name)):
                        continue
                    try:
                        if not entry.is_dir():
                            status = entry.stat()
                            facts += name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                        elif not entry.is_symlink() or self._first_visit(entry.stat()):
                            below.append(os.path.join(folder, name))
                    except OSError:
                        facts += name, 0, 0, 0
        except OSError as error:
            self.add([folder, error.errno])
        if facts:
            self._add_files(folder, facts)
        elif not below and folder not in self._roots:
            self.add([folder])  # it may be a vendor's, whose files are yet to come
        return below

    def _add_files(self, folder: str, facts: list[Any]) -> None:
        times = facts[_FACTS - 1 :: _FACTS]
        self.latest = max(self.latest, latest := max(times))
        if self._since is None or latest <= self._since:
            self.add([folder, facts])
            return
        self.whole.update(_packed([folder, facts]))
        earlier = []
        for at, time in zip(range(0, len(facts), _FACTS), times, strict=True):
            if time > self._since:
                self.added.append(os.path.join(folder, facts[at]))
            else:
                earlier += facts[at : at + _FACTS]
        self.earlier.update(_packed([folder, earlier]) if earlier else b"")

    def _ours(self, folder: str, name: str) -> bool:
        return (os.path.realpath(folder), name) in self._ignored

    def _first_visit(self, status: os.stat_result) -> bool:
        """Links may lead in a circle."""
        known = (place := (status.st_dev, status.st_ino)) in self._visited
        self._visited.add(place)
        return not known


@contextmanager
def _opened(folder: str) -> Iterator[str | int]:
    """With a descriptor, the system need not follow the whole path again for each file."""
    if not _BY_DESCRIPTOR:
        yield folder
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
