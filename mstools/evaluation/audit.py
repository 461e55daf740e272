"""How well a batch, a site, the run order, the TIC or the axis alone predicts the label.

Each patient is called by the other patients of its batch, or by its neighbours in order.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.errors import listing
from mstools.core.record import record
from mstools.core.table import Table, join, take, text
from mstools.evaluation.confounders import (
    ACQUISITION,
    DIAGNOSIS,
    MEASURE,
    MEASURES,
    OTHER,
    Confounder,
    confounders,
    kind_of_column,
)
from mstools.evaluation.held_out import plan_of
from mstools.evaluation.identity import group_numbers
from mstools.evaluation.predictions import Predictions, pools_of, renumbered
from mstools.evaluation.scores import ALPHA, Score

log = logging.getLogger(__name__)
GRADES = STRONG, WEAK, GUARDED, RESTATES, CLEAR = "strong", "weak", "guarded", "restates", "clear"
CONFOUNDING = "confounding"
# Each kind's share of the false alarms. The first lets two batches of four patients be found.
_SHARES = {ACQUISITION: 0.6, OTHER: 0.2, MEASURE: 0.2, DIAGNOSIS: 0.2}
# The part of the way from chance to a perfect score that is strong. Spectra give their batch away
# more readily than their place in the run, and disease itself may move the TIC.
_STRONG_SITE, _STRONG_COLUMN, _STRONG_MEASURE = 0.3, 0.5, 0.6
MOST_GROUPS = 2000
_SHUFFLES, _ENOUGH_HITS, _CELLS_AT_ONCE = 999, 40, 1 << 17


@record
class Finding:
    name: str
    kind: str
    ordered: bool
    groups: int
    score: float  # balanced accuracy, and at least chance
    chance: float
    nested: bool  # each value holds one class, or each class one value
    p: float = 1  # corrected for the number of tests
    left_out: bool = False  # every score is from a model that never saw the row's value

    @property
    def is_site(self) -> bool:
        """Or a batch, or the like, whose values can be left out in turn."""
        return self.kind == ACQUISITION and not self.ordered

    @property
    def large(self) -> bool:
        least = _STRONG_SITE if self.is_site else _STRONG_COLUMN
        least = _STRONG_MEASURE if self.kind == MEASURE else least
        return self.score >= self.chance + least * (1 - self.chance) - 1e-9

    @property
    def restating(self) -> bool:
        return self.kind == DIAGNOSIS or (self.kind == OTHER and self.nested)

    @property
    def grade(self) -> str:
        if self.p > ALPHA:
            return CLEAR
        if self.left_out:
            return GUARDED
        return RESTATES if self.restating else STRONG if self.large else WEAK

    @property
    def title(self) -> str:
        measure = MEASURES.get(self.name) if self.kind == MEASURE else None
        return measure or f"the column '{self.name}'"

    def __str__(self) -> str:
        return (
            f"{self.title} alone predicts the label with a balanced accuracy of {self.score:.2f} "
            f"(chance is {self.chance:.2f})"
        )


def audit(
    bundle: Bundle | None, sets: Sequence[Predictions], seed: int, thorough: bool = False
) -> list[Finding]:
    """Unless `thorough`, what is too small to be strong gets no test, and so passes for clear."""
    if bundle:
        plan = plan_of(bundle)
        findings = audit_rows(bundle.validation.obs, plan.units, bundle.measures, seed, thorough)
        guarded = "" if plan.test.any() else (plan.left_out or "").lower()
        return [replace(own, left_out=own.name.lower() == guarded) for own in findings]
    # Any other column of a table may be some model's answer.
    if not (names := [name for name in sets[0].obs if kind_of_column(name) == ACQUISITION]):
        return []
    obs = join([rows.obs for rows in sets])
    wanted = {name: obs[name] for name in ("label", *names)}
    return audit_rows(wanted, group_numbers(obs), {}, seed, thorough)


def audit_rows(
    obs: Table, groups: Array, measures: Mapping[str, Array], seed: int, thorough: bool
) -> list[Finding]:
    labels = text(obs, "label").coded_by(text(obs, "label").present())
    rows = _sample(groups, labels, np.random.default_rng(seed))
    groups, labels = renumbered(groups[rows]), labels[rows]
    measures = {name: values[rows] for name, values in measures.items()}
    candidates = confounders(take(obs, rows), measures, int(groups.max()) + 1)
    tests = [test for own in candidates if (test := _Test.of(own, groups, labels))]
    counts, findings = Counter(test.finding.kind for test in tests), []
    for test in tests:
        found = test.finding
        if found.score > found.chance and (thorough or (found.large and not found.restating)):
            factor = counts[found.kind] / _SHARES[found.kind]
            p = test.p_value(max(_SHUFFLES, round(2 * factor / ALPHA)), seed)
            found = replace(found, p=min(p * factor, 1))
        findings.append(found)
    return sorted(findings, key=lambda own: (GRADES.index(own.grade), -own.score))


def sites_among(findings: Sequence[Finding]) -> list[str]:
    return [own.name for own in findings if own.is_site]


def warn_of(findings: Sequence[Finding], suggest_report: bool) -> None:
    """Speak once, of the worst."""
    strong = sorted((own for own in findings if own.grade == STRONG), key=lambda own: -own.score)
    if strong:
        others = [*dict.fromkeys(own.title for own in strong)][1:]
        log.warning(
            f"possible confounding: {strong[0]}"
            + (f", and the label also follows {listing(others, 3)}" if others else "")
            + "; the model may have learned that instead"
            + ", see --report FILE.html" * suggest_report
        )


def audit_scores(model: str, held_out: str, findings: Sequence[Finding]) -> Iterator[Score]:
    for found in findings:
        if found.grade == STRONG:
            place = model, held_out, "group", f"audit={found.name}"
            yield Score(*place, CONFOUNDING, found.score)
            yield Score(*place, f"{CONFOUNDING}_p", found.p)


def _sample(groups: Array, labels: Array, random: np.random.Generator) -> Array:
    """Return the labelled rows: of a large study, those of some groups from each class."""
    kept = np.zeros(groups.max() + 1, bool)
    members = [
        np.flatnonzero(np.bincount(groups[labels == code])) for code in range(labels.max() + 1)
    ]
    most = MOST_GROUPS // len(members) if sum(map(len, members)) > MOST_GROUPS else MOST_GROUPS
    for own in members:
        kept[random.permutation(own)[:most]] = True
    return np.flatnonzero(kept[groups] & (labels >= 0))


@record
class _Test:
    """A case is a group's rows of one label. It has a cell for each of its values."""

    finding: Finding
    labels: Array  # of the cases
    groups: Array  # of the cases, ascending
    cases: Array  # of the cells, which are in the order of their values
    weights: Array  # of the cells; those of a case add up to one
    starts: Array  # the cells that vote on each
    stops: Array
    own: list[tuple[Array, Array]]  # cells, and cells of their group that would vote on them

    @staticmethod
    def of(confounder: Confounder, groups: Array, labels: Array) -> "_Test | None":
        known = np.isfinite(confounder.values)
        values, groups, labels = confounder.values[known], groups[known], labels[known]
        if not len(values) or np.ptp(values) == 0 or np.ptp(labels) == 0:
            return None
        groups, labels = renumbered(groups), renumbered(labels)
        count = int(labels.max()) + 1
        numbers, member = pools_of(groups, labels)
        sizes, groups, labels = np.bincount(numbers), groups[member], labels[member]
        if confounder.ordered:
            means = np.bincount(numbers, values) / sizes
            cases, weights = np.argsort(means, kind="stable"), np.ones(len(sizes))
            ties = np.unique(means, return_counts=True)[1]
            ranks = (ties.cumsum() - ties / 2).repeat(ties)
            reach = round(0.75 * math.sqrt(len(cases)))
        else:
            cells, rows = np.unique(values.astype(int) * len(sizes) + numbers, return_counts=True)
            ranks, cases = np.divmod(cells, len(sizes))
            weights, reach = rows / sizes[cases], 0
        starts = np.searchsorted(ranks, ranks - reach, "left")
        stops = np.searchsorted(ranks, ranks + reach, "right")
        own = list(_own_votes(groups[cases], stops))
        if sum(len(cells) for cells, _ in own) == (stops - starts).sum():
            return None  # no two groups share a value
        pairs = len(np.unique(2 * ranks * count + labels[cases]))
        nested = pairs in (len(np.unique(ranks)), count) and not confounder.ordered
        named = confounder.name, confounder.kind, confounder.ordered, int(groups.max()) + 1
        finding = Finding(*named, 0, 1 / count, nested)
        test = _Test(finding, labels, groups, cases, weights, starts, stops, own)
        # In a balanced design, a patient's absence always tips its batch the other way.
        score = max(float(test.scores(labels[None])[0]), finding.chance)
        return replace(test, finding=replace(finding, score=score))

    def scores(self, labels: Array) -> Array:
        """Return the held-out balanced accuracy under each row of labels."""
        is_class = labels.T[:, None] == np.arange(self.labels.max() + 1)[:, None]
        # Cells x classes x rows of labels.
        held = is_class[self.cases] * self.weights[:, None, None]
        before = np.concatenate([np.zeros_like(held[:1]), held.cumsum(axis=0)])
        votes = before[self.stops] - before[self.starts]
        for cells, voters in self.own:
            votes[cells] -= held[voters]
        totals = is_class.sum(axis=0)
        # Totals without the patient would break each tie in favour of its own class.
        votes /= totals
        best = votes >= votes.max(axis=1, keepdims=True) - 1e-9
        right = (held * best / best.sum(axis=1, keepdims=True)).sum(axis=0)
        scores: Array = (right / totals).mean(axis=0)
        return scores

    def p_value(self, shuffles: int, seed: int) -> float:
        """Groups of one label swap it. A group of several swaps them among its own rows."""
        random = np.random.default_rng(seed)
        blocks = np.where(np.bincount(self.groups)[self.groups] > 1, self.groups, -1)
        places = np.argsort(np.argsort(blocks, kind="stable"))
        at_once = _CELLS_AT_ONCE // (len(self.cases) * (self.labels.max() + 1)) + 1
        hits = done = 0
        while done < shuffles and hits < _ENOUGH_HITS:
            count = min(int(at_once), shuffles - done, 200)
            order = np.argsort(blocks + random.random((count, len(blocks))), axis=1)
            hits += int(
                (self.scores(self.labels[order[:, places]]) > self.finding.score - 1e-9).sum()
            )
            done += count
        return (1 + hits) / (1 + done)


def _own_votes(groups: Array, stops: Array) -> Iterator[tuple[Array, Array]]:
    """Yield cells with one voter each from their own group, until all such pairs are listed."""
    cells = np.arange(len(groups))
    yield cells, cells
    order = np.argsort(groups, kind="stable")
    for gap in range(1, len(cells)):
        first, second = order[:-gap], order[gap:]
        near = (groups[first] == groups[second]) & (second < stops[first])
        if not near.any():
            return
        yield first[near], second[near]
        yield second[near], first[near]
