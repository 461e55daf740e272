"""The arguments of ms-plot, from which each kind draws its figure."""

from collections.abc import Sequence

import numpy as np

from mstools.core.errors import MsError, counted
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.reports.inputs.sources import Source
from mstools.steps.windows import tolerance_at


@record
class Asked:
    sources: Sequence[Source]
    workers: Workers
    seed: int = 0
    against: Sequence[str] = ()
    as_published: bool = False
    axis: str | None = None
    axis_file: str | None = None
    clip: bool = False
    column: str | None = None
    fitted: bool = False
    image: str | None = None
    label_from: str | None = None
    landmarks: str | None = None
    level: str = "spectrum"
    mark: str | None = None
    mask: str | None = None
    metric: Sequence[str] = ()
    mz: Sequence[float] = ()
    name: Sequence[str] = ()
    of_class: str | None = None
    offset: tuple[float, float] | None = None
    points: int | None = None
    polarity: str | None = None
    positive: str | None = None
    ppm: bool = False  # the unit of the tolerance
    range: tuple[float, float] | None = None
    regions: str | None = None
    row: int | None = None
    samples: str | None = None
    scale: tuple[float, float] | None = None
    score: Sequence[str] = ()
    separately: bool = False
    set: str | None = None
    slide: str | None = None
    threshold: float | None = None
    tolerance: float | None = None
    top: int | None = None
    width: float | None = None

    @property
    def only(self) -> Source:
        if len(self.sources) > 1:
            raise MsError("this kind takes one input", "draw each by itself")
        return self.sources[0]

    @property
    def metrics(self) -> Sequence[str]:
        return self.metric or ["balanced_accuracy"]

    @property
    def margin(self) -> str:
        """Spell the tolerance, as it follows an ion."""
        return f" ± {self.tolerance:g}{' ppm' if self.ppm else ''}" if self.tolerance else ""

    def reach(self, at: float) -> float:
        """Return the tolerance at a position, or 0 if there is none."""
        params = {"tolerance": self.tolerance or 0, "ppm": self.ppm}
        return float(tolerance_at(np.array([at]), params)[0])

    def has(self, sort: str) -> bool:
        return any(own.sort == sort for own in self.sources)

    def named(self, usual: Sequence[str]) -> list[str]:
        """Return the models' names: those of --name, or else the usual ones."""
        names = list(self.name or usual)
        if len(names) != len(usual):
            problem = f"{counted(len(names), 'name')} cannot name {counted(len(usual), 'model')}"
            raise MsError(problem, "give a --name for each")
        if len({*names}) < len(names):
            raise MsError("two models have one name", "give each once, or its own --name")
        return names
