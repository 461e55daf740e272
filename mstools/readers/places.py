"""Which input a path stands for. Paths stay text: pathlib is too slow for 10,000 files."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from mstools.readers.formats import MARKERS

_FULL_WINDOWS_PATH = re.compile(r"[A-Za-z]:/|//")
_real_folder = lru_cache(maxsize=256)(os.path.realpath)


def real_path(path: str) -> str:
    """Return what os.path.realpath does, resolving each folder only once."""
    folder, name = os.path.split(path)
    if name in ("", ".", "..") or os.path.islink(path):
        return os.path.realpath(path)
    return os.path.join(_real_folder(folder if os.path.isabs(folder) else _here(folder)), name)


def _here(folder: str) -> str:
    return os.path.join(os.getcwd(), folder)


def acquisition(path: str) -> str:
    """Return the vendor's folder for a file that marks one, such as `fid`, or else the path."""
    folder, name = os.path.split(path)
    return (folder or ".") if name.lower() in MARKERS and os.path.isfile(path) else path


def located(folder: str, name: str) -> str:
    """Return where a sheet's path leads. One typed on Windows may have a drive, or another case."""
    if os.path.lexists(path := os.path.join(folder, name)):
        return path
    parts = name.split("/")
    # A full Windows path is looked for beside the sheet, keeping as much of its end as fits.
    for start in range(1, len(parts)) if _FULL_WINDOWS_PATH.match(name) else [0]:
        found = folder
        for part in parts[start:]:
            spellings = [part] if part in (".", "..") else _spellings(found).get(part.lower(), [])
            if len(spellings) != 1:
                break
            found = os.path.join(found, spellings[0])
        else:
            return found
    return path


@lru_cache(maxsize=64)
def _spellings(folder: str) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            spellings[name.lower()].append(name)
    return spellings
