"""Every block of code and every command line in the README, the docs and the man pages works.

A page's blocks run in order in one folder, and then the complete lines in its prose. A tutorial
starts in an empty folder, and any other page among the files that it names.
"""

import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import click
import pytest

from tests.cluster.daemons import LOCAL, wait_for
from tests.manual import files
from tests.manual.conftest import shrink_networks
from tests.manual.lines import check_benchmark, check_fragment, is_complete
from tests.manual.pages import FENCED, PAGES, ROOT, blocks_in, read, spans_in

# The lines that start so are not run, and why.
NOT_RUN = {
    "make test": "it runs this test",
    "make lint": "CI runs it beside the tests",
    "make bench": "it takes hours; its scripts are checked",
    "python benchmarks/": "they take minutes, and peers or real data; their arguments are checked",
    "snakemake -s": "test_examples.py runs it",
    "pip install torch": "it downloads",
    "systemctl enable": "it changes the machine; the service's command is run",
}
if not shutil.which("man"):
    NOT_RUN["man "] = "it is not installed"
# Places on the reader's machine, and what stands for them.
PLACES = {
    "/opt/ms/bin/": "",
    "/srv/id": ".",
    "/var/lib/ms-id": ".",
    "/data/out": "incoming",
    "/instrument/out": "instrument",
}
# By a sample table's first cells: the name to save it under, and a line that must then take it.
TABLES = {
    "file,label,group": (
        "example.csv",
        "mkdir raw; for name in a1 a2 b1; do cp study/*-001-1.mzML raw/$name.mzML; done\n"
        "ms-bin --samples example.csv",
    ),
    "label,group,site": ("example.csv", "ms-bin example.csv"),
    "position,name": ("example.csv", "ms-explain model.h5 --annotate example.csv"),
    "x,y,image_x": ("marks.csv", "ms-export answers.tsv --landmarks marks.csv -o marked.geojson"),
}
# Those of other programs, which the pages mention.
FOREIGN_OPTIONS = ("--host", "--interface", "--nthreads", "--memory-limit", "--config")


def shell(sh, text):
    for place, stand_in in PLACES.items():
        text = text.replace(place, stand_in)
    for line in re.findall(r"^python benchmarks/.*", text, re.M):
        check_benchmark(line)
    done = sh.run("set -e\n" + re.sub(rf"^({'|'.join(NOT_RUN)}).*", "", text, flags=re.M))
    assert done.returncode == 0, f"{text}\n{done.stderr}"


def python(sh, text):
    """A block that starts with a file's name is that file. The others share their variables."""
    if named := re.match(r"# (\S+\.py)\n", text):
        (sh.folder / named[1]).write_text(text)
        return
    with open(sh.folder / "page.py", "a") as script:
        script.write(text)


def diff(sh, text):
    """Each hunk's old lines must stand exactly once in its file."""
    for name, hunk in re.findall(r"^\+\+\+ (\S+)\n((?:(?!\+\+\+ ).*\n)+)", text, re.M):
        old, new = (
            "".join(line[1:] + "\n" for line in hunk.splitlines() if line[:1] != other)
            for other in "+-"
        )
        source = (sh.folder / name).read_text()
        assert source.count(old) == 1, f"{name} no longer has\n{old}"
        (sh.folder / name).write_text(source.replace(old, new))


def cron(sh, text):
    jobs = re.findall(r"^(?:@\w+|(?:[\d*/,-]+ +){4}\S+) +(.*)", text, re.M)
    assert len(jobs) == len(re.findall(r"^(?!#|\w+=).+", text, re.M))
    for job in jobs:
        assert not re.search(r"(?<!\\)%", job), "cron ends a command at %"
        shell(sh, job.replace(r"\%", "%"))


def systemd(sh, text):
    for line in re.findall(r"^ExecStart=(.*)", text.replace("\\\n", ""), re.M):
        shell(sh, line)


def table(sh, text):
    ((name, line),) = (use for start, use in TABLES.items() if text.startswith(start))
    (sh.folder / name).write_text(text)
    shell(sh, line)


def output(sh, text):
    assert not re.search(r"^(\$ |ms-\w+ )", text, re.M), "commands belong in a block of sh"


