import hashlib
import os
import random
import sqlite3
import subprocess
import time
from collections import Counter

import pytest

from mstools.core.compute import Compute
from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import text
from mstools.prediction.answers import Predictor
from mstools.prediction.settling import of_still_files
from mstools.prediction.sources import load_bundle
from mstools.readers.inputs import Input
from mstools.readers.stamps import stamp_of
from mstools.store.survey import survey
from tests.builders import random_scans, write_imzml
from tests.studies import overall
from tests.unattended.instrument import acquire

RUN = "ms-predict model.h5 out --state seen"


def lines(done, *names):
    header, *rows = (line.split("\t") for line in done.stdout.splitlines())
    return [tuple(row[header.index(name)] for name in names) for row in rows]


def silent(lab, line=RUN):
    done = lab(line)
    return done.stdout == done.stderr == ""


def test_each_run_prints_only_what_is_new_or_changed(lab):
    assert silent(lab)
    first = acquire(lab.folder / "out/day1/a.txt", 100)
    acquire(lab.folder / "out/b.txt", 101)
    assert lab(RUN).stdout == lab("ms-predict model.h5 out").stdout
    assert silent(lab)
    acquire(lab.folder / "out/c.txt", 102)
    assert lines(lab(RUN), "file", "prediction") == [("out/c.txt", "a")]
    assert silent(lab, f"touch out/c.txt && {RUN}")
    assert silent(lab, f"cd out && ms-predict ../model.h5 '{lab.folder}/out/' --state ../seen")
    # The size and the time stay as they were.
    status, digest = first.stat(), hashlib.sha256(first.read_bytes()).hexdigest()
    first.write_text(first.read_text().replace("1", "2", 1))
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert lines(lab(RUN), "file") == [("out/day1/a.txt",)]
    listed = lab.table("ms-info seen --answers")
    assert [row["latest"] for row in listed] == ["yes", "no", "yes", "yes"]
    assert listed[1]["input_digest"] == digest != listed[3]["input_digest"]
    model = hashlib.sha256((lab.folder / "model.h5").read_bytes()).hexdigest()
    assert {row["model_digest"] for row in listed} == {model}


def test_added_files_are_found_as_a_whole_search_would_find_them(lab):
    old = acquire(lab.folder / "out/day1/a.txt", 100)
    acquire(lab.folder / "out/day1/b.txt", 101)
    lab(f"sleep 0.05; {RUN}")
    for name in ("day1/a.dat", "day1/c.txt", "day1/notes.txt", "day2/deep/d.txt"):
        acquire(lab.folder / "out" / name, 102)
    done = lab(f"sleep 0.05; {RUN}")
    found = lines(lab("ms-predict model.h5 out"), "file")
    assert lines(done, "file") == [own for own in found if own[0][-5:] not in ("a.txt", "b.txt")]
    acquire(old, 103)
    acquire(lab.folder / "out/e.txt", 104)
    assert lines(lab(RUN), "file") == [("out/day1/a.txt",), ("out/e.txt",)]


@pytest.mark.parametrize(
    ("waiting", "added", "news"),
    [
        ("z.dat", "z.txt", ["out/z.txt"]),
        ("run/method.txt", "run/fid", ["out/run"]),
        ("z.txt", "plate.raw/notes.txt", ["out/z.txt"]),
    ],
)
def test_an_addition_brings_no_input_that_a_whole_search_passes_over(lab, waiting, added, news):
    acquire(lab.folder / "out/plate.raw/a.txt", 100)
    acquire(lab.folder / "out" / waiting, 101, age=0)
    lab(f"sleep 0.05; {RUN} --settle 600")
    acquire(lab.folder / "out" / added, 102, age=0)
    lab(f"sleep 0.05; {RUN} --settle 600")
    listed = [row["file"] for row in lab.table("ms-info seen --answers")]
    assert listed == ["out/plate.raw/a.txt", *news]


@pytest.mark.parametrize(
    ("change", "added"),
    [
        ("true", []),
        ("touch out/.hidden", []),
        ("touch out/b; mkdir -p out/new/x; touch out/new/x/c", ["out/b", "out/new/x/c"]),
        ("touch out/b out/old/a", None),
        ("touch out/b; rm out/old/a", None),
        ("mv out/old out/moved", None),
        ("mkdir out/empty.d", None),
        ("touch out/b model", None),
    ],
)
def test_a_survey_tells_additions_from_other_changes(sh, monkeypatch, change, added):
    monkeypatch.chdir(sh.folder)
    sh("mkdir -p out/old; touch model out/old/a")
    first = survey(["out"], ["model"], [], "")
    sh(f"sleep 0.02; {change}")
    second = survey(["out"], ["model"], [], first.text)
    assert (first.added, second.added) == (None, added)
    assert survey(["out"], ["model"], [], second.text).added == []


