"""Measures whole processes."""

import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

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


class Cost(NamedTuple):
    wall: float
    cpu: float
    mb: float  # the peak of anonymous memory, summed over the processes


def measured(line, folder=None, limit=None):
    """Run a shell line and return its Cost, or None if it outlasts `limit` seconds. Linux only."""
    peak, ended = 0, threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(0.02):
            peak = max(peak, anonymous_kb(process.pid))
            if limit and time.perf_counter() - start > limit:
                os.killpg(process.pid, signal.SIGTERM)
                return

    command, start = ["bash", "-o", "pipefail", "-c", line], time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=ENV, stdout=subprocess.DEVNULL, start_new_session=True
    )
    threading.Thread(target=watch).start()
    _, status, used = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if limit and wall > limit:
        return None
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return Cost(wall, used.ru_utime + used.ru_stime, peak / 1024)


def anonymous_kb(pid):
    """Sum RssAnon over a process and its descendants."""
    try:
        own = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    return sum(map(int, own)) + sum(map(anonymous_kb, " ".join(lists).split()))


def peak_anonymous_mb(command):
    return measured(shlex.join(map(str, command))).mb
