"""Every target of the papers' Makefiles, and the Snakefile, run on small simulated studies."""

import csv
import re

from mstools.models import NETWORKS
from tests.binning.test_runs import dia_run
from tests.builders import write_mzml
from tests.manual import files
from tests.manual.conftest import shrink_networks
from tests.manual.pages import ROOT, read

STUDY = "ms-simulate --groups 12 --replicates 1 --scans 3 -o 'my study'"
SAMPLES = "SAMPLES='my study/samples.csv'"


def column(sh, table, name):
    with open(sh.folder / table) as file:
        return [row[name] for row in csv.DictReader(file, delimiter="\t")]


def make(sh, name, variables, but=()):
    """Make each named target in turn. Each must have something to do."""
    (sh.folder / "examples").symlink_to(ROOT / "examples")
    line, text = f"make -f examples/{name}.mk OUT=out {variables}", read(f"examples/{name}.mk")
    shrink_networks(sh, text)
    named = re.search(r"^\.PHONY:(.*)", sh(f"{line} -np").stdout, re.M)[1].split()
    for target in (target for target in named if target not in ("FORCE", *but)):
        assert "Nothing to be done" not in sh(f"{line} {target}").stdout
    assert {path.read_bytes()[:4] for path in sh.folder.glob("out/*.pdf")} == {b"%PDF"}
    assert "auc" in column(sh, "out/scores.tsv", "metric")


def test_every_example_has_its_test():
    source = read(__file__)
    assert [path for path in ROOT.glob("examples/*") if f'"{path.stem}"' not in source] == [
        ROOT / "examples/common.mk"
    ]


def test_down_selection(warm):
    warm(STUDY)
    make(warm, "down-selection", f"{SAMPLES} SPLIT='--test 0.3' POSITIVE=case")
    assert "delong_p" in column(warm, "out/scores.tsv", "metric")


def test_raman_alhk(warm):
    warm("ms-simulate --kind raman --groups 12 --replicates 2 -o 'my study'")
    tune = "--search K=1,2 --search T=1,4 --search ridge=0.1,1 --inner-folds 2"
    make(warm, "raman-alhk", f"{SAMPLES} SPLIT='--test 0.33 --repeats 2' TUNE='{tune}'")


def test_msmce(warm):
    warm(STUDY)
    backbones = re.search(r"^BACKBONES = (.*)", read("examples/msmce.mk"), re.M)[1].split()
    assert {prefix + name for name in backbones for prefix in ("", "msmce-")} <= set(NETWORKS)
    variables = "BIN='--width 4' SPLIT='--folds 2' BACKBONES='resnet50 transformer'"
    make(warm, "msmce", f"{SAMPLES} {variables}")
    assert column(warm, "out/costs.tsv", "model").count("parameters") == 4


def test_ms1former(warm):
    warm(f"ms-simulate --groups 12 --replicates 1 --scans 3 -o study; {files.OTHERS}")
    files.sheet_for("study", "sheet.csv")(warm)
    files.proteins(warm)
    variables = (
        "SAMPLES=sheet.csv BIN='--width 4 --per file --trim 0.4:0' SPLIT='--folds 2' WIDTHS='2 8' "
        "EXTERNAL=other/samples.csv PROTEINS=proteinGroups.txt"
    )
    make(warm, "ms1former", variables, but=["resnet18", "proteins"])
    for number, row in enumerate(files.rows_in(warm.folder / "sheet.csv")):
        write_mzml(warm.folder / row["file"], dia_run(4, number)[0])
    warm(
        f"make -f examples/ms1former.mk OUT=out {variables} DIA='--dia 4 --range 100:132' resnet18"
    )
    for table in ("network", "widths", "external", "mspectraai", "resnet18", "proteins"):
        assert "auc" in column(warm, f"out/{table}.tsv", "metric")


def test_fact_imaging(warm):
    from tests.networks.published import tiny

    warm("ms-simulate --image 4x4 --groups 5 -o slides")
    variables = (
        f"SAMPLES=slides/samples.csv REGIONS='slides/{{slide}}.geojson' DREAMS={tiny('dreams')} "
        "SPLIT='--train 2 --test 2 --validation 1 --repeats 2'"
    )
    make(warm, "fact-imaging", variables)
    for table in ("foundation", "labels", "fact.pretraining", "dreams.pretraining"):
        metrics = set(column(warm, f"out/{table}.published.tsv", "metric"))
        assert {"auc", "friedman_p", "wilcoxon_greater_p"} <= metrics


def test_the_snakefile_redoes_only_what_changed(study):
    study("mv study 'my study'; mv incoming new")
    (study.folder / "examples").symlink_to(ROOT / "examples")
    line = re.search(r"^snakemake .*", read("docs/cluster.md"), re.M)[0]
    assert line in (ROOT / "examples" / "Snakefile").read_text()
    line = re.sub(r"samples=\S+", "'samples=my study/samples.csv'", line)
    line = f"TMPDIR=$PWD {line} models=lda,knn 'bin=--width 1'"
    study(line)
    assert "delong_p" in column(study, "results/scores.tsv", "metric")
    assert len(column(study, "results/lda.answers.tsv", "status")) == 4
    trained = (study.folder / "results/lda.model.h5").stat().st_mtime_ns
    (study.folder / "new/cut.mzML").write_text("<mzML>")
    study(line)
    assert column(study, "results/lda.answers.tsv", "status").count("failed") == 1
    assert (study.folder / "results/lda.model.h5").stat().st_mtime_ns == trained
