"""Answers only those files that stand still, before and while they are read."""

from collections.abc import Iterator, Sequence

from mstools.core.errors import DeferredError, MsError
from mstools.core.parallel import Workers
from mstools.core.table import Table, take, text
from mstools.prediction.answers import Predictor
from mstools.readers.inputs import Input
from mstools.readers.stamps import STILL_WRITTEN, Stamp, stamp_of, unless_unsettled


def of_settled_files(
    predictor: Predictor, inputs: Sequence[Input], seconds: float, workers: Workers
) -> Iterator[Table | MsError]:
    stamped = [(item, stamp_of(item.path, predictor.axis_file)) for item in inputs]
    settled = [(unless_unsettled(item, stamp, seconds), stamp) for item, stamp in stamped]
    return of_still_files(predictor, settled, workers)


def of_still_files(
    predictor: Predictor, stamped: Sequence[tuple[Input, Stamp]], workers: Workers
) -> Iterator[Table | MsError]:
    """As `Predictor.of_sources`, for inputs with the stamps that they had beforehand."""
    by_name, failure = {item.name: (item, stamp) for item, stamp in stamped}, None
    for result in predictor.of_sources([], [item for item, _ in stamped], workers):
        if isinstance(result, MsError):
            failure = result
            continue
        files = text(result, "file")
        moved = {
            name: error
            for name in files.present()
            if (error := _moved(*by_name[name], predictor.axis_file))
        }
        if (still := files.coded_by(list(moved)) < 0).any():
            yield from filter(None, [failure])
            yield take(result, still) if moved else result
        for name, error in moved.items():
            yield from predictor.unanswered(by_name[name][0], error)
        failure = None


def _moved(item: Input, before: Stamp, axis_file: str | None) -> MsError | None:
    if item.error or (after := stamp_of(item.path, axis_file)).text == before.text:
        return None
    if after.text and after.size >= before.size:
        return DeferredError(*STILL_WRITTEN, item.name)
    change = "shrank" if after.text else "vanished"
    return MsError(f"it {change} while being read", "copy it again", item.name)
