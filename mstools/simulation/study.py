"""Makes up patients whose spectra differ by class, by person and by replicate."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import UsageError
from mstools.core.record import record

# The places that peaks are drawn from, and how many are.
PEAKS = {
    "centroid": (np.arange(100.0, 1000.0), 300),
    "maldi": (np.geomspace(2200, 15_000, 320).round(), 80),
    "raman": (np.arange(450.0, 1760.0, 22), 30),
}
RUN_SECONDS = 60.0
# Standard deviations of a peak's log height.
BETWEEN_PATIENTS, BETWEEN_REPLICATES, BETWEEN_SCANS = 0.4, 0.1, 0.1
BETWEEN_SITES = 0.2
MASS_ERROR = 5e-6


@record
class Design:
    classes: int
    groups: int
    replicates: int
    scans: int
    markers: int
    effect: float
    seed: int
    kind: str = "centroid"
    sites: int = 1
    image: tuple[int, int] | None = None  # a slide's width and height


@record
class Sample:
    label: str
    group: str
    replicate: int
    times: Array
    positions: Array  # scans x peaks
    intensities: Array
    site: int = 0


def class_names(count: int) -> list[str]:
    return ["control", "case"] if count == 2 else [f"class{n + 1}" for n in range(count)]


class Population:
    """The peaks and markers, which no seed changes: another seed gives new patients."""

    def __init__(self, design: Design) -> None:
        random = np.random.default_rng(0)
        places, count = PEAKS[design.kind]
        if design.markers > count:
            raise UsageError(f"--kind {design.kind} has {count} peaks", "give fewer --markers")
        nominal = random.choice(places, count, replace=False)
        self.design = design
        self.positions = np.sort(nominal + random.uniform(0.02, 0.48, count)).round(4)
        self.heights = random.normal(9, 1, count)
        self.markers = np.sort(random.permutation(count)[: design.markers])
        self.raised_in = np.arange(design.markers) % design.classes

    def name_of(self, group: int) -> str:
        return f"sim{self.design.seed}-{group + 1:03d}"

    def samples(self) -> Iterator[Sample]:
        design, names = self.design, class_names(self.design.classes)
        random = np.random.default_rng([1, design.seed])
        scans, peaks = design.scans if design.kind == "centroid" else 1, len(self.positions)
        times = np.arange(scans) * RUN_SECONDS / scans
        # The first site is the standard, and the others differ from it in every study alike.
        sites = np.random.default_rng(3).normal(0, BETWEEN_SITES, (design.sites, peaks))
        sites[0] = 0
        for group in range(design.groups):
            code, site = group % design.classes, group // design.classes % design.sites
            patient = self.heights + sites[site] + random.normal(0, BETWEEN_PATIENTS, peaks)
            patient[self.markers[self.raised_in == code]] += design.effect * BETWEEN_PATIENTS
            who = names[code], self.name_of(group)
            for replicate in range(1, design.replicates + 1):
                loading = random.normal(0, 0.3)
                sample = patient + loading + random.normal(0, BETWEEN_REPLICATES, peaks)
                heights = np.exp(sample + random.normal(0, BETWEEN_SCANS, (scans, peaks)))
                positions = self.positions * (1 + random.normal(0, MASS_ERROR, (scans, peaks)))
                yield Sample(*who, replicate, times, positions, heights, site)
