import json

import numpy as np


def info(sh, source):
    return json.loads(sh(f"ms-info --json {source}").stdout)


def test_a_raw_file_is_described(sh, made):
    facts = info(sh, made / "study/sim0-001-1.mzML")
    assert (facts["format"], facts["mode"]) == ("mzML", "centroid")
    assert (facts["scans"], facts["points"], facts["rt"]) == ({"MS1 positive": 5}, 1500, [0, 48])


def test_a_matrix_and_a_bundle_tell_how_they_were_made(sh, made):
    matrix, bundle = info(sh, made / "m.h5"), info(sh, made / "model.h5")
    assert (matrix["rows"], matrix["groups"], matrix["storage"]) == (120, 12, "sparse")
    assert matrix["classes"] == {"case": 60, "control": 60}
    assert (bundle["model"], bundle["plan"]) == ("auto", "3 folds")
    assert [line.split()[0] for line in bundle["history"]] == ["ms-bin", "ms-split", "ms-train"]
    assert {"key": "rows", "value": "120"} in sh.table(f"ms-info < {made}/m.h5")


def test_history_is_quoted_for_a_shell(sh, made):
    sh(f"cp {made}/m.h5 'a b;c.h5' && ms-norm --tic 'a b;c.h5' -o n.h5")
    assert info(sh, "n.h5")["history"][-1] == "ms-norm --tic 'a b;c.h5' -o n.h5"


def test_a_cut_raw_file_is_not_whole(sh, made):
    sh(f"head -c -20 {made}/study/sim0-001-1.mzML > cut.mzML")
    assert "cut.mzML: the file is cut short" in sh.fails("ms-info cut.mzML")


def test_a_seed_fixes_the_study_and_another_gives_other_patients(sh):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        sh(f"ms-simulate --groups 4 --seed {seed} -o {folder}")
    a, b, c = (sh.matrix(f"ms-bin --samples {f}/samples.csv --width 1") for f in "abc")
    assert (a.x == b.x).all()
    assert not set(a.obs["group"]) & set(c.obs["group"])
    assert (a.positions == c.positions).all()
    assert "simulated" in (sh.folder / "a/README.txt").read_text()


def test_the_listed_markers_are_the_peaks_that_differ(sh):
    sh("ms-simulate --markers 4 --effect 6 --replicates 1 --scans 1 -o s")
    listed = np.loadtxt(sh.folder / "s/README.txt", skiprows=4, usecols=0)
    found = sh.matrix(
        "ms-bin --samples s/samples.csv --width 1 | ms-norm --tic | ms-select --top 4"
    )
    assert (np.floor(found.positions) == np.floor(listed)).all()


def test_only_a_simulated_study_is_replaced(sh):
    sh("ms-simulate --groups 4 -o s && ms-simulate --groups 2 --replicates 1 -o s")
    assert len(list((sh.folder / "s").glob("*.mzML"))) == 2
    (sh.folder / "s/mine.txt").write_text("keep")
    assert "name a new folder" in sh.fails("ms-simulate -o s")
    assert (sh.folder / "s/mine.txt").exists()
