"""The bundle file: named arrays and JSON."""

from pathlib import Path

from mstools.core.bundle import Bundle, Fitted, Validation
from mstools.store import container


def write_bundle(path: Path, bundle: Bundle) -> None:
    validation = bundle.validation
    records = {
        "recipe": bundle.recipe,
        "history": bundle.history,
        "model": bundle.model,
        "probe": bundle.probe,
        "plan": validation.plan,
        "trained_on": validation.trained_on,
        "cv": validation.cv,
        "test": validation.test,
    }
    with container.create(path, "bundle", validation.obs, records):
        pass


def read_bundle(path: Path) -> Bundle:
    with container.open_as(path, "bundle") as (_, obs, records), container.reading():
        plan = container.plan_from(records["plan"])
        return Bundle(
            container.recipe_from(records["recipe"]),
            Fitted(**records["model"]),
            records["probe"],
            Validation(obs, records["trained_on"], plan, records["cv"], records["test"]),
            tuple(records["history"]),
        )
