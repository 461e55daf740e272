"""Which scans become which rows."""

import pytest

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.builders import Scan, write_imzml, write_mzml
from tests.readers.reading import shrink_sizes


def peak(height, **properties):
    return Scan([100.5], [height], **properties)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.mzML"


@pytest.fixture(params=["whole", "in parts"])
def cutting(request, monkeypatch):
    if request.param == "in parts":
        shrink_sizes(monkeypatch)


def test_a_window_is_the_mean_of_its_scans_in_any_order(sh, path):
    times = {1: 0, 2: 30, 3: 29.99, 4: 95, 8: 1}
    write_mzml(path, [peak(height, time=time) for height, time in times.items()])
    matrix = sh.matrix("ms-bin a.mzML --width 1 --per window --window 30")
    assert matrix.x.tolist() == [[4], [2], [4]]
    assert (matrix.obs["rt"], matrix.obs["spectrum"]) == ([0, 30, 90], [0, 1, 3])


def test_a_decimal_time_starts_its_window(path):
    write_mzml(path, [peak(n + 1, time=n / 10) for n in range(30)])
    assert Binned(path, per="window", window=0.1).obs["spectrum"] == list(range(30))


def test_windows_need_times(path):
    with pytest.raises(MsError, match="no retention time"):
        Binned(write_mzml(path, [peak(1, time=0), peak(1)]), per="window", window=5)


def test_the_tic_filter_looks_before_cropping_and_says_what_it_removed(sh, path):
    write_mzml(path, [peak(9), Scan([100.5, 500], [2, 8]), peak(12)])
    line = "ms-bin a.mzML --width 1 --range 100:101 --min-tic 10"
    matrix = sh.matrix(line)
    assert (matrix.x.tolist(), matrix.obs["spectrum"]) == ([[2], [12]], [1, 2])
    assert "removed 1 spectrum" in sh(f"{line} -o m.h5").stderr


def test_weak_scans_do_not_dilute_a_mean(path, cutting):
    write_mzml(path, [peak(1), peak(10), peak(2), peak(20)])
    assert Binned(path, per="file", min_tic=5).x.tolist() == [[15]]


@pytest.mark.parametrize("per", ["spectrum", "file"])
def test_a_file_emptied_by_the_tic_filter_is_named(path, tmp_path, caplog, per):
    weak = write_mzml(tmp_path / "weak.mzML", [peak(1)])
    assert Binned(weak, write_mzml(path, [peak(9)]), min_tic=5, per=per).x.tolist() == [[9]]
    assert "weak.mzML" in caplog.text
    with pytest.raises(MsError, match="lower --min-tic"):
        Binned(weak, min_tic=5, per=per)


def test_rows_keep_their_number_among_scans_of_all_levels(path, cutting):
    write_mzml(path, [peak(n + 1, level=level) for n, level in enumerate([2, 1, 2, 2, 1, 2])])
    assert Binned(path).obs["spectrum"] == [1, 4]
    assert Binned(path, ms_level=2).x.ravel().tolist() == [1, 3, 4, 6]


def test_an_absent_level_is_refused_with_those_present(sh, path):
    write_mzml(path, [peak(1), peak(2, level=2)])
    assert "no MS3 scans, only MS1, MS2" in sh.fails("ms-bin a.mzML --ms-level 3 -o m.h5")


def test_both_polarities_need_a_choice(sh, path):
    write_mzml(path, [peak(1, polarity="+"), peak(2, polarity="-")])
    assert "--polarity" in sh.fails("ms-bin a.mzML -o m.h5")
    for choice, rows in {"+": [[1]], "-": [[2]], "both": [[1], [2]]}.items():
        assert sh.matrix(f"ms-bin a.mzML --width 1 --polarity {choice}").x.tolist() == rows


