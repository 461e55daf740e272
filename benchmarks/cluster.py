"""What --scheduler costs, with a scheduler and two workers on this machine.

Also what reading in a child process adds to a prediction for one small file.
"""

import os
import sys
import tempfile
import time
from operator import getitem
from pathlib import Path

import numpy as np
from measure import median_seconds, run

sys.path.insert(0, str(Path(__file__).parents[1]))
from mstools.core.parallel import Workers
from mstools.core.parallel.cluster import Cluster
from mstools.core.parallel.processes import apart, end_stand_in
from tests.cluster.daemons import Daemons


def processor_seconds(daemons):
    """Return this process's, the scheduler's, and that of the workers with their children."""
    family = [own for each in daemons.processes[1:] for own in (each, *each.children())]
    workers = sum(sum(process.cpu_times()[:4]) for process in family)
    return np.array([time.process_time(), sum(daemons.scheduler.cpu_times()[:2]), workers])


def per_task(title, workers, daemons, result, count):
    """Time tasks that only return `result`. The first round starts the workers' processes."""
    shared = [result]
    list(workers.map(getitem, shared, [0] * 20, ""))
    before, start = processor_seconds(daemons), time.perf_counter()
    for _ in workers.map(getitem, shared, [0] * count, ""):
        pass
    elapsed = time.perf_counter() - start
    spent = 1000 * (processor_seconds(daemons) - before) / count
    print(
        f"{title}: {1000 * elapsed / count:.2f} ms a task; processor ms in the command "
        f"{spent[0]:.2f}, the scheduler {spent[1]:.2f}, the workers {spent[2]:.2f}"
    )


def whole_commands(address):
    run(["ms-simulate", "--groups", "12", "--replicates", "1", "-o", "study"])
    run(["bash", "-c", "ms-bin --samples study/samples.csv | ms-split -o split.h5"])
    for line in ("ms-bin study", "ms-train split.h5"):
        near = [*line.split(), "-o", "out.h5"]
        commands = {"here": near, "cluster": [*near, "--scheduler", address]}
        print(line, {name: round(s, 2) for name, s in median_seconds(commands, 3).items()})


def main():
    import h5py  # noqa: F401 (as large a process as a command)

    start = time.perf_counter()
    apart(int)
    end_stand_in()
    print(f"starting and ending a child: {1000 * (time.perf_counter() - start):.1f} ms")
    with tempfile.TemporaryDirectory() as folder, Daemons(folder) as daemons:
        os.chdir(folder)
        daemons.worker(), daemons.worker()
        workers = Workers(cluster=Cluster(daemons.address))
        per_task("cluster, empty", workers, daemons, b"", 1000)
        per_task("cluster, 10 MB result", workers, daemons, os.urandom(10**7), 40)
        whole_commands(daemons.address)


if __name__ == "__main__":
    main()