RUNNERS = {
    "sh": shell,
    "python": python,
    "diff": diff,
    "make": lambda sh, text: (sh.folder / "Makefile").write_text(text),
    "cron": cron,
    "systemd": systemd,
    "csv": table,
    "text": output,
}


def first_mentions():
    """Give each page the complete lines in its prose that are run nowhere else."""
    typed = (block.text.splitlines() for page in PAGES for block in blocks_in(page))
    known = {line.partition("#")[0].strip() for lines in typed for line in lines}
    for page in PAGES:
        lines = [span for span in spans_in(page) if span not in known and is_complete(span)]
        known.update(lines)
        yield page, lines


LINES = dict(first_mentions())
WITH_CODE = [page for page in PAGES if blocks_in(page) or LINES[page]]


def on_loopback(sh, stack, blocks):
    """Start the page's scheduler and worker, and return the other blocks with their address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (scratch := sh.folder / "scratch").mkdir()  # workers tidy up only some seconds after a task
    sh.env |= {
        "TMPDIR": str(scratch),
        "DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS": repr(
            {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        ),
    }
    daemons, *others = (
        block._replace(text=block.text.replace("node1", "127.0.0.1").replace("8786", str(port)))
        for block in blocks
    )
    for line in daemons.text.splitlines():
        words = line.partition("#")[0].split()
        words += (
            ["--port", str(port)] if words[1] == "scheduler" else ["--no-nanny", "--nthreads=1"]
        )
        process = stack.enter_context(subprocess.Popen([*words, *LOCAL], cwd=sh.folder, env=sh.env))
        stack.callback(process.terminate)
    wait_for(lambda: sh.run(f": > /dev/tcp/127.0.0.1/{port}").returncode == 0)
    return others


@pytest.mark.parametrize("page", WITH_CODE)
def test_page_runs(request, page):
    tutorial, blocks = page.startswith("docs/tutorials/"), blocks_in(page)
    sh = request.getfixturevalue("warm" if tutorial else "study")
    (sh.folder / ".man").mkdir()
    (sh.folder / ".man/man1").symlink_to(ROOT / "man")
    sh.env["MANPATH"] = str(sh.folder / ".man")
    for make in [] if tutorial else [files.checkout, *files.FILES.get(page, ())]:
        make(sh) if callable(make) else shell(sh, make)
    shrink_networks(sh, " ".join([*(block.text for block in blocks), *LINES[page]]))
    with ExitStack() as stack:
        if page == "docs/cluster.md":
            blocks = on_loopback(sh, stack, blocks)
        for block in blocks:
            RUNNERS[block.language](sh, block.text)
    if (sh.folder / "page.py").exists():
        sh("python page.py")
    for line in LINES[page]:
        shell(sh, line)


@pytest.mark.parametrize("page", PAGES)
def test_fragments_fit_the_commands(page):
    assert not re.search(r"\n\n {4,}ms-\w+ ", FENCED.sub("", read(page))), "fence this block"
    for span in spans_in(page):
        if span.startswith("python benchmarks/"):
            check_benchmark(span)
        elif not span.startswith(FOREIGN_OPTIONS):
            check_fragment(span)


def test_the_makefile_names_benchmarks_that_exist():
    lines = re.findall(r"python benchmarks/.*", read("Makefile"))
    assert lines
    for line in lines:
        check_benchmark(re.sub(r"\$\(\w+\)", "VARIABLE", line))


def test_every_exception_is_needed():
    text = "".join(map(read, PAGES)).replace(r"\-", "-")
    assert [key for key in (*NOT_RUN, *PLACES, *TABLES, *FOREIGN_OPTIONS) if key not in text] == []


@pytest.mark.parametrize(
    "span", ["ms-train --modle NAME", "ms-bin --per scan", "--no-such", "--param none=1", "roc --x"]
)
def test_a_wrong_fragment_is_noticed(span):
    with pytest.raises((AssertionError, click.UsageError)):
        check_fragment(span)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ms-bin --no-such-option", "--no-such-option"),
        ("ms-split missing.h5 | cat\ntrue", "missing.h5"),
        ("ADDED=broken ms-bin --version", "Traceback"),
    ],
)
def test_a_wrong_line_is_noticed(warm, line, cause):
    with pytest.raises(AssertionError, match=cause):
        shell(warm, line)
