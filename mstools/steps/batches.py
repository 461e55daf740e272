"""Gives every batch the same mean and spread in each feature. No label is read.

A careless correction writes the batch into the values, and a forest then learns each batch's share
of the classes. So zeros and gaps stay as they are, since shifted they would be a constant that
names the batch. The low values of a skewed feature would do the same, so it is corrected in logs.
As in ComBat, a difference is removed only as far as it exceeds sampling noise.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.columns import cells_of, column_named
from mstools.core.errors import MsError, counted, listing
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step, names_as_array, names_in
from mstools.core.roles import is_control
from mstools.core.rows import Rows
from mstools.core.table import Table, distinct, text
from mstools.steps.interface import Kind
from mstools.steps.statistics import spread

log = logging.getLogger(__name__)
# Within fewer groups than this, the spread is mostly that of replicates.
FEWEST_GROUPS = 3
# These turn what was not detected into some other constant.
_FILLING = ("impute", "standardize")
_BY_CHANCE = 0.01
_MOST_LOG = 80  # within float32
_BEYOND_DOUBT = 3  # standard errors


def check_batches(obs: Table, earlier: Sequence[Step], params: Params) -> None:
    name = column_named(obs, params["column"])
    if filling := [step.name for step in earlier if step.name in _FILLING]:
        raise MsError(
            f"after --{filling[0]}, undetected values cannot be told from measured ones",
            f"put --batch before --{filling[0]}",
        )
    cells, labels = text(obs, name), text(obs, "label")
    known = cells.filled & labels.filled
    if len(labels.present()) < 2 or not known.any():
        return
    batches, classes = cells.codes[known], labels.codes[known]
    first = distinct(batches, classes, text(obs, "group").codes[known])[1]
    groups = np.zeros((len(cells.names), len(labels.names)))
    np.add.at(groups, (batches[first], classes[first]), 1)
    pure = np.flatnonzero(np.count_nonzero(groups, axis=1) == 1)
    for batch in pure:
        code = groups[batch].argmax()
        # A rare class may miss a small batch by chance.
        chance = (groups[:, code].sum() / groups.sum()) ** groups[batch, code]
        if chance < _BY_CHANCE or groups[pure, code].sum() == groups[:, code].sum():
            raise MsError(
                f"the {name} '{cells.names[batch]}' coincides with the class "
                f"'{labels.names[code]}', so correcting one removes the other",
                "measure every class in every batch, or drop that batch with ms-label",
            )
    expected = np.outer(groups.sum(axis=1), groups.sum(axis=0)) / groups.sum()
    freedom = np.prod([np.count_nonzero(groups.sum(axis=axis)) - 1 for axis in (0, 1)])
    chi_squared = ((groups - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    if chi_squared > freedom + 4 * np.sqrt(2 * freedom) + 1:
        log.warning(
            f"the classes' shares differ by {name}, so what is left of it can raise a score; "
            f"check with ms-split --leave-out {name}"
        )
    elif len(pure):
        names = listing(cells.names[batch] for batch in pure)
        log.warning(f"the {name} {names} holds one class only, whose signal will be weakened")


def _add(totals: Array, block: Block, *terms: Array) -> None:
    """Add the column sums of each term, which is shaped like the block's values, to its total."""
    for total, term in zip(totals, terms, strict=True):
        replace(block, values=term).add_columns_to(total)


def _skewed(rows: Rows) -> Array:
    """Mark the features whose detected values are positive, and more symmetric as logarithms."""
    powers, signs = np.zeros((2, 3, rows.width)), np.zeros((2, rows.width))
    for block in rows.blocks():
        found = block.values > 0
        _add(signs, block, found, block.values < 0)
        plain = np.fmax(block.values, 0, dtype=np.float64)
        for sums, values in zip(powers, (plain, np.log(plain + ~found)), strict=True):
            squares = values * values
            _add(sums, block, values, squares, squares * values)
    counts, negative = signs[0], signs[1] > 0
    mean, squares, cubes = (powers / np.maximum(counts, 1)).swapaxes(0, 1)
    third = abs(cubes - 3 * mean * squares + 2 * mean**3)
    variance = np.maximum(squares - mean**2, 0)
    plain, logged = np.divide(third, variance**1.5, np.zeros_like(third), where=variance > 0)
    skewed: Array = ~negative & (logged <= plain)
    return skewed


def _on_scale(values: Array, logged: Array) -> tuple[Array, Array]:
    """Return the values as they are corrected, zero where they are not, and which those are."""
    found = (values > 0) | ((values < 0) & ~logged)
    values = values.astype(np.float64)
    values[~found] = 0
    return np.log(values, out=values, where=found & logged), found


def _sums(frame: Frame, batches: Array, count: int, logged: Array) -> tuple[Array, Array]:
    """Sum up each batch's detected values, and say which rows have any.

    The sums are the number of values, of groups behind them, the values and their squares.
    """
    sets, _ = distinct(batches, text(frame.obs, "group").codes)
    shares = 1 / np.bincount(sets)[sets]
    sums, filled = np.zeros((4, count, frame.rows.width)), np.zeros(len(batches), bool)
    for at, block in frame.rows.located():
        for batch in set(batches[at].tolist()) - {-1}:
            part = block.rows(own := np.flatnonzero(batches[at] == batch))
            values, found = _on_scale(part.values, part.of_column(logged))
            filled[at.start + own] = replace(part, values=found).reduce_rows(np.logical_or, bool)
            groups = found * part.per_value(shares[at][own])
            _add(sums[:, batch], part, found, groups, values, values * values)
    return sums, filled


