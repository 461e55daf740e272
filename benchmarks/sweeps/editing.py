"""The commands that plan, annotate, join, export, describe and simulate."""

import subprocess
from dataclasses import replace

import numpy as np

from mstools.store.matrix_file import open_matrix, write_matrix
from sweeps import Case, beside_reading, script
from sweeps.matrices import annotations, write_sparse, write_tall, write_wide


def _revised(path, write, scale, columns):
    """Write one of the usual matrices with other annotations."""
    write(plain := path.with_suffix(".plain"), scale)
    with open_matrix(plain) as matrix:
        write_matrix(path, replace(matrix, obs=matrix.obs | columns(np.arange(matrix.rows.count))))
    plain.unlink()


def _image(write):
    return lambda path, scale: _revised(path, write, scale, _pixels)


def _pixels(rows):
    return {"x": rows % 100 + 1, "y": rows // 100 + 1}


def _others(number):
    """Spectra that no other part holds."""
    return lambda rows: {"spectrum": rows + (number << 20), "digest": rows + (number << 20)}


def _parts(write, count):
    def write_parts(folder, scale):
        folder.mkdir(exist_ok=True)
        for number in range(1, round(count(scale)) + 1):
            _revised(folder / f"{number}.h5", write, scale / count(scale), _others(number))

    return write_parts


def write_patients(path, scale):
    """A narrow table in which every row is a patient."""
    count = round(10_000 * scale)

    def write(path, scale):
        write_tall(path, scale, 10_000, 30)

    _revised(path, write, scale, lambda rows: annotations(count, 1))


def write_sheet(path, scale):
    lines = (f"p{n}.mzML,{20 + n % 60},{'fm'[n % 3 % 2]}\n" for n in range(round(10_000 * scale)))
    path.write_text("file,age,sex\n" + "".join(lines))


def _simulated(name, count, options):
    """Return a case and its inputs: the number of patients, and the same study to read."""

    def write(path, scale):
        path.write_text(groups := str(round(count * scale)))
        study = path.with_suffix("")
        subprocess.run(
            ["ms-simulate", "--groups", groups, *options.split(), "-o", study], check=True
        )

    INPUTS[f"{name}.groups"] = write
    line = f"ms-simulate {options} --groups $(cat '{name}.groups') -o out/study"
    return beside_reading(f"ms-simulate {options}", line, name)


def beside(peer, job, line, name, output="a.h5"):
    theirs = script("editing_peer.py", job, name, f"out/{output}")
    given = name if name.endswith(".h5") else f"{name}/*.h5"
    title = f"{line}{'' if output == 'a.h5' else f' -o {output}'}, {name.removesuffix('.h5')}"
    return Case(title, f"{line} -q {given} -o out/{output}", peer, theirs)


def alone(line, name):
    return beside_reading(f"{line}, {name}", f"{line} -q {name}.h5 -o out/a", f"{name}.h5")


INPUTS = {
    "patients.h5": write_patients,
    "patients.csv": write_sheet,
    "clinic.csv": "sed 's/^file/group/; s/.mzML//' patients.csv > clinic.csv",
    "image.h5": _image(write_tall),
    "centroids.h5": _image(write_sparse),
    "halves": _parts(write_wide, lambda scale: 2),
    "many": _parts(lambda path, scale: write_sparse(path, scale, 200), lambda scale: 20 * scale),
    "described.h5": "ms-split tall.h5 | ms-train --model lda -o described.h5",
}
CASES = [
    beside("scikit-learn", "folds", "ms-split --folds 5", "wide.h5"),
    beside("scikit-learn", "folds", "ms-split --folds 5", "patients.h5"),
    beside("scikit-learn", "draws", "ms-split --test 0.2 --repeats 50", "tall.h5"),
    alone("ms-split --leave-one-out", "patients"),
    alone("ms-split --leave-out site", "sparse"),
    beside("anndata", "keep", "ms-label --keep site=north,west --rename case=ill", "sparse.h5"),
    beside("anndata", "sheet", "ms-label --samples patients.csv", "patients.h5"),
    beside("anndata", "keyed", "ms-label --samples clinic.csv --on group", "patients.h5"),
    beside("anndata", "join", "ms-cat", "halves"),
    beside("anndata", "join", "ms-cat", "many"),
    beside("Polars", "table", "ms-export", "tall.h5", "a.csv"),
    beside("Polars", "table", "ms-export", "wide.h5", "a.csv"),
    beside("pyimzML", "image", "ms-export", "image.h5", "a.imzML"),
    beside("pyimzML", "image", "ms-export", "centroids.h5", "a.imzML"),
    alone("ms-info", "wide"),
    alone("ms-info", "patients"),
    alone("ms-info", "described"),
    _simulated("runs", 40, "--kind centroid"),
    _simulated("profiles", 20, "--kind maldi"),
    _simulated("slides", 10, "--image 40x30"),
]
