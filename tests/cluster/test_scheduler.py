"""--scheduler, with a real scheduler and real workers."""

import signal
import socket
import subprocess

import cloudpickle
import h5py
import numpy as np
import psutil
import pytest
from distributed import Client

from mstools.core.errors import MsError
from mstools.store import matrix_file
from tests.cluster import crashing
from tests.cluster.daemons import Daemons, wait_for
from tests.shell import Shell

SLOW = "--model forest --param n_estimators=100000"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Enough files for several tasks, and a split matrix."""
    sh = Shell(tmp_path_factory.mktemp("made"))
    sh("ms-simulate --groups 12 --replicates 1 --scans 120 -o study")
    sh("ms-simulate --groups 12 --replicates 1 --scans 2 -o small")
    sh("ms-bin --samples small/samples.csv --width 1 | ms-select --top 20 | ms-split -o s.h5")
    return sh.folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Daemons(folder, PYTHONPATH=crashing.libraries(tmp_path_factory.mktemp("lib"))) as daemons:
        daemons.workers = [daemons.worker(), daemons.worker()]
        with Client(daemons.address, set_as_default=False) as daemons.client:
            daemons.client.wait_for_workers(2)
            yield daemons


@pytest.fixture(autouse=True)
def linked(sh, made):
    for name in ("study", "small", "s.h5"):
        (sh.folder / name).symlink_to(made / name)


def tasks_done(cluster):
    counts = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    return np.array([counts[worker] for worker in sorted(counts)])


def contents(path):
    """Return all that a file holds but its command lines."""
    found = {}
    with h5py.File(path) as file:
        file.visit(found.setdefault)
        ours = ("uns/mstools/history", "uns/mstools/digest")
        names = [n for n in found if isinstance(file[n], h5py.Dataset) and n not in ours]
        arrays = {name: np.array(file[name][()]) for name in names}
    return {n: own.tolist() if own.dtype == object else own.tobytes() for n, own in arrays.items()}


def start(sh, line):
    return psutil.Popen(
        line.split(),
        cwd=sh.folder,
        env=sh.env,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def assert_left_clean(cluster, workers):
    wait_for(lambda: not any(worker.children() for worker in workers))
    wait_for(lambda: not list(cluster.folder.glob(".mstools-*")))


@pytest.mark.parametrize(
    ("line", "least_tasks"),
    [
        ("ms-bin --samples study/samples.csv --per window --window 20", 4),
        ("cat s.h5 | ms-train -v --param max_iter=1", 6),
        (
            "ms-tune s.h5 --model knn --search K=1:5 --search top=5,20 --method msea "
            "--generations 3 --population 4 --inner-folds 2",
            6 + 6 * 2,
        ),
    ],
)
def test_both_workers_work_and_the_results_are_the_local_ones(sh, cluster, line, least_tasks):
    before = tasks_done(cluster)
    far, near = sh(f"{line} --scheduler {cluster.address} -o far.h5"), sh(f"{line} -j 1 -o near.h5")
    assert contents(sh.folder / "far.h5") == contents(sh.folder / "near.h5")
    assert far.stderr == near.stderr
    assert ("before converging" in far.stderr) == ("max_iter" in line)
    done = tasks_done(cluster) - before
    assert done.min() > 0
    assert done.sum() >= least_tasks


def test_answers_and_failures_are_the_local_ones(sh, cluster):
    sh("ms-train s.h5 --model knn -o model.h5")
    sh.env["PYTHONPATH"] = cluster.env["PYTHONPATH"]
    crashing.raw_file(sh.folder / "crash.raw")
    (sh.folder / "cut.mzML").write_bytes(next(sh.folder.glob("small/*.mzML")).read_bytes()[:4000])
    line = "ms-predict model.h5 cut.mzML crash.raw gone.txt small"
    far, near = sh.run(f"{line} --scheduler {cluster.address}"), sh.run(line)
    assert (far.returncode, far.stdout, far.stderr) == (3, near.stdout, near.stderr)
    assert far.stdout.count("failed") == 3
    assert len(cluster.client.nthreads()) == 2


def test_inputs_that_the_workers_cannot_see(sh, cluster):
    # Only the command itself has this descriptor.
    line = f"ms-bin /dev/fd/9/ --keep-going --scheduler {cluster.address} -o m.h5 9< small"
    assert ".mzML: a worker of the cluster cannot see it" in sh.fails(line)


@pytest.mark.parametrize(
    ("module", "problem"),
    [("None", "has no mstools"), ("SimpleNamespace(__version__='0.0')", "has mstools 0.0")],
)
def test_workers_with_another_installation(sh, cluster, module, problem):
    swap = "import sys, mstools; from types import *; sys.real = mstools; sys.modules['mstools'] = "
    cluster.client.run(exec, swap + module)
    try:
        assert problem in sh.fails(f"ms-bin small --scheduler {cluster.address} -o m.h5")
    finally:
        cluster.client.run(exec, "import sys; sys.modules['mstools'] = sys.real")


def test_an_interruption_leaves_nothing_on_the_cluster(sh, cluster):
    process = start(sh, f"ms-train s.h5 {SLOW} --scheduler {cluster.address} -o m.h5")
    wait_for(lambda: all(cluster.client.processing().values()))
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.wait()) == ("ms-train: interrupted\n", 130)
    assert_left_clean(cluster, cluster.workers)
    assert not cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_one_of_two_workers_is_killed_midway(sh, cluster):
    assert_left_clean(cluster, cluster.workers)
    process = start(sh, f"ms-bin study --scheduler {cluster.address} -o far.h5")
    # A worker has a child from the moment that it takes a task.
    wait_for(cluster.workers[0].children)
    cluster.workers[0].kill()
    cluster.workers[0] = cluster.worker()
    assert (process.communicate()[1], process.wait()) == ("", 0)
    sh("ms-bin study -o near.h5")
    assert contents(sh.folder / "far.h5") == contents(sh.folder / "near.h5")
    cluster.client.wait_for_workers(2)


def test_a_late_worker_a_killed_worker_and_a_dying_scheduler(sh, tmp_path_factory):
    with Daemons(tmp_path_factory.mktemp("mortal")) as cluster:
        line = "ms-train s.h5 --model knn"
        process = start(sh, f"{line} --scheduler {cluster.address} -o far.h5")
        assert "the cluster has no workers; waiting" in process.stderr.readline()
        wait_for((doomed := cluster.worker()).children)
        doomed.kill()
        worker = cluster.worker(threads=2)
        assert (process.communicate()[1], process.wait()) == ("", 0)
        sh(f"{line} -o near.h5")
        assert contents(sh.folder / "far.h5") == contents(sh.folder / "near.h5")

        earlier = set(worker.children())
        process = start(sh, f"ms-train s.h5 {SLOW} --scheduler {cluster.address} -o m.h5")
        wait_for(lambda: set(worker.children()) - earlier)
        cluster.scheduler.kill()
        message = process.communicate()[1]
        assert (process.wait(), message.count("\n")) == (1, 1)
        assert f"{cluster.address}: the scheduler is gone" in message


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_scheduler(sh, silent):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if silent:
            reserved.listen()
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        message = sh.fails(f"ms-bin small --scheduler {address} -o m.h5")
    assert f"{address}: no Dask scheduler answers there" in message


def test_a_missing_extra_is_named(sh):
    (sh.folder / "distributed.py").write_text("raise ImportError")
    sh.env["PYTHONPATH"] = str(sh.folder)
    assert "extra 'cluster'" in sh.fails("ms-bin small --scheduler tcp://127.0.0.1:1 -o m.h5")


def test_a_bulky_matrix_travels_as_its_path(sh, monkeypatch):
    sh("cp -L s.h5 own.h5")
    with matrix_file.open_matrix(sh.folder / "own.h5") as matrix:
        values, whole = matrix.rows.array(), cloudpickle.dumps(matrix.rows)
        monkeypatch.setattr(matrix_file, "BULKY_BYTES", 0)
        named = cloudpickle.dumps(matrix.rows)
    assert len(named) < values.nbytes < len(whole)
    np.testing.assert_array_equal(cloudpickle.loads(named).array(), values)
    (sh.folder / "own.h5").unlink()
    np.testing.assert_array_equal(cloudpickle.loads(whole).array(), values)
    with pytest.raises(MsError, match="cannot see it"):
        cloudpickle.loads(named).array()
