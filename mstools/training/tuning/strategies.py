"""Which settings to try: a grid, random draws, or the generations of MSEA."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import UsageError
from mstools.core.recipe import Params
from mstools.core.search import Search
from mstools.training.tuning.space import Space

# Gives each candidate's score, or minus infinity if it cannot be fitted.
Score = Callable[[Sequence[Params]], Array]
# Yields candidates and is sent their scores, so that many searches can go in step.
Proposals = Generator[list[Params], Array, None]
MOST_CANDIDATES = 100_000
BITS = 10
TAU = 7.0
ELITE_SHARE = 0.1


def grid(space: Space, search: Search, random: np.random.Generator) -> Proposals:
    values = [axis.grid(search.points) for axis in space.axes.values()]
    if (count := math.prod(map(len, values))) > MOST_CANDIDATES:
        raise UsageError(f"the grid has {count:,} points", "use --method random or msea")
    yield [dict(zip(space.axes, point, strict=True)) for point in product(*values)]


def at_random(space: Space, search: Search, random: np.random.Generator) -> Proposals:
    """Draw until there are enough different candidates, or hardly any more can be found."""
    drawn: dict[tuple[object, ...], Params] = {}
    for _ in range(20 * search.trials):
        settings = space.at(random.random(len(space.axes)).tolist())
        drawn[tuple(settings.values())] = settings
        if len(drawn) == search.trials:
            break
    yield list(drawn.values())


def decoded(genes: Array) -> Array:
    """Read each setting's bits, which stand in series, as a share from 0 to 1."""
    shares: Array = genes.reshape(len(genes), -1, BITS) @ 2 ** np.arange(BITS)[::-1] / (2**BITS - 1)
    return shares


def chances(scores: Array) -> Array:
    """Return each individual's share of the viability, exp(7 x score)."""
    viability = np.exp(TAU * scores) if np.isfinite(scores).any() else np.ones(len(scores))
    shares: Array = viability / viability.sum()
    return shares


def next_generation(genes: Array, scores: Array, random: np.random.Generator) -> Array:
    """Keep the elite. The rest are children of pairs drawn by roulette, with a bit flipped."""
    count, length = genes.shape
    elite = genes[np.argsort(-scores, kind="stable")[: math.ceil(ELITE_SHARE * count)]]
    mothers, fathers = genes[random.choice(count, (2, count // 2 + 1), p=chances(scores))]
    head = np.arange(length) < random.integers(1, length, (len(mothers), 1))
    pairs = np.stack([np.where(head, mothers, fathers), np.where(head, fathers, mothers)], axis=1)
    children = pairs.reshape(-1, length)[: count - len(elite)]
    return np.concatenate([elite, children ^ (random.random(children.shape) < 1 / length)])


def msea(space: Space, search: Search, random: np.random.Generator) -> Proposals:
    genes = random.random((search.population, BITS * len(space.axes))) < 0.5
    for _ in range(search.generations):
        scores = yield [space.at(shares) for shares in decoded(genes).tolist()]
        genes = next_generation(genes, scores, random)


def follow(proposals: Proposals, score: Score) -> None:
    candidates: list[Params] | None = next(proposals)
    while candidates:
        candidates = following(proposals, score(candidates))


def following(proposals: Proposals, scores: Array) -> list[Params] | None:
    with suppress(StopIteration):
        return proposals.send(scores)
    return None


STRATEGIES = {"grid": grid, "random": at_random, "msea": msea}
