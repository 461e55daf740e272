import random
import warnings

import anndata
import h5py
import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.store.matrix_file import open_matrix


def write_table(sh, density):
    rng = np.random.default_rng(0)
    x = (rng.uniform(1, 9, (12, 30)) * (rng.random((12, 30)) < density)).round(2)
    lines = ["label,group,x,y," + ",".join(map(str, range(100, 130)))]
    lines += [f"{'aß'[n % 2]},00{n},{n},{-n}," + ",".join(map(str, row)) for n, row in enumerate(x)]
    (sh.folder / "t.csv").write_text("\n".join(lines), "utf-8")
    return x.astype(np.float32)


def read_anndata(path):
    with warnings.catch_warnings(action="error"):
        return anndata.read_h5ad(path)


@pytest.mark.parametrize("density", [0.2, 1])
def test_anndata_opens_a_matrix_also_with_a_kept_input_and_a_plan(sh, density):
    x = write_table(sh, density)
    sh("ms-bin t.csv | tee m.h5 | ms-select --top 3 | ms-split --folds 2 -o planned.h5")
    data = read_anndata(sh.folder / "m.h5")
    assert ((data.X.toarray() if density < 0.5 else data.X) == x).all()
    assert data.obs["label"].tolist() == ["a", "ß"] * 6
    assert data.obs["group"].iloc[7] == "007"
    assert data.var["position"].tolist() == list(range(100, 130))
    assert data.obsm["spatial"].tolist() == [[n, -n] for n in range(12)]
    planned = read_anndata(sh.folder / "planned.h5")
    assert (planned.shape, planned.uns["mstools"]["kept"].shape) == ((12, 3), x.shape)


def contents(path):
    with open_matrix(path) as matrix:
        labels, steps = matrix.labels.tolist(), list(map(str, matrix.recipe.steps))
        return matrix.rows.array().tolist(), matrix.positions.tolist(), labels, steps


def test_a_flipped_bit_is_caught_or_changes_nothing(sh):
    write_table(sh, 1)
    sh("ms-bin t.csv | ms-norm --tic -o m.h5")
    path = sh.folder / "m.h5"
    whole, expected, caught = path.read_bytes(), contents(path), 0
    with h5py.File(path) as file:
        values = file["X"].id.get_chunk_info(0).byte_offset
    places = [whole.index("ß".encode() + b"\0"), whole.index(b'"tic"') + 2]
    for at in [*places, *random.Random(0).sample(range(values, values + 1400), 20)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])
        try:
            assert contents(path) == expected
        except MsError:
            caught += 1
    assert caught == 22


def test_a_newer_format_is_refused(sh):
    write_table(sh, 1)
    sh("ms-bin t.csv -o m.h5")
    with h5py.File(sh.folder / "m.h5", "r+") as file:
        file["uns/mstools/version"][()] = "99"
    assert "format version 99 is newer" in sh.fails("ms-info m.h5")


def test_a_matrix_and_a_bundle_are_told_apart(sh):
    write_table(sh, 1)
    sh("ms-bin t.csv -o m.h5 && ms-train m.h5 --model lda -o b.h5")
    assert "a matrix, not a bundle" in sh.fails("ms-predict m.h5 t.csv")
    assert "a bundle, not a matrix" in sh.fails("ms-train b.h5 -o c.h5")
