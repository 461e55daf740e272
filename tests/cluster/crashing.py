"""Stand-ins for vendors' libraries that take their process down, and files that reach them."""

from tests.readers.thermo_files import RawScan, write_raw

OPENTFRAW = """
import ctypes, mmap, os, resource

def RawFile(path):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if "shrinks" in path:
        with open(path, "r+b") as file:
            mapped = mmap.mmap(file.fileno(), 0)
            file.truncate(0)
            mapped[-1]
    ctypes.string_at(0)
"""
ZSTANDARD = """
import os, resource, sys

if "dask" in sys.modules:
    raise ImportError
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.abort()
"""


def libraries(folder):
    """Return a folder for PYTHONPATH."""
    (folder / "opentfraw.py").write_text(OPENTFRAW)
    (folder / "zstandard.py").write_text(ZSTANDARD)
    return str(folder)


def raw_file(path):
    write_raw(path, [RawScan([(150.5, 7, 0)])])


def large_run(path):
    """Large enough to be cut into parts, for which its library is needed."""
    path.mkdir()
    (path / "analysis.tdf").write_bytes(b"")
    (path / "analysis.tdf_bin").write_bytes(bytes(3 << 20))
