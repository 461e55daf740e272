"""What ms-info says of raw files. Every scan is decoded, which shows that they are whole."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mstools import readers
from mstools.binning.crashes import crash_error, each_alone
from mstools.binning.kinds import filter_kind
from mstools.binning.resample import is_profile
from mstools.binning.shares import Task, shared_out
from mstools.core.errors import MsError, about
from mstools.core.parallel import Workers
from mstools.core.parallel.processes import Crash
from mstools.core.spectra import NOT_MS, Spectra, Wanted
from mstools.core.table import length, numbers
from mstools.readers.inputs import Input

_POLARITIES = {1: " positive", -1: " negative", 0: ""}
_MOST_FILTERS = 20
_RANGED = ("rt", "x", "y")


@dataclass
class _Survey:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by topic and kind
    ends: dict[str, list[float]] = field(default_factory=dict)
    format: str = ""
    error: MsError | None = None

    def add(self, spectra: Spectra) -> None:
        scans, points, counts = spectra.scans, spectra.points, self.counts
        kinds = Counter(zip(scans.levels.tolist(), scans.polarities.tolist(), strict=True))
        for (level, sign), count in kinds.items():
            name = "not MS" if level == NOT_MS else f"MS{level}" if level else "spectra"
            counts["scans", name + _POLARITIES[sign]] += count
        if scans.filters:
            for name, count in Counter(filter(None, scans.filters.tolist())).items():
                counts["filters", filter_kind(name)] += count
        counts.update(("warnings", warning) for warning in spectra.warnings)
        counts["points", ""] += len(points.intensities)
        ranges = {name: numbers(scans.columns, name) for name in _RANGED if name in scans.columns}
        if features := spectra.features:
            counts["mode", "feature table"] += 1
            counts["features", ""] += length(features)
            counts["missing", ""] += int(np.isnan(points.intensities).sum())
            ranges |= {"positions": numbers(features, "mz"), "rt": numbers(features, "rt")}
        elif points.first_invalid() is not None:
            raise MsError("a spectrum holds NaN or infinity", "export it again without such values")
        elif len(points.positions):
            profile = spectra.mode == "profile" or is_profile(points.longest(), spectra.mode)
            counts["mode", "profile" if profile else "centroid"] += 1
            ranges = {"positions": points.positions} | ranges
        if spectra.error_ppm:
            ranges["error_ppm"] = np.array([spectra.error_ppm])
        for name, values in ranges.items():
            if len(values) and not np.isnan(low := np.fmin.reduce(values)):
                self.reach(name, [low.item(), np.fmax.reduce(values).item()])

    def reach(self, name: str, ends: list[float]) -> None:
        ends = [*self.ends.get(name, []), *ends]
        self.ends[name] = [min(ends), max(ends)]

    def of(self, topic: str) -> dict[str, int]:
        return {kind: count for (own, kind), count in sorted(self.counts.items()) if own == topic}


def describe_inputs(
    inputs: Sequence[Input], axis_file: str | None, workers: Workers
) -> dict[str, Any]:
    tasks, wanted = shared_out(inputs, workers), Wanted(axis_file=axis_file)
    whole, formats = _Survey(), []
    with closing(each_alone(workers, _surveys, wanted, tasks, _crashed)) as surveys:
        for task, survey in zip(chain(*tasks), surveys, strict=True):
            if survey.error:
                with about(inputs[task.input].name):
                    raise survey.error
            formats.append(survey.format)
            whole.counts.update(survey.counts)
            for name, ends in survey.ends.items():
                whole.reach(name, ends)
    if not (scans := whole.of("scans")):
        raise MsError("it holds no spectra", "check that it is the right file", inputs[0].name)
    filters = Counter(whole.of("filters")).most_common(_MOST_FILTERS)
    optional = {
        "files": len(inputs) * (len(inputs) > 1),
        "features": whole.counts["features", ""],
        "missing": whole.counts["missing", ""],
        "filters": [f"{name} ({count:,})" for name, count in filters],
        "error_ppm": whole.ends.pop("error_ppm", [0])[-1],
        "warnings": list(whole.of("warnings")),
    }
    return {
        "kind": "raw",
        "format": ", ".join(dict.fromkeys(formats)),
        "whole": True,
        "spectra": sum(scans.values()),
        "scans": scans,
        "mode": " and ".join(whole.of("mode")),
        "points": whole.counts["points", ""],
        **whole.ends,
        **{name: value for name, value in optional.items() if value},
    }


@np.errstate(all="ignore")  # damaged values are refused in one line
def _surveys(wanted: Wanted, tasks: list[Task]) -> list[_Survey]:
    surveys = [_Survey() for _ in tasks]
    for task, survey in zip(tasks, surveys, strict=True):
        try:
            for spectra in task.read(wanted):
                survey.add(spectra)
            survey.format = (task.format or readers.detect(Path(task.path))).name
        except MsError as error:
            survey.error = error.with_traceback(None)
    return surveys


def _crashed(task: Task, crash: Crash) -> _Survey:
    return _Survey(error=crash_error(task.path, task.size, crash))
