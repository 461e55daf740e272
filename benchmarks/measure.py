"""Measures whole processes."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

# The environment's own commands come first, and Python may cache bytecode as it does for users.
ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ENV.pop("PYTHONDONTWRITEBYTECODE", None)
SLOW_SECONDS = 5


def run(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, env=ENV, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def median_seconds(commands, runs):
    """Time commands in turn, after one run each that fills the caches. Slow ones run once more."""
    warm = {name: run(command) for name, command in commands.items()}
    times = {name: [] for name in commands}
    for turn in range(runs):
        for name, command in commands.items():
            if turn == 0 or warm[name] < SLOW_SECONDS:
                times[name].append(run(command))
    return {name: statistics.median(values) for name, values in times.items()}


def peak_anonymous_mb(command):
    """Sample RssAnon, summed over the process and its children. Linux only."""
    process, peak = psutil.Popen(command, env=ENV, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error, OSError):
            family = [process, *process.children(recursive=True)]
            status = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in family)
            peak = max(peak, sum(map(int, re.findall(r"RssAnon:\s+(\d+)", status))))
        time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024
