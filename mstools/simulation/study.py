"""Makes up patients whose spectra differ by class, by person and by replicate."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record

MZ_RANGE = 100.0, 1000.0
PEAKS = 300
RUN_SECONDS = 60.0
# Standard deviations of a peak's log height.
BETWEEN_PATIENTS, BETWEEN_REPLICATES, BETWEEN_SCANS = 0.4, 0.1, 0.1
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
    image: tuple[int, int] | None = None  # a slide's width and height


@record
class Sample:
    label: str
    group: str
    replicate: int
    times: Array
    mz: Array  # scans x peaks
    intensities: Array


def class_names(count: int) -> list[str]:
    return ["control", "case"] if count == 2 else [f"class{n + 1}" for n in range(count)]


class Population:
    """The peaks and markers, which no seed changes: another seed gives new patients."""

    def __init__(self, design: Design) -> None:
        random = np.random.default_rng(0)
        nominal = random.choice(np.arange(*MZ_RANGE), PEAKS, replace=False)
        self.design = design
        self.mz = np.sort(nominal + random.uniform(0.02, 0.48, PEAKS)).round(4)
        self.heights = random.normal(9, 1, PEAKS)
        self.markers = np.sort(random.permutation(PEAKS)[: design.markers])
        self.raised_in = np.arange(design.markers) % design.classes

    def name_of(self, group: int) -> str:
        return f"sim{self.design.seed}-{group + 1:03d}"

    def samples(self) -> Iterator[Sample]:
        design, names = self.design, class_names(self.design.classes)
        random = np.random.default_rng([1, design.seed])
        shape = design.scans, PEAKS
        times = np.arange(design.scans) * RUN_SECONDS / design.scans
        for group in range(design.groups):
            code = group % design.classes
            patient = self.heights + random.normal(0, BETWEEN_PATIENTS, PEAKS)
            patient[self.markers[self.raised_in == code]] += design.effect * BETWEEN_PATIENTS
            for replicate in range(1, design.replicates + 1):
                loading = random.normal(0, 0.3)
                sample = patient + loading + random.normal(0, BETWEEN_REPLICATES, PEAKS)
                heights = np.exp(sample + random.normal(0, BETWEEN_SCANS, shape))
                mz = self.mz * (1 + random.normal(0, MASS_ERROR, shape))
                name = self.name_of(group)
                yield Sample(names[code], name, replicate, times, mz, heights.astype(np.float32))
