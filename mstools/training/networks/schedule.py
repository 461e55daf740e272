"""Judges each epoch: whether it is the best so far, whether to slow down, whether to stop."""

from dataclasses import dataclass, field

from mstools.core.recipe import Params

# An epoch with a loss that is this many times that of guessing is never kept.
_DIVERGED = 100
_LEAST_GAIN = 1e-4


@dataclass
class Schedule:
    """All of it is plain data, which a checkpoint saves."""

    learning_rate: float
    step: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # of this epoch
    epochs: list[Params] = field(default_factory=list)
    kept_epoch: int = 0  # from 1
    lowest_loss: float | None = None
    stalled: int = 0
    finished: bool = False

    def judge(self, scores: Params, params: Params, guessing: float, loss: float) -> bool:
        """Record an epoch, and say whether to keep its weights, which have this `loss`."""
        self.epochs.append(scores | {"learning_rate": self.learning_rate})
        count, validated = len(self.epochs), "validation_loss" in scores
        self.finished = count == params["epochs"]
        best = max(scores["training_loss"], loss) < _DIVERGED * guessing
        best &= validated or self.finished
        if best and self.kept_epoch:
            best = _merit(scores, params) > _merit(self.epochs[self.kept_epoch - 1], params)
        self.kept_epoch = count if best else self.kept_epoch
        if validated:
            self._slow_down(scores["validation_loss"], params)
            waited = count - self.kept_epoch
            steps = waited * self.step // count
            self.finished |= waited >= params["patience"] and steps >= params["patience_steps"]
        return bool(best)

    def _slow_down(self, loss: float, params: Params) -> None:
        """As PyTorch's ReduceLROnPlateau does."""
        if self.lowest_loss is None or loss < self.lowest_loss * (1 - _LEAST_GAIN):
            self.lowest_loss, self.stalled = loss, 0
            return
        self.stalled += 1
        if 0 < params["plateau"] < self.stalled:
            self.learning_rate, self.stalled = self.learning_rate * params["plateau_factor"], 0


def _merit(scores: Params, params: Params) -> tuple[float, float]:
    accuracy = scores["validation_accuracy"] if params["monitor"] == "accuracy" else 0
    return round(accuracy, 6), -scores["validation_loss"]
