"""The units that must stay together, and how they are dealt out."""

from __future__ import annotations  # or naming a generator would import numpy.random

import heapq

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record
from mstools.core.table import Table, distinct, numbers, text


def joined_by_copies(groups: Array, digests: Array) -> Array:
    """Number the groups, giving one number to those that hold the same spectrum."""
    units, _ = distinct(groups)
    order = np.argsort(digests, kind="stable")
    same = (np.diff(digests[order]) == 0) & (digests[order][1:] != 0)
    left, right = units[order][:-1][same], units[order][1:][same]
    if (left == right).all():
        return units
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(left)), (left, right)), shape=(units.max() + 1,) * 2)
    return distinct(csgraph.connected_components(links, directed=False)[1][units])[0]


def units_of(obs: Table) -> Array:
    return joined_by_copies(text(obs, "group").codes, numbers(obs, "digest"))


def class_counts(units: Array, classes: Array, shape: tuple[int, int]) -> Array:
    """Count the rows of each unit and class."""
    cells = np.ravel_multi_index((units, classes), shape, "wrap")
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


@record
class Strata:
    """Groups by class. A group with several labels counts for the rarest of them."""

    counts: Array  # groups x classes
    members: list[Array]  # groups, for each class from the rarest on
    classes: list[int]

    @staticmethod
    def of(units: Array, classes: Array) -> Strata:
        counts = class_counts(units, classes, (units.max() + 1, classes.max() + 1))
        by_rarity = np.argsort(np.count_nonzero(counts, axis=0), kind="stable")
        held = counts[:, by_rarity] > 0
        stratum = np.where(held.any(axis=1), held.argmax(axis=1), -1)
        members = [np.flatnonzero(stratum == rank) for rank in range(len(by_rarity))]
        return Strata(counts, members, by_rarity.tolist())

    def folds(self, count: int, random: np.random.Generator) -> Array:
        """Deal each group, in random order, to the fold with the fewest rows of its class."""
        assigned = np.full(len(self.counts), -1)
        loads = np.zeros((count, self.counts.shape[1]), np.int64)
        for code, members in zip(self.classes, self.members, strict=True):
            order = random.permutation(members)
            heap = sorted(np.c_[loads[:, code], loads.sum(axis=1), :count].tolist())
            sizes, dealt = self.counts[order], []
            for own, size in zip(sizes[:, code].tolist(), sizes.sum(axis=1).tolist(), strict=True):
                load, total, fold = heap[0]
                heapq.heapreplace(heap, [load + own, total + size, fold])
                dealt.append(fold)
            assigned[order] = dealt
            np.add.at(loads, assigned[order], sizes)
        return assigned

    def held_out(self, fraction: float, random: np.random.Generator) -> Array:
        """Mark a share of each class's groups: at least one and never all, if it has two."""
        chosen, owed = np.zeros(len(self.counts), bool), 0.0
        for members in self.members:
            owed += fraction * len(members)
            count = min(max(round(owed), 1), max(len(members) - 1, 0))
            chosen[random.permutation(members)[:count]] = True
            owed = min(max(owed - count, -0.5), 0.5)
        return chosen

    def drawn(self, count: int, random: np.random.Generator, fill_classes: bool) -> Array:
        """Mark exactly `count` groups, the classes in proportion and each once if that can be.

        Unless `fill_classes`, a class's last group is taken only when no other is left.
        """
        turns = np.full(len(self.counts), np.inf)
        for members in filter(len, self.members):
            own = (np.arange(len(members)) + random.random()) / len(members)
            own[0] -= 1
            own[-1] += 0 if fill_classes else 3
            turns[random.permutation(members)] = own
        return np.isin(np.arange(len(turns)), np.argsort(turns)[:count])