def _correction(sums: Array, mean: Array, scale: Array, own_share: Array) -> tuple[Array, Array]:
    """Return the gains and offsets that bring batches to this mean and scale.

    `own_share` is the part that each batch had in that mean and scale.
    """
    counts, groups, totals, squares = sums
    some, unit = np.maximum(counts, 1), np.where(scale > 0, scale, 1)
    middle = totals / some
    own = np.sqrt(spread(totals, squares, some) / np.maximum(counts - 1, 1))
    # One patient's values cannot be told from a batch effect.
    centred = (groups > 1 + 1e-9) & ~np.isnan(mean)
    scaled = centred & (groups > FEWEST_GROUPS - 1e-9) & (own > 0) & (scale > 0)
    noise = (1 - own_share) / np.maximum(groups, 1) + 1e-12
    # A feature that one batch has to itself says nothing of how batches differ.
    weights = groups * (1 - own_share)
    shift = np.where(centred, mean - middle, 0)
    shift *= np.where(scale > 0, _credible(shift / unit, noise, centred * weights), 1)
    stretch = np.log(np.divide(scale, own, out=np.ones_like(own), where=scaled))
    gain = np.exp(stretch * _credible(stretch, noise, scaled * weights))
    return gain, middle * (1 - gain) + shift


def _credible(effects: Array, noise: Array, weights: Array) -> Array:
    """Return the share of each effect that is not sampling noise, whose variance is given."""
    excess = (weights * (effects**2 - noise)).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    signal = np.maximum(excess, 0)[:, None]
    return np.where(effects**2 > _BEYOND_DOUBT**2 * noise, 1, signal / (signal + noise))


def _sizes(frame: Frame, batches: Array, count: int, filled: Array) -> Array:
    """Count each batch's groups that have any signal."""
    first = distinct(batches[filled], text(frame.obs, "group").codes[filled])[1]
    return np.bincount(batches[filled][first], minlength=count)


def fit_batches(frame: Frame, params: Params) -> State:
    cells = cells_of(frame.obs, params["column"])
    names = cells.present()
    batches = cells.coded_by(names)
    logged = _skewed(frame.rows)
    sums, filled = _sums(frame, batches, len(names), logged)
    for name, size in zip(names, _sizes(frame, batches, len(names), filled), strict=True):
        if size < (fewest := min(FEWEST_GROUPS, params["fewest"])):
            raise MsError(
                f"the {params['column']} '{name}' has {counted(int(size), 'group')} to learn "
                f"from, and needs {fewest} in every fit",
                "merge it with another batch, or drop it with ms-label",
            )
    counts, _, totals, squares = sums
    within = spread(totals, squares, np.maximum(counts, 1)).sum(axis=0)
    scale = np.sqrt(within / np.maximum(np.maximum(counts - 1, 0).sum(axis=0), 1))
    mean = totals.sum(axis=0) / np.where(counts.any(axis=0), counts.sum(axis=0), np.nan)
    gain, offset = _correction(sums, mean, scale, counts / np.maximum(counts.sum(axis=0), 1))
    learned = {"logged": logged, "mean": mean, "scale": scale, "gain": gain, "offset": offset}
    return {"names": names_as_array(names)} | learned


def correct(frame: Frame, step: Step) -> Frame:
    name, state = step.params["column"], step.state
    cells, known = cells_of(frame.obs, name), names_in(state["names"])
    unnamed = np.flatnonzero(~cells.filled)
    frame.reject(unnamed, f"its {name} is not named", "give it in the sample sheet")
    gain, offset = state["gain"], state["offset"]
    if new := sorted(set(cells.present()) - set(known)):
        more = _new_batches(frame, step, new)
        gain, offset = np.vstack([gain, more[0]]), np.vstack([offset, more[1]])
    batches = cells.coded_by(known + new)

    def blocks() -> Iterator[Block]:
        for at, block in frame.rows.located():
            own = block.per_value(batches[at])
            place = own[:, 0] if isinstance(block, Dense) else (own, block.indices)
            logged = block.of_column(state["logged"])
            values, found = _on_scale(block.values, logged)
            values *= gain[place]
            values += offset[place]
            np.exp(values.clip(-_MOST_LOG, _MOST_LOG), out=values, where=logged)
            result = values.astype(np.float32)
            np.copyto(result, block.values, where=~found | (own < 0))
            yield replace(block, values=result)

    return frame.of_blocks(blocks) if len(gain) else frame


def _new_batches(frame: Frame, step: Step, names: list[str]) -> tuple[Array, Array]:
    """Correct batches from their own rows, and reject those that are partial or small."""
    column, fewest = step.params["column"], step.params["fewest"]
    members = cells_of(frame.obs, column).coded_by(names)
    batches = np.where(is_control(frame.obs), -1, members)
    sums, filled = _sums(frame, batches, len(names), step.state["logged"])
    gain, offset = _correction(sums, step.state["mean"], step.state["scale"], np.zeros(1))
    lacking = cells_of(frame.lacking or {}, column)
    for code, size in enumerate(_sizes(frame, batches, len(names), filled).tolist()):
        new, rows = f"the {column} '{names[code]}' is new", np.flatnonzero(members == code)
        # A missing row whose batch is unknown could belong to any.
        if len(lacking) and (names[code] in lacking.present() or not lacking.filled.any()):
            frame.reject(rows, f"{new} and incomplete", "give all of it at once, as one input")
        elif size < fewest:
            problem = f"{new} and has {counted(size, 'group')}, fewer than {fewest}"
            frame.reject(rows, problem, "measure more, or train with a lower MIN in --batch")
        else:
            continue
        gain[code], offset[code] = 1, 0
    return gain, offset


BATCH = Kind(correct, fit_batches, gaps=True, joint=True, check=check_batches)
