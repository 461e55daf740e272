"""The Snakemake workflow runs, where Snakemake is installed."""

import csv
import shlex
import shutil
from pathlib import Path

import pytest

SNAKEFILE = Path(__file__).parents[1] / "examples" / "Snakefile"


@pytest.mark.skipif(not shutil.which("snakemake"), reason="needs snakemake on the PATH")
def test_the_workflow_runs_and_redoes_only_what_changed(sh):
    sh("ms-simulate --groups 12 --replicates 1 --scans 2 -o 'my study'")
    sh("ms-simulate --groups 2 --replicates 1 --scans 2 --seed 1 -o new")
    line = (
        f"TMPDIR=$PWD XDG_CACHE_HOME=$PWD snakemake -s {shlex.quote(str(SNAKEFILE))} --cores 1 "
        "--config 'samples=my study/samples.csv' incoming=new models=lda,knn 'bin=--width 1'"
    )

    def column(table, name):
        with open(sh.folder / "results" / table) as file:
            return [row[name] for row in csv.DictReader(file, delimiter="\t")]

    sh(line)
    assert "delong_p" in column("scores.tsv", "metric")
    assert len(column("lda.answers.tsv", "status")) == 4
    trained = (sh.folder / "results/lda.model.h5").stat().st_mtime_ns
    (sh.folder / "new/cut.mzML").write_text("<mzML>")
    sh(line)
    assert column("lda.answers.tsv", "status").count("failed") == 1
    assert (sh.folder / "results/lda.model.h5").stat().st_mtime_ns == trained
