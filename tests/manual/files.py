"""Makes the files that a page names, beyond those of the fixture `study`. All are simulated."""

import csv
import shutil

import numpy as np

from tests.manual.pages import ROOT
from tests.shell import Shell

OTHERS = "ms-simulate --groups 10 --replicates 1 --scans 2 --seed 2 -o other"
MODELS = """ms-norm --tic study.h5 | ms-split -o split.h5
    for each in a=logistic b=lda c=pls-da; do
        ms-train --model ${each#*=} split.h5 -o ${each%=*}.h5
    done"""
SLIDES = """ms-simulate --image 6x4 --groups 6 -o slides
    ms-bin --samples slides/samples.csv |
        ms-label --regions 'slides/{slide}.geojson' -o slides.h5"""
RAMAN = """ms-simulate --kind raman --groups 12 --replicates 1 -o raman
    ms-bin --samples raman/samples.csv --axis raman -o raman.h5"""


def rows_in(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def sheet_for(folder, name):
    """Make a sheet beside a study's folder, with each patient's name as `sample` too."""

    def make(sh):
        rows = rows_in(sh.folder / folder / "samples.csv")
        rows = [row | {"file": f"{folder}/{row['file']}", "sample": row["group"]} for row in rows]
        write_rows(sh.folder / name, rows)

    return make


def checkout(sh):
    """Give what the Makefile and pip see of a checkout in which all is installed."""
    for name in ("Makefile", "pyproject.toml", "examples", "man"):
        (sh.folder / name).symlink_to(ROOT / name)
    (sh.folder / ".venv/bin").mkdir(parents=True)
    sh('ln -s "$(dirname "$(command -v ms-bin)")"/ms* "$(command -v pip)" .venv/bin')
    (sh.folder / ".venv/installed").touch()


def proteins(sh, folder="study"):
    random, samples = np.random.default_rng(0), rows_in(sh.folder / folder / "samples.csv")
    names = (f"LFQ intensity {row['group']}" for row in samples)
    lines = [["Protein IDs", "Majority protein IDs", *names]]
    lines += [[f"P{n}", f"P{n}", *random.integers(0, 9, len(samples)) * 1e6] for n in range(20)]
    text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
    (sh.folder / "proteinGroups.txt").write_text(text)


def clinic(sh):
    rows = enumerate(rows_in(sh.folder / "study/samples.csv"))
    patients = [{"group": row["group"], "age": 15 + n, "outcome": row["label"]} for n, row in rows]
    write_rows(sh.folder / "clinic.csv", patients)


def batches_with_controls(sh):
    random, rows = np.random.default_rng(0), []
    for order in range(60):
        role = "blank" if order == 0 else "QC" if order % 5 == 1 else "ab"[order // 5 % 2]
        values = np.r_[5000, random.normal(100, 5, 30)] / (10 if role == "blank" else 1)
        group = role if role in ("blank", "QC") else f"p{order // 5}"
        row = {"order": order, "batch": "AB"[order // 30], "label": role, "group": group}
        rows.append(row | dict(zip(range(100, 131), values.round(1), strict=True)))
    write_rows(sh.folder / "controlled.csv", rows)
    sh("ms-bin controlled.csv -o study.h5")


def histology(sh):
    """The page's landmarks give 200 pixels of the picture to one of the slide."""
    from PIL import Image

    Image.new("L", (12_000, 8_000), 200).save(sh.folder / "a.tif", compression="packbits")
    sh("""ms-simulate --image 60x40 --groups 1 -o one
        ms-bin one/*.imzML | ms-label --regions one/*.geojson |
            ms-export --scale 200 -o a.geojson""")


def package(sh):
    """Let the real commands run from a copy of the package."""
    for name in ("mstools", "man", "completions", "docs"):
        (sh.folder / name).unlink(missing_ok=True)
        shutil.copytree(ROOT / name, sh.folder / name)
    sh.env |= {"PYTHONPATH": str(sh.folder), "PATH": Shell(sh.folder).env["PATH"]}
    (sh.folder / ".venv/bin/python").write_text('#!/bin/sh\nexec python "$@"\n')
    (sh.folder / ".venv/bin/python").chmod(0o755)


# Shell lines, and functions of the shell.
FILES = {
    "README.md": [sheet_for("study", "sheet.csv"), "rm model.h5"],
    "docs/contributing.md": [package],
    "docs/editing.md": [
        clinic,
        OTHERS,
        "cp study.h5 spring.h5; ms-bin --samples other/samples.csv -o autumn.h5",
        SLIDES,
        "ms-bin slides/sim0-001.imzML | ms-label --regions slides/sim0-001.geojson -o image.h5",
    ],
    "docs/figures.md": [
        SLIDES,
        r"{ echo group,slide; printf 'sim0-00%s,TMA%s\n' 1 1 2 1 3 1 4 1 5 2 6 2; } > tma.csv",
        "ms-label slides.h5 --samples tma.csv --on group -o bladder.h5",
    ],
    "docs/foundation-models.md": [
        SLIDES,
        "ms-simulate --image 6x4 --groups 2 --seed 1 -o more-slides",
        """ms-simulate --image 6x4 --groups 1 --seed 2 -o new
        ms-bin new/*.imzML | ms-label --regions new/*.geojson |
            ms-export --annotations -o new.csv""",
    ],
    "docs/imaging.md": [histology],
    "docs/inputs.md": [proteins, sheet_for("study", "sheet.csv")],
    "docs/networks.md": [OTHERS],
    "docs/papers.md": [MODELS, OTHERS, sheet_for("other", "other.csv"), proteins],
    "docs/plots.md": [MODELS],
    "docs/preprocessing.md": [
        RAMAN,
        "ms-simulate --kind maldi --groups 4 --replicates 1 -o maldi; ms-bin maldi -o maldi.h5",
    ],
    "docs/quality.md": [batches_with_controls],
    "docs/report.md": [MODELS],
    "docs/selection.md": [
        RAMAN,
        "ms-bin --samples raman/samples.csv --axis raman --width 1 --method interp -o study.h5",
        r"printf 'position\n1004.5\n' > markers.tsv",
    ],
    "docs/setup.md": ["cp -r study 'my study'"],
    "docs/statistics.md": [MODELS],
    "docs/unattended.md": [
        "rm study.h5; mkdir instrument; cp -r study instrument/case",
        "touch -t 200101010000 instrument/*/*",
    ],
}
