"""A real Dask scheduler and workers on the loopback interface."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Daemons:
    """They have a working directory and a TMPDIR of their own."""

    def __init__(self, folder, **variables):
        self.folder, self.processes = Path(folder), []
        self.env = os.environ | {"TMPDIR": str(folder)} | variables
        announced = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", announced)
        wait_for(lambda: announced.exists() and announced.read_text().endswith("}"))
        self.address = json.loads(announced.read_text())["address"]

    def _start(self, *arguments):
        command = [Path(sys.executable).with_name("dask"), *arguments, *LOCAL]
        with open(self.folder / "log", "ab") as log:
            process = psutil.Popen(
                command, cwd=self.folder, env=self.env, stdout=log, stderr=subprocess.STDOUT
            )
        self.processes.append(process)
        return process

    def worker(self, threads=1):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", str(threads))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
