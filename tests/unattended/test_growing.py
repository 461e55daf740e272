import numpy as np

from tests.builders import random_scans, write_mzml
from tests.shell import MatrixFile
from tests.unattended.instrument import acquire, signal

UPDATE = "ms-bin out --label-from folder --update -o all.h5"


def by_file(matrix):
    order = np.lexsort((matrix.obs["spectrum"], matrix.obs["file"]))
    return matrix.x[order], *(np.array(matrix.obs[name])[order] for name in ("file", "label"))


def test_a_growing_study_equals_one_binned_at_once(sh):
    (sh.folder / "out/a").mkdir(parents=True)
    sh(f"{UPDATE} --width 1 && test ! -e all.h5")
    for day in range(3):
        scans = random_scans(seed=day)
        scans[0].mz += 50 * (day - 1)
        write_mzml(sh.folder / f"out/a/{day}.mzML", scans)
        assert ("adding 6 rows" in sh(f"sleep 0.05; {UPDATE} --width 1 -v").stderr) == (day > 0)
    write_mzml(sh.folder / "out/a/1.mzML", random_scans(4, seed=9))
    sh(f"mkdir out/b && mv out/a/2.mzML out/b && sleep 0.05 && {UPDATE}")
    whole = sh.matrix("ms-bin out --label-from folder --width 1")
    np.testing.assert_equal(by_file(MatrixFile(sh.folder / "all.h5")), by_file(whole))
    before = (sh.folder / "all.h5").stat().st_mtime_ns
    done = sh(f"rm out/a/0.mzML && {UPDATE}")
    assert (done.stderr, (sh.folder / "all.h5").stat().st_mtime_ns) == ("", before)


def test_files_that_are_unfinished_or_fail_leave_the_study_whole(sh):
    for number in range(2):
        acquire(sh.folder / f"out/a/{number}.txt", number)
    acquire(sh.folder / "out/a/young.txt", 2, age=0)
    assert sh(f"{UPDATE} --settle 600").stderr == ""
    assert "young.txt" in sh("ms-bin out --settle 600 -o plain.h5").stderr
    (sh.folder / "out/a/0.txt").write_text("")
    assert "0.txt: the file is empty" in sh.fails(UPDATE)
    assert len(MatrixFile(sh.folder / "all.h5").x) == 2
    sh.fails(f"{UPDATE} --keep-going", 3)
    assert len(MatrixFile(sh.folder / "all.h5").x) == 3


def test_only_a_study_binned_alike_can_grow(sh):
    acquire(sh.folder / "out/a/0.txt")
    sh(f"{UPDATE} --width 5")
    assert "all.h5: it was binned with --width 5, not --width 2" in sh.fails(f"{UPDATE} --width 2")
    assert "--per is spectrum, not file" in sh.fails(f"{UPDATE} --per file")
    sh("ms-norm --tic all.h5 -o next.h5 && mv next.h5 all.h5")
    assert "it has been through ms-norm" in sh.fails(UPDATE)


def test_a_namesake_in_another_folder_replaces_nothing(sh):
    for number, day in enumerate(("d1", "d2")):
        acquire(sh.folder / day / "s.txt", number)
        (sh.folder / day / "s.csv").write_text("file,label\ns.txt,a\n")
        sh(f"ms-bin --samples {day}/s.csv --update -o all.h5")
    obs = MatrixFile(sh.folder / "all.h5").obs
    assert obs["file"] == obs["group"] == ["s.txt", str(sh.folder.resolve() / "d2/s.txt")]


def test_a_half_copied_first_file_does_not_fix_the_axis(sh):
    acquire(sh.folder / "out/a/0.txt", values=signal(0)[:500])
    sh(UPDATE)
    acquire(sh.folder / "out/a/0.txt")
    sh(UPDATE)
    assert MatrixFile(sh.folder / "all.h5").x.shape == (1, 2000)


def test_a_plain_study_can_grow_and_a_file_can_lose_its_rows(sh):
    for number in range(2):
        acquire(sh.folder / f"out/a/{number}.txt", number)
    sh(f"ms-bin out --min-tic 1000 -o all.h5 && {UPDATE} --min-tic 1000")
    acquire(sh.folder / "out/a/0.txt", gain=1e-3)
    sh(f"{UPDATE} --min-tic 1000")
    assert MatrixFile(sh.folder / "all.h5").obs["file"] == ["out/a/1.txt"]
