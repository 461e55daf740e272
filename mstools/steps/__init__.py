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
    "vector": "scaling.VECTOR",
    "median": "scaling.MEDIAN",
    "snv": "scaling.SNV",
    "min-max": "scaling.MIN_MAX",
    "feature-min-max": "scaling.FEATURE_MIN_MAX",
    "pqn": "quotients.PQN",
    "crop": "cropping.CROP",
    "savgol": "smoothing.SAVGOL",
    "despike": "smoothing.DESPIKE",
    "airpls": "baselines.AIRPLS",
    "arpls": "baselines.ARPLS",
    "snip": "baselines.SNIP",
    "tophat": "baselines.TOPHAT",
    "internal-standard": "standards.INTERNAL_STANDARD",
    "lock-mass": "standards.LOCK_MASS",
    "align": "alignment.ALIGN",
    "peaks": "peaks.PEAKS",
    "impute": "gaps.IMPUTE",
    "merge": "merging.MERGE",
    "abundance": "selection.ABUNDANCE",
    "ttest": "selection.TTEST",
    "variance": "selection.VARIANCE",
    "prevalence": "selection.PREVALENCE",
    "relieff": "relief.RELIEFF",
    "list": "positions.LIST",
    "pca": "components.PCA",
    "fusion": "components.FUSION",
    "average": "replicates.AVERAGE",
    "batch": "batches.BATCH",
    "blank-filter": "controls.BLANK_FILTER",
    "qc-filter": "controls.QC_FILTER",
    "drift": "drift.DRIFT",
    "embed": "embedding.EMBED",
}


def kind_of(name: str) -> Kind:
    if name not in STEPS:
        raise MsError(f"the step '{name}' is unknown to this version", "upgrade mstools")
    module, attribute = STEPS[name].split(".")
    kind: Kind = getattr(import_module(f"{__name__}.{module}"), attribute)
    return kind
