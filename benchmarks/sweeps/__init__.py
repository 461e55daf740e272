"""The sweep's cases. Each part is a module with `CASES`, and with `INPUTS` if it needs its own.

`INPUTS` maps a file's name to a function of its path and scale, or to a shell line that makes it.
A line runs among the inputs of one size, and writes only into `out/`.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

PARTS = ("reading", "editing", "steps", "fitting", "networks", "scoring", "drawing")
SCALES = {"small": 0.1, "usual": 1, "tenfold": 10}


class Case(NamedTuple):
    name: str
    ours: str
    peer: str
    theirs: str


def script(name, *arguments):
    """Return the line that runs a peer's script, which lies beside the parts."""
    return shlex.join(
        ["python", str((Path(__file__).parent / name).resolve()), *map(str, arguments)]
    )


def beside_reading(name, ours, *inputs):
    """A case with no peer, set beside a Python process that only reads the same files."""
    return Case(name, ours, "reading", script("reading_only.py", *inputs))
