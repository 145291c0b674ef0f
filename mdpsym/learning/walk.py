"""Experience: many seeded walks through the MDP at once, a block of steps at a time."""

from typing import Any, NamedTuple

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.learning.experiment import Experiment
from mdpsym.limits import require_memory
from mdpsym.linalg.matrices import stored
from mdpsym.model.policies import state_sums

# Chances are resolved to 2⁻³⁶. The rest of a 64-bit ticket names the row.
_BITS = 36
# For this many tickets at once, a table of their leading bits is quicker than a binary search.
_MANY_TICKETS = 128
_CELLS_PER_ENTRY, _MOST_CELLS = 64, 2**23


class Steps(NamedTuple):
    """[step][run]: the estimate at `node` should be `reward` + `discount` × the estimate at `next`."""

    node: Ints
    reward: Floats
    # Zero where the episode ends.
    discount: Floats
    next: Ints

    def rows(self, start: int, stop: int | None = None) -> "Steps":
        parts: Any = (part[start:stop] for part in self)
        return Steps(*parts)

    def extended(self, more: "Steps") -> "Steps":
        parts: Any = map(np.concatenate, zip(self, more, strict=True))
        return Steps(*parts)

    def then(self, later: "Steps", shift: int) -> "Steps":
        """Each of these steps, continued by the one that `later` holds `shift` rows on."""
        later = later.rows(shift, shift + len(self.node))
        node, reward, discount, _ = self.rows(0, len(later.node))
        return Steps(node, reward + discount * later.reward, discount * later.discount, later.next)


class CategoricalSampler:
    """Draws one entry from each of several rows. `row` is sorted, and each row's chances sum to 1."""

    def __init__(self, row: Ints, chance: Floats) -> None:
        firsts = np.flatnonzero(np.diff(row, prepend=-1))
        widths = (chance * 2**_BITS).astype(np.int64)
        before = np.cumsum(widths) - widths
        lows = (row << _BITS) + before - np.repeat(before[firsts], np.diff(firsts, append=len(row)))
        self.is_certain, self._search = len(firsts) == len(row), lows[1:].searchsorted
        top = int(row[-1] + 1) << _BITS
        self._shift = (top // min(_CELLS_PER_ENTRY * len(row), _MOST_CELLS)).bit_length()
        cells = np.arange(0, top, 1 << self._shift)
        first, last = self._search(cells, "right"), self._search(cells + (1 << self._shift), "left")
        # −1 where the tickets of a cell draw different entries.
        self._table = np.where(first == last, first, -1)

    def draw(self, tickets: Ints) -> Any:
        """A ticket is `row << _BITS`, plus that many random bits."""
        if tickets.size < _MANY_TICKETS:
            return self._search(tickets, "right")
        drawn = self._table[tickets >> self._shift]
        unsure = (drawn < 0).nonzero()
        drawn[unsure] = self._search(tickets[unsure], "right")
        return drawn


class Walk:
    """Nodes are positions among the live states, or among the live pairs when action values are learned.

    A step draws an outcome of its node. That leads to a state or to a restart, where the next node is drawn.
    """

    def __init__(self, experiment: Experiment, runs: int) -> None:
        builder, settings = experiment.analysis.builder, experiment.analysis.settings
        model, target, policy = builder.model, builder.target, builder.problem.policy
        self.runs, self.random = runs, experiment.random("walk")
        require_memory(150.0 * stored(model.moves), "Sampling from this model")
        outcomes, restart = model.outcomes(), len(model.states)
        node, chance, worth = outcomes.pair, outcomes.probability, experiment.values
        if settings.action_values:
            worth = state_sums(model, np.where(policy > 0, policy * worth, 0))
        else:
            node, chance = model.pair_state[node], chance * policy[node]
        kept = np.isin(node, target.live, kind="table") & (chance > 0)
        self.outcome = CategoricalSampler(np.searchsorted(target.live, node[kept]), chance[kept])
        after, done = outcomes.next[kept], outcomes.done[kept]
        absorbed = builder.terminal[after] & ~done
        # No estimate is kept for a terminal state: what it is worth arrives with the reward.
        self.reward = outcomes.reward[kept] + settings.gamma * np.where(absorbed, worth[after], 0)
        ends = done | absorbed
        self.discount = np.where(~ends | builder.restarts, settings.gamma, 0.0)

        first = target.on_nodes(builder.start)
        inside, starts = np.flatnonzero(target.share), np.flatnonzero(first)
        places = np.append(target.state[inside], np.full(len(starts), restart))
        self.arrival = CategoricalSampler(places, np.append(target.share[inside], first[starts]))
        self.arrivals = np.append(inside, starts) << _BITS
        self.place = np.where(ends, restart, after) << _BITS
        self.direct = self.arrivals[self.arrival.draw(self.place)] if self.arrival.is_certain else None
        self.now = self.arrivals[self.arrival.draw((restart << _BITS) + self._bits(1)[0])]

        self.weighted = np.searchsorted(target.live, experiment.chain.states)
        self.by_weight = None
        if not follows_the_policy(experiment):
            self.by_weight = CategoricalSampler(np.zeros(len(experiment.mu), np.int64), experiment.mu)

    def take(self, count: int) -> Steps:
        bits = self._bits(count)
        more = bits if self.direct is not None else self._bits(count)
        if self.by_weight:
            node = self.weighted[self.by_weight.draw(self._bits(count))] << _BITS
            outcome, after = self._step(node, bits, more)
        else:
            path, outcome = np.empty((count + 1, self.runs), np.int64), np.empty_like(bits)
            path[0] = self.now
            for k in range(count):
                outcome[k], path[k + 1] = self._step(path[k], bits[k], more[k])
            node, after, self.now = path[:-1], path[1:], path[-1]
        return Steps(node >> _BITS, self.reward[outcome], self.discount[outcome], after >> _BITS)

    def _step(self, node: Ints, bits: Ints, more: Ints) -> tuple[Ints, Ints]:
        outcome = self.outcome.draw(node + bits)
        if self.direct is not None:
            return outcome, self.direct[outcome]
        return outcome, self.arrivals[self.arrival.draw(self.place[outcome] + more)]

    def _bits(self, count: int) -> Ints:
        return self.random.integers(1 << _BITS, size=(count, self.runs))


def follows_the_policy(experiment: Experiment) -> bool:
    """Whether μ is how often the policy's own walk meets each state. If not, each step starts from μ anew."""
    problem = experiment.analysis.problem
    return problem.weighting == "stationary" and problem.behavior is None
