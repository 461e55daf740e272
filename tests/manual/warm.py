"""Runs commands as forks of one interpreter that has done the slow imports.

The manual holds hundreds of small commands, whose time would otherwise be nearly all start-up.
Each is still a process of its own, with its caller's pipes, folder and environment.
"""

import gc
import json
import marshal
import os
import pkgutil
import re
import shlex
import socket
import socketserver
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import mstools
from mstools.cli import umbrella

COMMANDS = {f"ms-{name}": umbrella.command_named(name) for name in umbrella.COMMANDS}
COMMANDS["mstools"] = umbrella.command
LIBRARIES = """imblearn.over_sampling imblearn.under_sampling matplotlib.backends.backend_pdf
    matplotlib.backends.backend_svg SALib.analyze.sobol SALib.sample.sobol
    sklearn.ensemble sklearn.manifold torch._dynamo xgboost"""
CLIENT = """#!/bin/sh
"exec" {python} "-IS" "$0" "$@"
import marshal, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(marshal.dumps((sys.argv, os.getcwd(), dict(os.environ))))
    os._exit(ord(server.recv(1) or chr(1)))
"""


@contextmanager
def serving(folder):
    """Fill a folder with executables that are named like the commands, and work meanwhile."""
    address = str(folder / "socket")
    for name in COMMANDS:
        (folder / name).write_text(
            CLIENT.format(python=json.dumps(sys.executable), address=address)
        )
        (folder / name).chmod(0o755)
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "MKL", "OMP")}
    line = [sys.executable, "-P", __file__, address]
    with subprocess.Popen(line, env=os.environ | threads, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            yield
        finally:
            server.kill()


class Call(socketserver.StreamRequestHandler):
    def handle(self):
        _, streams, *_ = socket.recv_fds(self.request, 1, 3)
        command, leave = os.getpid(), os._exit

        def report(code):
            if os.getpid() == command:
                with suppress(OSError):  # after a traceback the caller has been told by a hang-up
                    self.wfile.write(bytes([code]))
            leave(code)

        # Every command leaves by this, and waiting for it would take another fork.
        os._exit = report
        become_command(streams, *marshal.load(self.rfile))


def become_command(streams, argv, folder, environment):
    """The variable ADDED gives, by patterns of command lines, options to append to them."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww", [-1, -1, 1])
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    name, arguments = Path(argv[0]).name, argv[1:]
    typed = " ".join([name, *arguments])
    for pattern, options in json.loads(environment["ADDED"]).items():
        arguments += shlex.split(options) if re.match(pattern, typed) else []
    COMMANDS[name].main(arguments)


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    request_queue_size = 64
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:
            sys.exit()


if __name__ == "__main__":
    gc.disable()
    for module in pkgutil.walk_packages(mstools.__path__, "mstools."):
        import_module(module.name)
    for name in LIBRARIES.split():
        import_module(name)
    gc.freeze()
    gc.enable()
    with Server(sys.argv[1], Call) as server:
        print("ready", flush=True)
        server.serve_forever()
