"""ms-norm and ms-select. A step with no peer but a line of NumPy is set beside reading."""

import shlex
from pathlib import Path

import numpy as np

from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.roles import with_roles
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.store.matrix_file import write_matrix
from sweeps import Case, beside_reading, script
from sweeps.matrices import annotations, heights


def write_raman(path, scale, count=600):
    """30 bands, the tallest at 1004, on a fluorescence, with a cosmic ray in every third row."""
    random, shifts = np.random.default_rng(3), np.linspace(400, 1800, 1000)
    obs = annotations(round(count * scale), 3)
    shapes = 1 / (1 + ((shifts - np.r_[1004, random.uniform(420, 1780, 29)][:, None]) / 5) ** 2)
    glow = 5000 * np.exp(-(((shifts - 700) / 900) ** 2))
    x = random.poisson(heights(random, obs, 30) @ shapes + 9000 * shapes[0] + glow)
    x[np.arange(0, len(x), 3), random.integers(600, 1000, len(x[::3]))] += 20_000
    grid = Grid("kept", count=len(shifts), points=shifts, profile=True)
    recipe = Recipe(Binning("raman"), grid)
    write_matrix(path, Matrix(Rows.of(x.astype(np.float32)), obs, shifts, recipe))


def write_table(path, scale, count=1000, width=2000):
    """A feature table with gaps, in batches of 50 injections, of which 8 are QCs and 2 blanks."""
    random, obs = np.random.default_rng(4), annotations(round(count * scale), 1)
    order = np.arange(len(obs["spectrum"]))
    x = heights(random, obs, width)
    blank, qc = order % 25 == 0, np.isin(order % 25, [1, 8, 15, 22])
    x[blank] /= 20
    x[random.random(x.shape) < 0.1] = np.nan
    obs["role"] = Text.of(np.select([blank, qc], ["blank", "qc"], "").tolist())
    obs["order"], obs["batch"] = (Text.of(map(str, cells)) for cells in (order, order // 50))
    names = [f"feature{number}" for number in range(width)]
    grid = Grid("features", count=width, points=np.arange(width), names=names)
    write_matrix(path, Matrix(Rows.of(x), with_roles(obs), grid.points, Recipe(Binning(), grid)))


def _bare(dataset, name):
    code = f"import h5py, sys; h5py.File(sys.argv[1])[{dataset!r}][:].tofile(sys.argv[2])"
    return shlex.join(["python", "-c", code, "wide.h5", name])


INPUTS = {
    "raman.h5": write_raman,
    "table.h5": write_table,
    "wide.axis": _bare("var/position", "wide.axis"),
    "wide.values": _bare("X", "wide.values"),
}


def _ours(line, shape):
    return f"{line}, {shape}", f"{line} -q {shape}.h5 -o out/a.h5"


def beside(peer, job, line, shape):
    return Case(*_ours(line, shape), peer, script("steps_peer.py", job, f"{shape}.h5", "out/a.h5"))


def alone(line, shape):
    return beside_reading(*_ours(line, shape), f"{shape}.h5")


def beside_maldiquant(steps, options):
    program = shlex.quote(str(Path(__file__).with_name("maldiquant.R")))
    r = f"Rscript --vanilla --default-packages=methods {program} wide.axis wide.values out/a"
    return Case(*_ours(f"ms-norm {options}", "wide"), "MALDIquant", f"{r} $(nproc) {steps}")


MALDI = "--sqrt --savgol 21,3 --baseline snip --tic"
RAMAN = "--crop 700:1800 --despike 8 --savgol 9,3 --baseline airpls --vector"
FUSED = "--components 20 --bands 950:1050 --top 50"
CASES = [
    beside_maldiquant("sqrt savgol snip tic", MALDI),
    beside_maldiquant("sqrt savgol snip tic align peaks", f"{MALDI} --align 2000ppm --peaks 4"),
    beside("RamanSPy", "raman", f"ms-norm {RAMAN}", "raman"),
    beside("RamanSPy", "despike", "ms-norm --despike 8", "raman"),
    beside_maldiquant("savgol", "--savgol 21,3"),
    beside("SciPy", "derivative", "ms-norm --savgol 9,3,1", "raman"),
    beside_maldiquant("snip", "--baseline snip"),
    beside_maldiquant("tophat", "--baseline tophat"),
    beside("pybaselines", "airpls", "ms-norm --baseline airpls", "raman"),
    beside("pybaselines", "arpls", "ms-norm --baseline arpls", "raman"),
    beside_maldiquant("align", "--align 2000ppm"),
    beside_maldiquant("peaks", "--peaks 4"),
    beside_maldiquant("pqn", "--pqn"),
    beside_maldiquant("median", "--median"),
    beside_maldiquant("tic", "--tic"),
    alone("ms-norm --lock-mass 1004,5", "raman"),
    alone("ms-norm --internal-standard 1004,5", "raman"),
    alone("ms-norm --tic --sqrt", "sparse"),
    alone("ms-norm --crop 200:900 --max --log", "sparse"),
    alone("ms-norm --vector --min-max", "tall"),
    alone("ms-norm --snv", "wide"),
    beside("scikit-learn", "standardize", "ms-norm --standardize", "tall"),
    beside("scikit-learn", "min_max", "ms-norm --feature-min-max", "wide"),
    alone("ms-norm --snr", "tall"),
    alone("ms-norm --outliers group", "sparse"),
    beside("pandas", "average", "ms-norm --average group", "tall"),
    beside("pandas", "batch", "ms-norm --batch site", "tall"),
    alone("ms-norm --blank-filter 3 --qc-filter 90", "table"),
    alone("ms-norm --drift order", "table"),
    beside("scikit-learn", "impute", "ms-norm --impute median", "table"),
    beside("scikit-learn", "ttest", "ms-select --top 200", "wide"),
    beside("scikit-learn", "ttest", "ms-select --top 200 --shrink", "sparse"),
    beside("scikit-learn", "variance", "ms-select --method variance --threshold 1e5", "tall"),
    alone("ms-select --method abundance --top 200", "wide"),
    alone("ms-select --method prevalence --threshold 0.1", "sparse"),
    alone("ms-select --positions 3000:9000", "wide"),
    beside("scikit-learn", "pca", "ms-select --components 20", "wide"),
    beside("scikit-learn", "pca", "ms-select --components 20", "tall"),
    beside("scikit-learn", "pca", "ms-select --components 20", "sparse"),
    beside("skrebate", "relieff", "ms-select --method relieff --top 50", "raman"),
    beside("skrebate", "fusion", f"ms-select --method fusion {FUSED}", "raman"),
    Case(
        "a pipe of ms-norm, ms-select and ms-split, wide",
        "ms-norm --tic < wide.h5 | ms-select --top 200 | ms-split > out/c.h5",
        "the same through files",
        "ms-norm --tic wide.h5 -o out/a.h5; ms-select --top 200 out/a.h5 -o out/b.h5; "
        "ms-split out/b.h5 -o out/c.h5",
    ),
]
