"""Pipes, terminals, signals and full disks."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
import time

import psutil
import pytest

from mstools import __version__
from mstools.cli.umbrella import COMMANDS

FILTERS = ["ms-norm --tic", "ms-select --top 5", "ms-split", "ms-train"]
EDITORS = ["ms-label --set site=A", "ms-cat", "ms-export"]
READERS = [*FILTERS, *EDITORS, "ms-eval", "ms-info"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_version_load_nothing_heavy(sh, name):
    done = sh(f"PYTHONPROFILEIMPORTTIME=1 ms-{name} --help")
    assert done.stdout.startswith(f"Usage: ms-{name} ")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "h5py", "rich", "sklearn", "scipy"}
    assert sh(f"mstools {name} -h").stdout == done.stdout
    assert __version__ in sh(f"ms-{name} --version").stdout


@pytest.mark.parametrize(
    "line",
    [
        "mstools",
        "mstools fly",
        "ms-bin",
        "ms-bin a --width 0",
        "ms-bin a --width nan",
        "ms-bin a --width 1 --ppm 5",
        "ms-bin a --range 9:1",
        "ms-bin a --per window",
        "ms-norm",
        "ms-select",
        "ms-split --test 1",
        "ms-split --folds 3 --leave-one-out",
        "ms-train --model oracle",
        "ms-train --param depth=3",
        "ms-predict",
        "ms-explain",
        "ms-simulate",
        "ms-info -j 0",
        "ms-label",
        "ms-label --on group",
        "ms-label --keep site",
        "ms-cat - -",
        "ms-export -o m.xlsx",
        "ms-export --format imzml",
        "ms-export --annotations --fitted",
    ],
)
def test_wrong_usage_is_one_line_and_exit_2(sh, line):
    assert sh.fails(line, code=2).startswith(line.split()[0] + ": ")


def test_an_option_of_another_command_names_it(sh):
    assert "--folds belongs to ms-split" in sh.fails("ms-train --folds 5", code=2)
    assert "--model" in sh.fails("ms-train --modle lda", code=2)


def test_an_output_named_for_another_format_gives_a_warning(sh, made):
    assert "ms-export" in sh(f"ms-split {made}/m.h5 -o m.csv").stderr
    assert "--report" in sh(f"ms-eval {made}/model.h5 -o scores.html").stderr


@pytest.mark.parametrize("command", READERS)
def test_an_empty_pipe_blames_the_command_before(sh, command):
    assert "before this one failed" in sh.fails(f": | {command} -o out")
    assert not (sh.folder / "out").exists()


@pytest.mark.parametrize("command", READERS)
def test_missing_cut_and_foreign_inputs_are_named(sh, made, command):
    source = made / ("model.h5" if command == "ms-eval" else "m.h5")
    assert "gone.h5: no such file" in sh.fails(f"{command} gone.h5 -o out")
    assert "cut short" in sh.fails(f"head -c 5000 {source} | {command} -o out")
    (sh.folder / "photo.h5").write_bytes(bytes(range(256)))
    assert "photo.h5: " in sh.fails(f"{command} photo.h5 -o out")
    assert not (sh.folder / "out").exists()


def test_files_pipes_and_the_umbrella_give_the_same(sh, made):
    piped = sh.matrix(f"cat {made}/m.h5 | ms-norm --tic")
    sh(f"mstools norm --tic {made}/m.h5 -o n.h5")
    assert (sh.matrix("cat n.h5").x == piped.x).all()
    assert (sh.matrix(f"ms-norm --tic <(cat {made}/m.h5)").x == piped.x).all()


def test_success_is_silent(sh, made):
    done = sh(f"ms-bin --samples {made}/study/samples.csv | ms-norm --tic | ms-split -o s.h5")
    assert done.stdout == done.stderr == ""


def test_an_output_is_replaced_only_on_success(sh, made):
    (sh.folder / "out.h5").write_text("old")
    sh.fails(f"ms-split --folds 99 {made}/m.h5 -o out.h5")
    assert (sh.folder / "out.h5").read_text() == "old"
    sh(f"umask 027; ms-split {made}/m.h5 -o out.h5")
    assert (sh.folder / "out.h5").read_bytes().startswith(b"\x89HDF")
    assert (sh.folder / "out.h5").stat().st_mode & 0o777 == 0o640


def test_an_input_is_never_the_output(sh, made):
    sh(f"cp {made}/m.h5 . && cp -r {made}/study . && ln -s m.h5 link.h5")
    for line in (
        "ms-norm --tic m.h5 -o m.h5",
        "ms-norm --tic m.h5 -o link.h5",
        "ms-norm --tic -o m.h5 < m.h5",
        "ms-cat link.h5 -o m.h5",
        "ms-bin --samples study/samples.csv -o study/samples.csv",
        "ms-bin study -o study/sim0-001-1.mzML",
    ):
        assert "is also an input" in sh.fails(line)
    assert (sh.folder / "m.h5").read_bytes() == (made / "m.h5").read_bytes()


def test_a_named_pipe_as_output_is_written_to_and_not_replaced(sh, made):
    sh(f"mkfifo out; ms-norm --tic {made}/m.h5 -o out & cat out > copy.h5; wait $!")
    assert (sh.folder / "out").is_fifo()
    assert sh.matrix("cat copy.h5").x.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("command", ["ms-norm --tic", "ms-export"])
def test_a_closed_pipe_ends_quietly(sh, made, command):
    done = sh.run(f"{command} {made}/m.h5 | head -c 1 > /dev/null")
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("kilobytes", [1, 8, 60, 250])
@pytest.mark.parametrize(
    "line", ["ms-bin {}/study", "ms-norm --tic {}/m.h5", "cat {}/m.h5 | ms-split"]
)
def test_a_disk_that_fills_leaves_nothing(sh, made, line, kilobytes):
    done = sh.run(f"ulimit -f {kilobytes}; {line.format(made)} -o out.h5")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "free some space" in done.stderr
    assert not (sh.folder / "out.h5").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    "line", ["ms-norm --tic {}/m.h5", "ms-eval {}/model.h5", "ms-export {}/m.h5"]
)
def test_a_full_standard_output_is_reported(sh, made, line):
    assert "no space left" in sh.fails(line.format(made) + " > /dev/full")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(sh, *command, **streams):
    return psutil.Popen(
        command,
        cwd=sh.folder,
        env=sh.env,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell starts background jobs, such as this suite, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_the_workers_and_leaves_nothing(sh, made, number, code):
    slow = ["--model", "forest", "--param", "n_estimators=100000", "-j", "2", "-o", "out.h5"]
    sh(f"ms-split {made}/m.h5 -o s.h5")
    with open(sh.folder / "s.h5", "rb") as matrix:
        process = start(sh, "ms-train", *slow, stdin=matrix)
    wait_for(lambda: len(process.children()) >= 2)
    workers = process.children()
    assert sh.stray_files()
    os.killpg(process.pid, number)
    assert process.communicate()[1] == b"ms-train: interrupted\n"
    assert process.wait() == code
    assert not psutil.wait_procs(workers, timeout=10)[1]
    assert not (sh.folder / "out.h5").exists()


def test_a_killed_worker_is_one_line(sh, made):
    sh(f"ms-split {made}/m.h5 -o s.h5")
    slow = ["--model", "forest", "--param", "n_estimators=100000", "-j", "2", "-o", "out.h5"]
    process = start(sh, "ms-train", "s.h5", *slow)
    wait_for(lambda: len(process.children()) >= 2)
    process.children()[-1].kill()
    message = process.communicate()[1].decode()
    assert (process.wait(), message.count("\n")) == (1, 1)
    assert "a worker process was killed" in message


def on_terminal(sh, line):
    ours, theirs = pty.openpty()
    env = sh.env | {"COLUMNS": "120", "NO_COLOR": "1"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(["bash", "-c", line], cwd=sh.folder, env=env, **streams)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    return process.wait(), shown.decode()


def test_a_terminal_gets_no_binary_and_is_not_waited_for(sh, made):
    code, shown = on_terminal(sh, f"ms-norm --tic {made}/m.h5")
    assert code == 2
    assert "the output is binary" in shown
    code, shown = on_terminal(sh, "ms-norm --tic -o out.h5")
    assert code == 2
    assert "name a file" in shown


def test_a_terminal_shows_labels_as_text(sh):
    rows = "".join(
        f"g{n}\t{label}\t{label}\n" for n, label in enumerate(["[red]a", "b\x1b[2J"] * 3)
    )
    (sh.folder / "p.tsv").write_text("group\tlabel\tprediction\n" + rows)
    code, shown = on_terminal(sh, "ms-eval p.tsv")
    assert code == 0
    assert "balanced_accuracy" in shown
    assert "[red]a" in shown
    assert "\x1b[2J" not in shown


def test_a_narrow_terminal_folds_no_number_or_heading(sh, made):
    _, shown = on_terminal(sh, f"COLUMNS=50 ms-predict {made}/model.h5 {made}/m.h5")
    assert all(word in shown for word in ("prediction", "distance"))


def test_text_is_utf8_in_any_locale(sh):
    (sh.folder / "t.csv").write_text("label,100,101\nContrôle,1,2\n病,3,4\n", "utf-8")
    line = "export LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0; ms-bin t.csv | ms-info"
    assert "Contrôle=1, 病=1" in sh(line).stdout
