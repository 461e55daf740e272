"""Files of one spectrum are binned together, and must come out as they do alone."""

import numpy as np
import pytest

from mstools.binning.advice import advice
from mstools.binning.defaults import candidates, request_for
from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.readers.inputs import find_inputs
from tests.binning.running import Binned
from tests.builders import Scan, random_scans, write_imzml, write_mzml


@pytest.mark.parametrize("options", [{}, {"per": "file"}, {"method": "max"}, {"min_tic": 7000}])
def test_rows_do_not_depend_on_their_neighbours(tmp_path, options):
    scans = random_scans(12)
    for number, scan in enumerate(scans):
        np.savetxt(tmp_path / f"{number:02}.txt", np.column_stack([scan.mz, scan.intensity]))
    (tmp_path / "03.txt").write_text("100 1\n101 oops\n102 3\n")
    (tmp_path / "07.txt").write_text("100 1\n101 1e300\n102 3\n")
    write_mzml(tmp_path / "05b.mzML", scans[:2])
    write_mzml(tmp_path / "09b.mzML", scans[9:10])
    options = {"width": 2, "range": (100, 200), "keep_going": True} | options
    together = Binned(tmp_path, **options)
    assert [failure.file[-6:] for failure in together.failures] == ["03.txt", "07.txt"]
    alone = [Binned(file, **options) for file in dict.fromkeys(together.obs["file"])]
    assert np.array_equal(together.x, np.concatenate([one.x for one in alone]))
    for name in ("file", "group", "spectrum", "digest"):
        assert together.obs[name] == [cell for one in alone for cell in one.obs[name]]
    strong = [s.intensity.sum() >= options.get("min_tic", 0) for s in scans]
    texts = [f"{n:02}.txt" for n in range(12) if strong[n] and n not in (3, 7)]
    assert [file[-6:] for file in together.obs["file"] if file.endswith("txt")] == texts


def test_each_file_keeps_its_own_line_of_the_sheet(tmp_path):
    numbers = np.random.default_rng(0).permutation(300)
    for number in numbers:
        (tmp_path / f"{number}.txt").write_text(f"1 {number + 1}\n2 5\n")
    lines = "".join(f"{n}.txt,c{n % 3},p{n // 2},{n},0\n" for n in numbers[:250])
    (sheet := tmp_path / "sheet.csv").write_text("file,label,group,x,y\n" + lines)
    binned = Binned(tmp_path, samples=sheet)
    assert len(binned.x) == 300
    for row, *cells in zip(binned.x, *map(binned.obs.get, ("label", "group", "x")), strict=True):
        n = int(row[0]) - 1
        if n in numbers[:250]:
            assert cells == [f"c{n % 3}", f"p{n // 2}", n]
        else:
            assert cells[:2] == ["", f"{tmp_path}/{n}.txt"]


@pytest.mark.parametrize("other", ["Café\u200b", "ca fé"])
def test_labels_that_only_look_alike_are_refused(tmp_path, other):
    (tmp_path / "t.csv").write_text(f"label,10.5,11.5\nCafé,1,2\n{other},3,4\n", "utf-8")
    with pytest.raises(MsError, match="differ only"):
        Binned(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("text", "positions", "first"),
    [
        ("file,spectrum,mz,label,group,100.5\nr,0,17,0,1,3.5\nr,1,12,1,2,5.5\n", [100.5], [3.5]),
        ("label,1,2,3\n" + "".join(f"a,{n + 1},5,6\n" for n in range(12)), [1, 2, 3], [1, 5, 6]),
    ],
)
def test_a_label_column_settles_that_rows_are_spectra(tmp_path, text, positions, first):
    (tmp_path / "t.csv").write_text(text)
    binned = Binned(tmp_path / "t.csv")
    assert (binned.positions.tolist(), binned.x[0].tolist()) == (positions, first)


def test_an_accent_is_the_same_however_it_is_encoded(tmp_path):
    (tmp_path / "t.csv").write_text("label,10.5,11.5\nCafé,1,2\nCafe\u0301,3,4\n", "utf-8")
    assert Binned(tmp_path / "t.csv").obs["label"] == ["Café", "Café"]


def test_a_wrapped_header_does_not_lose_its_first_columns(tmp_path):
    (tmp_path / "t.csv").write_text('label,"patient\nid",10.5,11.5,12.5\na,p,1,2,3\nb,q,3,4,5\n')
    with pytest.raises(MsError, match="line break"):
        Binned(tmp_path / "t.csv")


def test_the_side_files_that_a_pattern_names_are_told_from_spectra(tmp_path):
    write_imzml(tmp_path / "a.imzML", random_scans(2))
    (sheet := tmp_path / "samples.csv").write_text("file,label\na.imzML,ill\n")
    assert Binned(*tmp_path.iterdir(), samples=sheet).obs["label"] == ["ill"] * 2
    for name, remedy in [("a.ibd", "name the .imzML"), ("samples.csv", "with --samples")]:
        with pytest.raises(MsError, match=remedy):
            Binned(tmp_path / name)


def test_likely_slips_get_advice(tmp_path):
    def advised(*, label_from=None, **options):
        matrix = Binned(tmp_path, label_from=label_from, **options).matrix
        return " ".join(advice(matrix, [str(tmp_path)], label_from, options.get("per")))

    for label in "ab":
        (tmp_path / label).mkdir()
        write_mzml(tmp_path / label / "p1.mzML", [Scan([-5, 9], [1, 2], t) for t in (0, 900)])
    (tmp_path / "samples.csv").write_text("file,label\na/p1.mzML,a\n")
    assert all(option in advised() for option in ("--samples", "--per file", "--axis raman"))
    assert advised(label_from="folder", per="spectrum", axis="raman") == ""
    assert "1 group took several labels" in advised(label_from="{label}/{group}")


@pytest.mark.parametrize("method", ["sum", "interp"])
def test_rows_do_not_depend_on_how_many_share_an_axis(tmp_path, method):
    rng = np.random.default_rng(0)
    for number in range(7):
        axis = np.linspace(900, 100, 6000) + number // 3 * 0.37
        scan = Scan(axis, rng.integers(1, 999, len(axis)), mode="profile")
        write_mzml(tmp_path / f"{number}.mzML", [scan])
    options = {"width": 0.5, "range": (90, 910), "method": method}
    alone = [Binned(file, **options).x for file in sorted(tmp_path.iterdir())]
    assert np.array_equal(Binned(tmp_path, **options).x, np.concatenate(alone))


@pytest.mark.parametrize(("shift", "kinds"), [(0, ["kept", "width"]), (0.5, ["width"])])
def test_an_axis_that_the_last_file_rules_out_is_not_tried(tmp_path, shift, kinds):
    for number in range(10):
        (tmp_path / f"{number}.txt").write_text(f"{100 + shift * (number == 9)} 1\n200 2\n")
    recipes = candidates(request_for(), find_inputs([str(tmp_path)], None), False, Workers())
    assert [recipe.grid.kind for recipe in recipes] == kinds
