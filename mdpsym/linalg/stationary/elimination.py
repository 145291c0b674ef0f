"""GTH elimination on a list of edges, in numbers that cannot underflow.

Each round removes many states at once, no two of them neighbours. It is right on any chain, and
quick on those that are narrow or small.
"""

import numpy as np

from mdpsym.arrays import Ints, Mask
from mdpsym.linalg.extended_float import ExtendedFloat

_MOST_GROWTH = 4
_ALWAYS_AFFORDABLE = 4_000_000


def stationary_by_elimination(
    size: int, source: Ints, target: Ints, rate: ExtendedFloat
) -> ExtendedFloat | None:
    """μ up to scale, or None if the edges multiply too fast."""
    most_edges = _ALWAYS_AFFORDABLE + _MOST_GROWTH * len(source)
    random = np.random.default_rng(0)
    rounds = []
    while size > 1:
        successors = np.bincount(source, minlength=size)
        gone = _cheap_and_apart(successors * np.bincount(target, minlength=size), source, target, random)
        leaving, entering = np.flatnonzero(gone[source]), np.flatnonzero(gone[target])
        fan = successors[target[entering]]
        if len(source) + fan.sum() > most_edges:
            return None
        share = rate[entering] / rate[leaving].sum_by(source[leaving], size)[target[entering]]
        rounds.append((gone, source[entering], target[entering], share))

        # Join each edge into a removed state with each edge out of it. Edges are sorted by source.
        first = np.repeat(np.arange(len(entering)), fan)
        offset = (np.cumsum(successors) - successors)[target[entering]] - (np.cumsum(fan) - fan)
        second = offset[first] + np.arange(len(first))
        kept = ~(gone[source] | gone[target])
        renumber = np.cumsum(~gone) - 1
        size = int(renumber[-1]) + 1
        source, target, rate = _merged(
            size,
            renumber[np.concatenate([source[kept], source[entering[first]]])],
            renumber[np.concatenate([target[kept], target[second]])],
            ExtendedFloat.joined(rate[kept], share[first] * rate[second]),
        )

    mu = ExtendedFloat.of(np.ones(1))
    for gone, source, target, share in reversed(rounds):
        kept_mu = mu
        mu = (kept_mu[(np.cumsum(~gone) - 1)[source]] * share).sum_by(target, len(gone))
        mu[~gone] = kept_mu
    return mu


def _cheap_and_apart(new_edges: Ints, source: Ints, target: Ints, random: np.random.Generator) -> Mask:
    """The states that would add fewer edges than any neighbour, with near-ties drawn by lot."""
    cost = new_edges * (1 + random.random(len(new_edges)))
    chosen = np.ones(len(cost), bool)
    chosen[np.where(cost[source] > cost[target], source, target)] = False
    return chosen


def _merged(size: int, source: Ints, target: Ints, rate: ExtendedFloat) -> tuple[Ints, Ints, ExtendedFloat]:
    """Without self-loops, with parallel edges added, and sorted."""
    proper = source != target
    keys, edge = np.unique((source * size + target)[proper], return_inverse=True)
    return keys // size, keys % size, rate[proper].sum_by(edge, len(keys))
