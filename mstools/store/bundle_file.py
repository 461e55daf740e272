"""The bundle file: named arrays and JSON."""

from pathlib import Path

from mstools.core.bundle import (
    Bundle,
    Calibration,
    Fitted,
    Gate,
    Landmarks,
    Seen,
    Start,
    Validation,
)
from mstools.core.recipe import Step
from mstools.core.search import Search, Trial, Tuning
from mstools.store import container

_HELD_OUT = ("cv", "test", "fold_tests")


def write_bundle(path: Path, bundle: Bundle) -> None:
    validation = bundle.validation
    records = {
        "recipe": bundle.recipe,
        "history": bundle.history,
        "model": bundle.model,
        "probe": bundle.probe,
        "plan": validation.plan,
        "trained_on": validation.trained_on,
        "fold_training": validation.fold_training,
        "tuning": bundle.tuning,
        "earlier": validation.earlier,
        "starts": bundle.starts,
        "teacher": bundle.teacher,
        "importances": bundle.importances,
        "calibration": bundle.calibration,
        "gate": bundle.gate,
        "measures": bundle.measures,
    } | {name: getattr(validation, name) for name in _HELD_OUT}
    with container.create(path, "bundle", validation.obs, records):
        pass


def read_bundle(path: Path) -> Bundle:
    with container.open_as(path, "bundle") as (_, obs, records), container.reading():
        plan = container.plan_from(records["plan"])
        cv, test, fold_tests = (records[name] for name in _HELD_OUT)
        folds = records.get("fold_training")
        earlier = Seen(**seen) if (seen := records.get("earlier")) else None
        return Bundle(
            container.recipe_from(records["recipe"]),
            Fitted(**records["model"]),
            records["probe"],
            Validation(obs, records["trained_on"], plan, cv, test, fold_tests, folds, earlier),
            tuple(records["history"]),
            _tuning_from(records.get("tuning")),
            [
                Start([Step(**step) for step in start["steps"]], start["state"], start["rows"])
                for start in records.get("starts", ())
            ],
            records.get("teacher"),
            records.get("importances", ()),
            Calibration(**own) if (own := records.get("calibration")) else None,
            _gate_from(records.get("gate")),
            records.get("measures", {}),
        )


def _gate_from(record: container.Records | None) -> Gate | None:
    if not record:
        return None
    landmarks = record.pop("landmarks")
    return Gate(**record, landmarks=landmarks and Landmarks(**landmarks))


def _tuning_from(record: container.Records | None) -> Tuning | None:
    if not record:
        return None
    trials, choices = ([Trial(**trial) for trial in record[key]] for key in ("trials", "choices"))
    return Tuning(Search(**record["search"]), trials, choices)
