"""From a feature table with gaps to a matrix, a model and answers."""

import shutil

import anndata
import numpy as np
import pytest
from sklearn.impute import SimpleImputer

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.shell import Shell

NAMES = [f"s{n:02}" for n in range(20)]


def write_mzmine(path, values, mz, order=slice(None)):
    header = ["row ID", "row m/z", "row retention time", *(f"{n} Peak area" for n in NAMES)]
    lines = [
        ",".join(map(str, [at + 1, mz[at], at / 2, *np.nan_to_num(column)]))
        for at, column in enumerate(values.T)
    ]
    path.write_text("\n".join([",".join(header), *lines[order]]))


@pytest.fixture(scope="module")
def binned(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("table"))
    rng = np.random.default_rng(0)
    values = rng.integers(100, 200, (20, 8)).astype(np.float32)
    values[::2, 3] += 500
    values[rng.random(values.shape) < [0.2, 0.2, 0.2, 0, 0.2, 0.2, 0.2, 0.2]] = np.nan
    mz = rng.uniform(100, 900, 8).round(4)
    write_mzmine(sh.folder / "t.csv", values, mz)
    lines = [f"t.csv,{name},{'ab'[n % 2]}\n" for n, name in enumerate(NAMES)]
    (sh.folder / "s.csv").write_text("file,Sample,label\n" + "".join(reversed(lines)))
    sh("ms-bin --samples s.csv -o m.h5")
    return sh.folder, values, mz


@pytest.fixture
def table(sh, binned):
    shutil.copytree(binned[0], sh.folder, dirs_exist_ok=True)
    return binned[1:]


def test_names_positions_times_and_gaps_are_kept(sh, table):
    values, mz = table
    matrix = anndata.read_h5ad(sh.folder / "m.h5")
    np.testing.assert_array_equal(matrix.X, values)
    assert list(matrix.var_names) == list("12345678")
    assert (list(matrix.var.position), list(matrix.var.rt)) == (list(mz), list(range(0, 240, 30)))
    assert (list(matrix.obs["sample"]), "".join(matrix.obs.label)) == (NAMES, "ab" * 10)
    assert matrix.obs.group.nunique() == 20
    tic = sh.matrix("ms-norm --tic m.h5").x
    np.testing.assert_allclose(tic, values / np.nansum(values, 1, keepdims=True), 1e-6)
    assert list(Binned(sh.folder / "t.csv", range=(0, 500)).positions) == list(mz[mz < 500])


@pytest.mark.parametrize("method", ["median", "mean"])
def test_gaps_are_filled_from_training_rows(sh, table, method):
    sh(f"ms-norm --impute {method} m.h5 | ms-split --test 0.3 -o i.h5")
    matrix = anndata.read_h5ad(sh.folder / "i.h5")
    test = matrix.uns["mstools"]["arrays"]["plan.test"]
    expected = SimpleImputer(strategy=method).fit(table[0][~test]).transform(table[0])
    np.testing.assert_allclose(matrix.X, expected, 1e-6)


@pytest.mark.parametrize("line", ["ms-train", "ms-select --top 2", "ms-norm --standardize"])
def test_nothing_learns_from_gaps(sh, table, line):
    assert "--impute" in sh.fails(f"{line} m.h5 -o out.h5")


def test_new_tables_are_matched_by_feature(sh, table):
    values, mz = table
    sh("ms-norm --impute half-min --log m.h5 | ms-train -o model.h5")
    write_mzmine(sh.folder / "new.csv", values, mz, slice(None, None, -1))
    new, old = sh.table("ms-predict model.h5 new.csv"), sh.table("ms-predict model.h5 m.h5")
    assert [(row["sample"], row["p_a"]) for row in new] == [(r["sample"], r["p_a"]) for r in old]
    assert "".join(row["prediction"] for row in new) == "ab" * 10
    # Another analysis numbers other features alike.
    write_mzmine(sh.folder / "other.csv", values, mz + 1)
    (row,) = sh.table("ms-predict model.h5 other.csv")
    assert (row["status"], "features differ" in row["reason"]) == ("rejected", True)
    with pytest.raises(MsError, match="features differ"):
        Binned(sh.folder / "t.csv", sh.folder / "other.csv")


def test_a_model_that_cannot_fill_gaps_rejects_them(sh, table):
    values, mz = table
    write_mzmine(sh.folder / "new.csv", values, mz)
    write_mzmine(sh.folder / "t.csv", np.nan_to_num(values, nan=50), mz)
    sh("ms-bin --samples s.csv | ms-train -o model.h5")
    rejected = [row["status"] == "rejected" for row in sh.table("ms-predict model.h5 new.csv")]
    assert rejected == list(np.isnan(values).any(axis=1))


@pytest.mark.parametrize("options", [{"width": 1}, {"per": "file"}, {"min_tic": 1}, {}])
def test_a_feature_table_is_not_binned_or_mixed_with_spectra(sh, table, options):
    (sh.folder / "a.txt").write_text("1 2\n3 4\n")
    with pytest.raises(MsError, match="feature table"):
        Binned(sh.folder / "t.csv", *[sh.folder / "a.txt"] * (not options), **options)
