"""Times every command beside a peer, whole process, at three sizes. Prints a Markdown table.

Simulated inputs are kept in FOLDER for the next run. Linux only.
"""

import argparse
import re
import shutil
import statistics
from importlib import import_module
from pathlib import Path

from measure import measured
from sweeps import PARTS, SCALES, matrices

# A peer is stopped once it has taken this many times as long as we did, and these seconds.
PATIENCE, LEAST_SECONDS = 3, 3
# Lines are run three times if they are quicker than this.
QUICK_SECONDS = 0.4


def prepare(line, folder, scale, inputs):
    """Make the inputs that a line names, and read them into the system's cache."""
    for name in filter(inputs.get, dict.fromkeys(re.split(r"[\s<'\"/=]+", line))):
        if not (made := folder / f".made-{name}").exists():
            if callable(make := inputs[name]):
                make(folder / name, scale)
            else:
                prepare(make, folder, scale, {key: inputs[key] for key in inputs if key != name})
                measured(make, folder)
            made.touch()
        # By its stem, for the .ibd of an imzML file.
        measured(f"find {name.partition('.')[0]}* -type f -exec cat {{}} +", folder)


def typical(line, folder, clock, limit=None):
    """Return a line's seconds, or None if it was stopped, and its peak memory."""
    runs = []
    while not runs or (len(runs) < 3 and getattr(runs[0], clock) < QUICK_SECONDS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        runs.append(measured(line, folder, limit))
        if runs[-1] is None:
            return None, None
    return statistics.median(getattr(run, clock) for run in runs), max(run.mb for run in runs)


def row(case, inputs, root, options):
    cells, seconds = [case.name, case.peer], {}
    for size, scale in SCALES.items():
        if size not in options.sizes:
            cells.append("")
            continue
        (folder := root / size).mkdir(parents=True, exist_ok=True)
        prepare(f"{case.ours} {case.theirs}", folder, scale, inputs)
        ours, mb = seconds[size] = typical(case.ours, folder, options.clock)
        limit = max(PATIENCE * ours, LEAST_SECONDS) if options.clock == "wall" else None
        theirs, _ = typical(case.theirs, folder, options.clock, limit)
        more, theirs = ("", theirs) if theirs else (">", limit)
        ratio = f"{theirs / ours:.{1 if 10 * theirs > ours else 2}f}"
        cells.append(f"{ours:.2f}, {more}{theirs:.2f}: **{more}{ratio}**")
    both = {"usual", "tenfold"} <= set(seconds)
    growth = f"{seconds['tenfold'][0] / seconds['usual'][0]:.1f}" if both else ""
    return "| " + " | ".join([*cells, growth, f"{mb:.0f}"]) + " |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--only", default="", help="a pattern that a case's name must hold")
    parser.add_argument("--sizes", nargs="+", choices=SCALES, default=list(SCALES))
    parser.add_argument(
        "--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine"
    )
    options = parser.parse_args()
    for part in options.parts or PARTS:
        module = import_module(f"sweeps.{part}")
        inputs = matrices.INPUTS | getattr(module, "INPUTS", {})
        print("| Case | Peer | Small | Usual | Tenfold | Growth | MB |\n" + "|---" * 7 + "|")
        for case in module.CASES:
            if re.search(options.only, case.name):
                print(row(case, inputs, options.folder / part, options), flush=True)
        print()