def test_a_run_of_only_failures_has_the_columns_of_any_other(lab):
    acquire(lab.folder / "out/a.txt", 100)
    runs = lab(RUN), lab.run(f"touch out/empty.txt; {RUN}")
    assert runs[0].stdout.splitlines()[0] == runs[1].stdout.splitlines()[0]


def test_a_failure_is_reported_once_and_tried_again(lab):
    acquire(lab.folder / "out/good.txt", 100)
    (lab.folder / "out/cut.mzML").write_text("<mzML ")
    done = lab.run(RUN)
    assert (done.returncode, done.stderr.count("out/cut.mzML")) == (3, 1)
    assert lines(done, "status") == [("failed",), ("ok",)]
    assert silent(lab)
    (lab.folder / "out/cut.mzML").write_text("<mzML  ")
    assert lab.run(RUN).returncode == 3
    lab("cp out/good.txt out/cut.mzML.tmp && rm out/cut.mzML")
    assert silent(lab)
    # Here the cause lies outside the folder, which does not change.
    (lab.folder / "out/link.txt").symlink_to(lab.folder / "far.txt")
    assert lab.run(RUN).returncode == 3
    acquire(lab.folder / "far.txt", 101)
    assert lines(lab(RUN), "file", "prediction") == [("out/link.txt", "b")]
    assert Counter(row["status"] for row in lab.table("ms-info seen --answers")) == {
        "ok": 2,
        "failed": 1,
    }


def test_a_file_that_is_being_written_is_deferred_until_it_rests(lab):
    acquire(lab.folder / "out/old.txt", 100)
    acquire(lab.folder / "out/young.txt", 101, age=0)
    expected = [("out/old.txt", "ok"), ("out/young.txt", "deferred")]
    assert lines(lab("ms-predict model.h5 out --settle 600"), "file", "status") == expected
    assert lines(lab(f"{RUN} --settle 600"), "file", "status") == expected
    assert silent(lab, f"{RUN} --settle 600")
    assert lines(lab(f"{RUN} --settle 0.01"), "file", "prediction") == [("out/young.txt", "b")]
    assert [row["status"] for row in lab.table("ms-info seen --answers")] == ["ok", "ok"]


def test_a_deferred_file_is_answered_though_nothing_changes(lab):
    acquire(lab.folder / "out/young.txt", 101, age=0)
    time.sleep(0.1)
    assert lines(lab(f"{RUN} --settle 600"), "status") == [("deferred",)]
    with sqlite3.connect(lab.folder / "seen") as state:
        assert state.execute("SELECT pending FROM surveys").fetchall() == [('["out/young.txt"]',)]
    ahead = "import time; now = time.time; time.time = lambda: now() + 700"
    later = f"python -c '{ahead}; from mstools.cli.predict import command; command()'"
    done = lab(f"{later} model.h5 out --state seen --settle 600")
    assert lines(done, "status") == [("ok",)]


def test_a_file_that_moves_while_it_is_read_gets_no_answer(lab):
    paths = [acquire(lab.folder / f"out/{name}.txt", 100) for name in ("a", "b", "c", "d")]
    stamped = [(Input(path.name, str(path)), stamp_of(str(path), None)) for path in paths]
    paths[0].write_text(paths[0].read_text() + "6002\t1\n")
    paths[1].write_text(paths[1].read_text()[:-200])
    paths[2].unlink()
    predictor = Predictor(load_bundle(str(lab.folder / "model.h5"), Compute()))
    results = list(of_still_files(predictor, stamped, Workers()))
    assert sorted(str(own) for own in results if isinstance(own, MsError)) == [
        "b.txt: it shrank while being read; copy it again",
        "c.txt: it vanished while being read; copy it again",
    ]
    tables = [own for own in results if not isinstance(own, MsError)]
    found = {text(own, "file").tolist()[0]: text(own, "status").tolist() for own in tables}
    assert found == {
        "a.txt": ["deferred"],
        "b.txt": ["failed"],
        "c.txt": ["failed"],
        "d.txt": ["ok"],
    }


def test_another_model_or_option_or_label_answers_again(lab):
    acquire(lab.folder / "out/a.txt", 100)
    old = lines(lab(RUN), "p_a")
    lab("cp model.h5 old.h5 && ms-train study.h5 --model knn -o model.h5")
    assert lines(lab(RUN), "p_a") != old
    assert silent(lab, "ms-predict old.h5 out --state seen")
    assert lines(lab(f"{RUN} --min-confidence 0.9999"), "status") == [("rejected",)]
    (lab.folder / "s.csv").write_text("file,label\nout/a.txt,b\n")
    assert lines(lab(f"{RUN} --samples s.csv"), "label") == [("b",)]
    assert silent(lab, "rm out/a.txt; ms-predict model.h5 --state seen --samples s.csv")
    listed = lab.table("ms-info seen --answers")
    assert [row["options"] for row in listed] == ["", "", "--min-confidence 0.9999", ""]
    assert len({row["model_digest"] for row in listed}) == 2


