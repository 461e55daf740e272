"""The values that one setting may take, as typed after --search KEY=."""

import math
from collections.abc import Callable

from mstools.core.errors import UsageError
from mstools.core.record import record

Value = float | str
USUAL_POINTS = 5
_WHOLE_IN_FULL = 20


@record
class Listed:
    values: list[Value]

    def at(self, share: float) -> Value:
        return self.values[min(int(share * len(self.values)), len(self.values) - 1)]

    def grid(self, points: int | None) -> list[Value]:
        return self.values


@record
class Interval:
    low: float
    high: float
    log: bool
    whole: bool

    def _between(self, low: float, high: float, share: float) -> float:
        return low * math.pow(high / low, share) if self.log else low + (high - low) * share

    def at(self, share: float) -> Value:
        """Map 0 to 1 onto the values. Whole numbers get equal parts, the ends too."""
        if self.whole:
            return min(int(self._between(self.low, self.high + 1, share)), int(self.high))
        # Tables give six digits, and ms-train should repeat a trial from those.
        return float(f"{self._between(self.low, self.high, share):.6g}")

    def grid(self, points: int | None) -> list[Value]:
        if not points and self.whole and not self.log and self.high - self.low <= _WHOLE_IN_FULL:
            return list(range(int(self.low), int(self.high) + 1))
        points = points or USUAL_POINTS
        shares = [point / (points - 1) for point in range(points)]
        if self.whole:
            return list(dict.fromkeys(round(self._between(self.low, self.high, s)) for s in shares))
        return list(dict.fromkeys(map(self.at, shares)))


Axis = Listed | Interval


def axis_from(key: str, text: str, parse: Callable[[str], Value]) -> Axis:
    """Read A,B,C or LO:HI or LO:HI:log. A range is of whole numbers if `parse` gives such."""
    if ":" not in text:
        return Listed(list(dict.fromkeys(parse(part.strip()) for part in text.split(","))))
    first, second, *scale = (part.strip() for part in text.split(":"))
    low, high = parse(first), parse(second)
    if isinstance(low, str) or isinstance(high, str) or low >= high or scale not in ([], ["log"]):
        raise UsageError(
            f"--search {key} cannot be '{text}'", "give A,B,C or LO:HI or LO:HI:log, LO below HI"
        )
    if scale and low <= 0:
        raise UsageError(f"--search {key}={text} starts at 0", "start above 0, or leave out :log")
    return Interval(low, high, bool(scale), isinstance(low, int) and isinstance(high, int))