def test_one_polarity_enters_the_recipe_and_files_must_agree(path, tmp_path):
    write_mzml(path, [peak(1, polarity="-"), peak(2, polarity="+", level=2)])
    assert Binned(path).recipe.binning.polarity == "-"
    with pytest.raises(MsError, match=r"no scans of polarity \+"):
        Binned(path, polarity="+")
    with pytest.raises(MsError, match=r"a\.mzML: .*b\.mzML has positive"):
        Binned(path, write_mzml(tmp_path / "b.mzML", [peak(1, polarity="+")]))


@pytest.mark.parametrize("per", ["spectrum", "file"])
def test_a_matrix_without_signal_is_refused(path, per):
    with pytest.raises(MsError, match="every spectrum is empty"):
        Binned(write_mzml(path, [Scan([], [])] * 2), per=per)
    with pytest.raises(MsError, match="check --range"):
        Binned(write_mzml(path, [peak(1)]), range=(200, 300), per=per)


def sheet(folder, *lines):
    (folder / "samples.csv").write_text("\n".join(lines) + "\n")
    return folder / "samples.csv"


def test_a_sheet_picks_by_spectrum(path, tmp_path, cutting):
    write_mzml(path, [peak(n + 1, level=2 if n == 1 else 1) for n in range(6)])
    samples = sheet(tmp_path, "file,spectrum,label,group", "a.mzML,5,sick,p2", "a.mzML,2,well,p1")
    found = Binned(samples=samples)
    assert (found.x.tolist(), found.obs["spectrum"]) == ([[3], [6]], [2, 5])
    assert (found.obs["label"], found.obs["group"]) == (["well", "sick"], ["p1", "p2"])


def test_a_sheet_picks_by_pixel(sh, tmp_path):
    write_imzml(tmp_path / "a.imzML", [peak(n + 1) for n in range(6)], continuous=True)
    sheet(tmp_path, "file,x,y,label", "a.imzML,1,2,sick", "a.imzML,2,1,well")
    matrix = sh.matrix("ms-bin --samples samples.csv")
    assert (matrix.x.tolist(), matrix.obs["label"]) == ([[2], [4]], ["well", "sick"])
    assert (matrix.obs["x"], matrix.obs["y"]) == ([2, 1], [1, 2])
    assert matrix.obs["group"] == ["a.imzML", "a.imzML"]


def test_a_pick_that_is_not_there_is_refused_with_its_line(path, tmp_path):
    write_mzml(path, [peak(1), peak(2)])
    with pytest.raises(MsError, match=r"line 3 .* spectrum=2, but it has no such spectrum"):
        Binned(samples=sheet(tmp_path, "file,spectrum", "a.mzML,0", "a.mzML,2"))


def test_a_pick_may_fall_to_the_tic_filter(path, tmp_path, cutting):
    write_mzml(path, [peak(9), peak(8), peak(1), peak(7)])
    samples = sheet(tmp_path, "file,spectrum", "a.mzML,2", "a.mzML,3")
    assert Binned(samples=samples, min_tic=5).x.tolist() == [[7]]


def test_picked_spectra_cannot_be_averaged(path, tmp_path):
    write_mzml(path, [peak(1), peak(2)])
    with pytest.raises(MsError, match="use --per spectrum"):
        Binned(samples=sheet(tmp_path, "file,spectrum", "a.mzML,1"), per="file")


def test_a_sheet_gives_coordinates_to_files_of_one_pixel(path, tmp_path):
    write_mzml(path, [peak(1)])
    found = Binned(samples=sheet(tmp_path, "file,x,y", "a.mzML,4,7"))
    assert (found.obs["x"], found.obs["y"]) == ([4], [7])


def test_groups_that_differ_only_in_case_are_refused(path, tmp_path):
    write_mzml(path, [peak(1), peak(2)])
    with pytest.raises(MsError, match="differ only in case"):
        Binned(samples=sheet(tmp_path, "file,spectrum,group", "a.mzML,0,P1", "a.mzML,1,p1"))