def test_an_answer_does_not_depend_on_the_files_that_came_with_it(lab, prepared):
    lab(f"cp {prepared}/study/a/0.txt out/copy.txt")
    acquire(lab.folder / "out/new.txt", 100)
    (lab.folder / "s.csv").write_text("file,group\nout/copy.txt,p\nout/new.txt,p\n")
    together = lab.table(f"{RUN} --samples s.csv")
    alone = lab.table("ms-predict model.h5 out/new.txt --samples s.csv --state other")
    assert (together[0]["seen"], together[1:]) == ("spectrum", alone)
    assert "--per file" in lab.fails(f"{RUN} --per group", 2)


def test_a_recipe_that_corrects_by_batch_is_refused(lab, prepared):
    files = sorted(prepared.glob("study/*/*.txt"))
    sheet = [f"{path},{path.parent.name},run{n % 2}\n" for n, path in enumerate(files)]
    (lab.folder / "s.csv").write_text("file,label,batch\n" + "".join(sheet))
    lab("ms-bin --samples s.csv | ms-norm --batch batch | ms-train --model knn -o model.h5")
    assert "model.h5: its step 'batch' makes an answer depend" in lab.fails(RUN)


def test_an_image_changes_with_its_binary_file(lab):
    pixels = [(x, 1) for x in (1, 2, 3)]
    for folder, seed in (("out", 0), ("else", 1)):
        (lab.folder / folder).mkdir(exist_ok=True)
        scans = random_scans(3, seed=0)
        for scan, (x, y) in zip(scans, pixels, strict=True):
            scan.pixel, scan.intensity = (x, y), scan.intensity + seed
        write_imzml(lab.folder / folder / "a.imzML", scans)
    line = "ms-predict model.h5 out/a.imzML --state seen"
    assert len(lines(lab(line), "file")) == 1
    assert silent(lab, line)
    assert len(lines(lab(f"cp else/a.ibd out && {line}"), "file")) == 1


def test_warnings_wait_for_news_and_our_own_files_are_no_news(lab):
    acquire(lab.folder / "out/a.txt", 100)
    line = "ms-predict model.h5 out --state out/seen.txt -o out/new.txt"
    assert "passing over" in lab(f"cp out/a.txt out/a.csv && {line}").stderr
    assert len((lab.folder / "out/new.txt").read_text().splitlines()) == 2
    assert silent(lab, f"touch out/a.txt && {line}")
    assert (lab.folder / "out/new.txt").read_text() == ""


def test_no_answer_is_lost_when_a_disk_is_full(lab):
    acquire(lab.folder / "out/0.txt", 100)
    assert "standard output: cannot write" in lab.fails(f"{RUN} > /dev/full")
    assert lines(lab(RUN), "file") == [("out/0.txt",)]
    for number in range(1, 40):
        (lab.folder / f"out/{number}{'x' * 200}.txt").write_text("1\t1\n2\t2\n")
    size = (lab.folder / "seen").stat().st_size // 1024
    assert "no answer in it is lost" in lab.fails(f"ulimit -f {size}; {RUN}")
    assert len(lines(lab(RUN), "file")) == 39
    assert len(lab.table("ms-info seen --answers")) == 40


def test_overlapping_and_killed_runs_record_each_answer_once(lab, tmp_path_factory):
    env, dice, printed = (
        lab.env | {"TMPDIR": str(tmp_path_factory.mktemp("left"))},
        random.Random(0),
        "",
    )
    for turn in range(5):
        acquire(lab.folder / f"out/{turn}.txt", 100 + turn)
        runs = [
            subprocess.Popen(
                RUN.split(), cwd=lab.folder, env=env, stdout=subprocess.PIPE, text=True
            )
            for _ in range(4)
        ]
        for run in runs:
            time.sleep(dice.uniform(0, 0.25))
            run.kill()
        printed += "".join(run.communicate()[0] for run in runs)
    printed += lab(RUN).stdout
    names = [f"out/{turn}.txt" for turn in range(5)]
    assert sorted(row["file"] for row in lab.table("ms-info seen --answers")) == names
    assert all(name in printed for name in names)
    acquire(lab.folder / "out/last.txt", 99)
    assert lab(f"{RUN} & {RUN} & {RUN} & {RUN}; wait").stdout.count("\tok\t") == 1


