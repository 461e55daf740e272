"""Each network at its published size, for a few steps on a few short spectra."""

from functools import partial

from networks import write_study

from mstools.models import NETWORKS
from sweeps import Case, beside_reading, script

BINS = 1024
FOUNDATION = ("clap", "fact", "clap-simclr", "dreams")
# Each network gets as many rows as take it a few seconds at tenfold size.
ROWS = {"few": 2, "some": 10, "many": 2000}
STUDIES = {"msmce-lstm": "few", "mspectraai": "many"}
BATCHES = {"ms1former": 8, "resnet18": 8}
TRAIN = "ms-train -q --param validation=0"
FROZEN = "--param pretrain=none --param freeze=backbone"
CLAP = "laion/clap-htsat-fused"


def write(path, scale, rows):
    write_study(path.parent, path.stem, max(round(rows * scale), 2), BINS, 1)


def plain(name, job, study, *others):
    return script("../networks_peer.py", name, job, f"{study}.npz", *others, "--device", "cpu")


def training(name):
    study = STUDIES.get(name, "some")
    epochs = 1 if study == "few" else 2
    ours = f"{TRAIN} {study}.h5 --model {name} --epochs {epochs} -o out/a.h5"
    theirs = plain(name, "train", study, "out/a.pt", epochs, BATCHES.get(name, 32))
    return Case(f"train {name}", ours, "PyTorch", theirs)


def prediction(name):
    study = STUDIES.get(name, "some")
    theirs = plain(name, "predict", study, f"{name}.pt", "out/a.tsv")
    return Case(f"predict {name}", f"ms-predict {name}.h5 {study}.h5", "PyTorch", theirs)


PREDICTING = ("resnet50", "msmce-resnet50", "ms1former", "mspectraai")
INPUTS = {f"{name}.h5": partial(write, rows=rows) for name, rows in ROWS.items()}
INPUTS["fact.h5"] = f"{TRAIN} few.h5 --model fact {FROZEN} --epochs 1 -o fact.h5"
for name in PREDICTING:
    INPUTS[f"{name}.h5"] = f"{TRAIN} few.h5 --model {name} --epochs 1 -o {name}.h5"
    INPUTS[f"{name}.pt"] = plain(name, "train", "few", f"{name}.pt", 0, 2)

CASES = [
    *(training(name) for name in NETWORKS if name not in FOUNDATION),
    *map(prediction, PREDICTING),
    Case(
        "predict fact",
        "ms-predict fact.h5 some.h5",
        "transformers",
        script("../foundation_peer.py", CLAP, "fact.h5", "some.npz", "cpu", "out/a.tsv"),
    ),
    beside_reading("train clap", f"{TRAIN} few.h5 --model clap --epochs 1 -o out/a.h5", "few.h5"),
    *(
        beside_reading(
            f"ms-pretrain {name}",
            f"ms-pretrain -q few.h5 --model {name} --weights random --epochs 1 -o out/a.h5",
            "few.h5",
        )
        for name in FOUNDATION[1:]
    ),
]
