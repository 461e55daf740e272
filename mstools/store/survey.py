"""One digest of all that lies below some paths, to tell at once that nothing has changed.

A run from cron usually ends here, so this imports nothing heavy.
"""

import hashlib
import marshal
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

_BY_DESCRIPTOR = os.scandir in os.supports_fd


def survey(folders: Iterable[str], files: Iterable[str], ignored: Iterable[str]) -> str:
    """Take in `files`, everything below `folders`, and what lies beside those that are files."""
    found, deep, shallow = _Survey(ignored), [], set()
    for path in folders:
        if os.path.isdir(path):
            deep.append(path)
        else:
            shallow.add(os.path.dirname(path) or ".")
    for path in files:
        with suppress(OSError):
            status = os.stat(path)
            found.add((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    while deep:
        deep += found.scan(deep.pop())
    for path in sorted(shallow):
        found.scan(path)
    return found.digest.hexdigest()


class _Survey:
    def __init__(self, ignored: Iterable[str]) -> None:
        self.digest = hashlib.sha256()
        self._visited: set[tuple[int, int]] = set()
        self._ignored = [os.path.split(os.path.realpath(path)) for path in ignored]
        self._names = {name for _, name in self._ignored}

    def add(self, facts: object) -> None:
        # Later versions of the format record which objects are shared, and that varies.
        self.digest.update(marshal.dumps(facts, 2))  # type: ignore[arg-type]

    def scan(self, folder: str) -> list[str]:
        """Take in a folder's files, and return its folders."""
        facts: list[object] = [folder]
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
                        facts.append(name)
        except OSError as error:
            facts.append(error.errno)
        self.add(facts)
        return below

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
