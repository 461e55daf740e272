"""All that ms-eval has found out about one model."""

from collections.abc import Iterator
from dataclasses import field, replace

from mstools.core.bundle import Bundle
from mstools.core.record import record
from mstools.evaluation.audit import Finding
from mstools.evaluation.predictions import Predictions
from mstools.evaluation.scores import Request, Score, score_by

LEFT_OUT = "_left_out"


@record
class Result:
    name: str
    sets: list[Predictions]
    bundle: Bundle | None
    findings: list[Finding]
    # By column: the predictions with each of its values left out, or why there are none.
    left_out: dict[str, Predictions | str] = field(default_factory=dict)


def left_out_scores(result: Result, request: Request) -> Iterator[Score]:
    """The metrics have names of their own, so that none is taken for the plan's."""
    for name, rows in result.left_out.items():
        if isinstance(rows, Predictions):
            for row in score_by(result.name, rows, name, replace(request, positive=None)):
                if row.metric in ("balanced_accuracy", "auc", "n"):
                    yield row._replace(metric=row.metric + LEFT_OUT)
