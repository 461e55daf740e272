"""What ms-info says of raw files. Every scan is decoded, which shows that they are whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mstools import readers
from mstools.binning.kinds import filter_kind
from mstools.binning.resample import is_profile
from mstools.core.errors import MsError, about
from mstools.core.parallel import Workers
from mstools.core.spectra import NOT_MS, Spectra, Wanted
from mstools.core.table import length, numbers
from mstools.readers.formats import Format
from mstools.readers.inputs import Input

_POLARITIES = {1: " positive", -1: " negative", 0: ""}
_MOST_FILTERS = 20
_Part = tuple[str, Format, Path, Any]


@dataclass
class _Survey:
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by topic and kind
    ends: dict[str, list[float]] = field(default_factory=dict)

    def add(self, spectra: Spectra) -> None:
        scans, points, counts = spectra.scans, spectra.points, self.counts
        for level, sign in zip(scans.levels.tolist(), scans.polarities.tolist(), strict=True):
            name = "not MS" if level == NOT_MS else f"MS{level}" if level else "spectra"
            counts["scans", name + _POLARITIES[sign]] += 1
        if scans.filters:
            counts.update(("filters", filter_kind(f)) for f in scans.filters.tolist() if f)
        counts.update(("warnings", warning) for warning in spectra.warnings)
        counts["points", ""] += len(points.intensities)
        ranges = {name: numbers(scans.columns, name) for name in ("rt", "x", "y")}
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
            if len(values := values[~np.isnan(values)]):
                self.reach(name, [values.min().item(), values.max().item()])

    def reach(self, name: str, ends: list[float]) -> None:
        ends = [*self.ends.get(name, []), *ends]
        self.ends[name] = [min(ends), max(ends)]

    def of(self, topic: str) -> dict[str, int]:
        return {kind: count for (own, kind), count in sorted(self.counts.items()) if own == topic}


def describe_inputs(
    inputs: Sequence[Input], axis_file: str | None, workers: Workers
) -> dict[str, Any]:
    parts: list[_Part] = []
    for item in inputs:
        with about(item.name):
            item.size()
            format = readers.detect(path := Path(item.path))
            parts += [(item.name, format, path, part) for part in readers.parts(format, path)]
    whole = _Survey()
    for survey in workers.map(_survey, Wanted(axis_file=axis_file), parts, "reading"):
        whole.counts += survey.counts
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
        "format": ", ".join(dict.fromkeys(part[1].name for part in parts)),
        "whole": True,
        "spectra": sum(scans.values()),
        "scans": scans,
        "mode": " and ".join(whole.of("mode")),
        "points": whole.counts["points", ""],
        **whole.ends,
        **{name: value for name, value in optional.items() if value},
    }


def _survey(wanted: Wanted, task: _Part) -> _Survey:
    name, format, path, part = task
    survey = _Survey()
    with about(name):
        for spectra in readers.read(format, path, part, wanted):
            survey.add(spectra)
    return survey
