"""Recipe steps. A new step is a Kind in some file here, and one line in STEPS."""

from importlib import import_module

from mstools.core.errors import MsError
from mstools.steps.interface import Kind

STEPS = {
    "tic": "scaling.TIC",
    "max": "scaling.MAX",
    "sqrt": "scaling.SQRT",
    "log": "scaling.LOG",
    "standardize": "scaling.STANDARDIZE",
    "impute": "gaps.IMPUTE",
    "abundance": "selection.ABUNDANCE",
    "ttest": "selection.TTEST",
}


def kind_of(name: str) -> Kind:
    if name not in STEPS:
        raise MsError(f"the step '{name}' is unknown to this version", "upgrade mstools")
    module, attribute = STEPS[name].split(".")
    kind: Kind = getattr(import_module(f"{__name__}.{module}"), attribute)
    return kind