def test_it_needs_nothing_of_the_environment(lab):
    name = os.fsdecode(b"out/gr\xc3\xbcn \xff.txt")
    acquire(lab.folder / name, 100)
    bare = f"env -i LANG=C HOME=/nonexistent TMPDIR=$TMPDIR $(command -v ms-predict) {RUN[11:]}"
    assert lines(lab(bare), "file", "status") == [("out/grün \ufffd.txt", "ok")]
    assert silent(lab, bare)


def test_a_run_with_nothing_new_imports_no_numpy(lab):
    acquire(lab.folder / "out/a.txt", 100)
    lab(f"sleep 0.1; {RUN}")
    assert "numpy" not in lab(f"PYTHONPROFILEIMPORTTIME=1 {RUN}").stderr


@pytest.mark.parametrize(
    ("setup", "problem"),
    [
        ("CREATE TABLE theirs (x)", "not a state file"),
        (
            f"CREATE TABLE t (x); PRAGMA application_id = {0x6D73746C}; PRAGMA user_version = 9",
            "newer",
        ),
        (None, "not a state file"),
    ],
)
def test_another_file_is_never_taken_for_a_state(lab, setup, problem):
    if setup:
        sqlite3.connect(lab.folder / "seen").executescript(setup).connection.close()
    else:
        lab("cp model.h5 seen")
    before = (lab.folder / "seen").read_bytes()
    assert problem in lab.fails(RUN)
    assert (lab.folder / "seen").read_bytes() == before
    assert not (lab.folder / "seen.lock").exists()


def test_drift_shows_an_instrument_going_out_of_tune(lab):
    days = [{}, {"gain": 0.5}, {"ppm": 300}, {"ppm": 5000}]
    for day, settings in enumerate(days):
        for seed in range(100, 106):
            acquire(lab.folder / f"out/{day}-{seed}.txt", seed, age=(9 - day) * 86400, **settings)
    good, weak, shifted, lost = lab.table(f"{RUN} > /dev/null; ms-info seen --drift")
    assert (good["files"], good["rejected"], good["alert"]) == ("6", "0", "")
    assert (float(weak["signal"]), weak["alert"]) == (pytest.approx(0.5, abs=0.03), "weak signal")
    assert float(shifted["shift_ppm"]) == pytest.approx(300, abs=30)
    assert (shifted["alert"], lost["rejected"]) == ("shifted axis", "1")
    assert "many rejected" in lost["alert"]


def test_a_restored_file_gets_its_line_again_and_no_second_answer(lab):
    acquire(lab.folder / "out/a.txt", 100)
    first = lab(RUN).stdout
    assert lab.run(f"mv out/a.txt . && touch out/a.txt && {RUN}").returncode == 3
    assert lab(f"cp a.txt out && {RUN}").stdout == first
    assert len(lab.table("ms-info seen --answers")) == 1


def test_each_outage_of_the_folder_is_reported(lab):
    for _ in range(2):
        assert "out: no such file" in lab.fails(f"rmdir out; {RUN}", 3)
        assert silent(lab, f"{RUN}; mkdir out; {RUN}")


def test_commands_that_share_a_state_print_their_own_lines(lab):
    acquire(lab.folder / "out/a.txt", 100)
    acquire(lab.folder / "other/b.txt", 101)
    lab.fails(f"{RUN} > /dev/full")
    assert lines(lab("ms-predict model.h5 other --state seen"), "file") == [("other/b.txt",)]
    assert lines(lab(RUN), "file") == [("out/a.txt",)]


def test_a_sheet_s_name_is_not_taken_for_another_file(lab):
    acquire(lab.folder / "out/a.txt", 100)
    acquire(lab.folder / "out/b/a.txt", 101)
    (lab.folder / "out/b/s.csv").write_text("file,label\na.txt,b\n")
    line = "cd out && ms-predict ../model.h5 . --samples b/s.csv --state ../seen"
    assert lines(lab(line), "prediction", "label") == [("a", ""), ("b", "b")]
    assert silent(lab, f"rm out/b/a.txt; {line}")
    lab(f"{line} --no-gate --per file")
    assert len(lab.table("ms-info seen --answers")) == 3


def test_a_listing_is_scored_by_one_model_s_latest_answers(lab):
    line = "ms-predict model.h5 out --label-from folder --state seen"
    acquire(lab.folder / "out/a/0.txt", 101)
    acquire(lab.folder / "out/b/1.txt", 101)
    lab(line)
    acquire(lab.folder / "out/a/0.txt", 100)
    scores = lab.table(f"{line} > /dev/null; ms-info seen --answers | ms-eval")
    assert [overall(scores, name)["value"] for name in ("n", "accuracy")] == ["2", "1"]
    assert "several models" in lab.fails(f"{line} --no-gate; ms-info seen --answers | ms-eval")
