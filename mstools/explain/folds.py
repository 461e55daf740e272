"""What a bundle keeps of each fit, so that it can be explained without its spectra.

This runs after every fit of every training, so it looks at a few rows and keeps a few columns.
"""

import json
import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.frame import Frame
from mstools.core.recipe import State, Step
from mstools.core.rows import Rows
from mstools.core.table import numbers, take, text
from mstools.explain.interface import Effort, Subject, outputs_of
from mstools.explain.methods import explainer_of, quick_method_for
from mstools.explain.peaks import Peaks, peaks_of
from mstools.explain.routes import Route, Shares, level_in, sources
from mstools.explain.study import (
    FEWEST_ROWS,
    Ranking,
    evenly_spaced,
    figures_of,
    is_on_disk,
    of_whole_peaks,
    ranked,
    rows_within,
    shares_of,
    subject_of,
)
from mstools.steps.chain import apply_steps

log = logging.getLogger(__name__)
FINAL_PEAKS, FOLD_PEAKS = 2000, 400
_FINAL_ROWS, _FOLD_ROWS, _VALUES = 256, 48, 1 << 21
# Of more folds than this, which then differ in few rows, about so many are looked at.
_FOLDS = 16
_NETWORK_SHARE = 0.02  # of the rows that it was shown in all its epochs
_MOST_GROUP_MEANS = 1 << 26


def importances_of(
    steps: Sequence[Step], model: Fitted, training: Frame, scored: Frame | None, compute: Compute
) -> State:
    """The frames are as they were before `steps`. The final fit scores no rows."""
    if not model.classes or (scored and not _is_looked_at(training, scored)):
        return {}
    try:
        with np.errstate(all="ignore"):
            return _importances(steps, model, training, scored, compute)
    except Exception as error:  # the model is worth having even if it cannot be explained
        log.info(f"no importances are kept of one fit: {error!r}")
        return {}


def _is_looked_at(training: Frame, scored: Frame) -> bool:
    """Decide by the scored rows, so that neither the order of fits nor -j matters."""
    first = take(scored.obs, slice(1))
    name = [*text(first, "group").tolist(), *text(first, "file").tolist()]
    key = zlib.crc32(ascii([name, numbers(first, "spectrum").tolist()]).encode())
    # Similar names have similar checksums, which the multiplication scatters.
    chance = (key * 0x9E3779B1 % 2**32) / 2**32
    return chance * training.rows.count < _FOLDS * scored.rows.count


def _importances(
    steps: Sequence[Step], model: Fitted, training: Frame, scored: Frame | None, compute: Compute
) -> State:
    early, late = steps[: level_in(steps)], steps[level_in(steps) :]
    count, width = training.rows.count, training.rows.width
    effort = Effort(quick_method_for(model), 1, model.seed, compute)
    # A regression on a few rows would differ between folds by its own noise.
    few = scored is not None and effort.method != "pattern"
    most = rows_within(_VALUES, width * outputs_of(model), _FOLD_ROWS if few else _FINAL_ROWS)
    training = replace(training, controls=None, on_reject=lambda rows, error: None)
    whole = not is_on_disk(training.rows, count + (scored.rows.count if scored else 0))
    near = training if whole else _beginning(training, max(count // 64, most))
    if few:
        most = _affordable(model, count, min(most, max(count // 8, FEWEST_ROWS)))
    sample = apply_steps(early, near.subset(evenly_spaced(near.labels, most)))
    sample = replace(sample, rows=Rows.of(sample.rows.array()))
    route = Route(late, sample.positions, model.columns)
    subject, shares = _explained(route, model, sample, effort, _affordable(model, count, most))
    peaks, figures = peaks_of(sample), None
    shares = of_whole_peaks(shares, peaks, route, effort)
    if scored:
        return _strongest(ranked(shares, peaks, None), peaks, sources(early, training.positions))
    groups = len(text(training.obs, "group").present())
    if whole and (groups == count or groups * int(peaks.starts.sum()) <= _MOST_GROUP_MEANS):
        everything = sample if sample.rows.count == count else apply_steps(early, training)
        figures = figures_of(everything, peaks, model.classes)
    ranking = ranked(shares, peaks, figures)[: max(FINAL_PEAKS // outputs_of(model), 500)]
    about = {"method": effort.method, "steps": len(steps), "whole": whole}
    return {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "reference": np.array([subject.mean, subject.spread]),
        "starts": np.packbits(peaks.starts),
        "columns": ranking.columns.astype(np.int32),
        "figures": np.concatenate([ranking.effects[None], ranking.figures], dtype=np.float32),
    }


def _explained(
    route: Route, model: Fitted, sample: Frame, effort: Effort, most: int
) -> tuple[Subject, Shares]:
    frames = route.frames(sample)
    subject = subject_of(model, x := frames[-1].rows.array(), effort)
    chosen = evenly_spaced(sample.labels, most) if model.training else slice(None)
    inputs = {number: frames[number].rows.array()[chosen] for number in route.projections()}
    return subject, shares_of(route, subject, explainer_of(subject, x[chosen]), x[chosen], inputs)


def _affordable(model: Fitted, count: int, most: int) -> int:
    """Return how many rows a network's gradients are worth."""
    if not model.training:
        return most
    epochs = 1 if model.params["freeze"] == "backbone" else len(model.training["epochs"])
    return min(max(int(_NETWORK_SHARE * epochs * count / outputs_of(model)), 4), most)


def _beginning(frame: Frame, count: int) -> Frame:
    """Return the first rows, which can be had without reading the others."""
    count = min(count, frame.rows.count)

    def blocks() -> Iterator[Block]:
        for at, block in frame.rows.located():
            yield block.rows(np.arange(at.start, at.stop) < count)
            if at.stop >= count:
                return

    rows = Rows(count, frame.rows.width, blocks)
    return replace(frame, rows=rows, obs=take(frame.obs, slice(count)))


def _strongest(ranking: Ranking, peaks: Peaks, origins: Array) -> State:
    """Keep the first and last input column of the leading peaks, and their directions."""
    ranking, (first, last) = ranking[:FOLD_PEAKS], peaks.bounds
    ends = origins[0, first[ranking.peaks]], origins[2, last[ranking.peaks]]
    return {"peaks": np.vstack([*ends, np.sign(ranking.effects)]).astype(np.int32)}
