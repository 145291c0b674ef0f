"""Sampling the MDP: single transitions drawn by μ, or many walks at once, a block of steps at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.chain.builder import ChainBuilder
from mdpsym.chain.weighted import WeightedChain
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
    # The discount on the steps that follow in the walk. It is also zero where a time limit cuts the episode.
    carry: Floats

    def rows(self, start: int, stop: int | None = None) -> "Steps":
        return Steps._make(part[start:stop] for part in self)

    def extended(self, more: "Steps") -> "Steps":
        return Steps._make(map(np.concatenate, zip(self, more, strict=True)))

    def then(self, later: "Steps", shift: int) -> "Steps":
        """Each of these steps, continued by the one that `later` holds `shift` rows on."""
        later = later.rows(shift, shift + len(self.node))
        node, reward, discount, after, carry = self.rows(0, len(later.node))
        goes_on = carry > 0
        discount = np.where(goes_on, carry * later.discount, discount)
        after = np.where(goes_on, later.next, after)
        return Steps(node, reward + carry * later.reward, discount, after, carry * later.carry)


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


class Transitions:
    """Draws steps of the policy. Nodes are positions among the live states, or pairs for action values.

    A step draws an outcome of its node. That leads to a state or to a restart, where the next node is drawn.
    """

    def __init__(self, builder: ChainBuilder, chain: WeightedChain, values: Floats) -> None:
        problem, model, target = builder.problem, builder.model, builder.target
        settings, policy = problem.settings, problem.policy
        require_memory(150.0 * stored(model.moves), "Sampling from this model")
        outcomes, self._restart = model.outcomes(), len(model.states)
        node, chance = outcomes.pair, outcomes.probability
        if settings.action_values:
            values = state_sums(model, np.where(policy > 0, policy * values, 0))
        else:
            node, chance = model.pair_state[node], chance * policy[node]
        kept = np.isin(node, target.live, kind="table") & (chance > 0)
        self._outcome = CategoricalSampler(np.searchsorted(target.live, node[kept]), chance[kept])
        after, done = outcomes.next[kept], outcomes.done[kept]
        absorbed = builder.terminal[after] & ~done
        # No estimate is kept for a terminal state: what it is worth arrives with the reward.
        self._reward = outcomes.reward[kept] + settings.gamma * np.where(absorbed, values[after], 0)
        self._goes_on = goes_on = ~(done | absorbed)
        self._discount = np.where(goes_on | builder.restarts, settings.gamma, 0.0)

        first = target.on_nodes(builder.start)
        inside, starts = np.flatnonzero(target.share), np.flatnonzero(first)
        places = np.append(target.state[inside], np.full(len(starts), self._restart))
        self._arrival = CategoricalSampler(places, np.append(target.share[inside], first[starts]))
        self._arrivals = np.append(inside, starts) << _BITS
        self._place = np.where(goes_on, after, self._restart) << _BITS
        self._direct = self._arrivals[self._arrival.draw(self._place)] if self._arrival.is_certain else None

        # The node of each analysed state.
        self.analysed = np.searchsorted(target.live, chain.states)
        self._by_weight = CategoricalSampler(np.zeros(len(chain), np.int64), chain.weights)
        # Whether μ is how often the policy's own walk meets each state.
        self.follow_the_policy = problem.weighting == "stationary" and problem.behavior is None
        self.time_limit = settings.time_limit
        # The share of steps at which a return ends. A cut ends it too.
        self.ending_rate = 0.0 if builder.restarts else float(chain.weights @ target.end[self.analysed])
        if self.time_limit:
            self.ending_rate = max(self.ending_rate, 1 / self.time_limit)

    def replay(self, count: int, runs: int, random: np.random.Generator) -> Steps:
        """Independent steps, each from a state drawn by μ, as from a replay buffer."""
        bits, more = self._chances(count, runs, random)
        node = self.analysed[self._by_weight.draw(_bits(random, count, runs))] << _BITS
        return self._steps(node, *self._step(node, bits, more), is_cut=False)

    def walk(self, runs: int, random: np.random.Generator) -> Callable[[int], Steps]:
        """A function that takes so many more steps in each of `runs` walks, which begin at the start.

        A walk starts again when its episode ends or is cut. A step that is cut still bootstraps.
        """
        now, age = self._starts(runs, random), np.zeros(runs, np.int64)

        def take(count: int) -> Steps:
            nonlocal now, age
            bits, more = self._chances(count, runs, random)
            node, outcome, after = np.empty((3, count, runs), np.int64)
            is_cut = np.zeros((count, runs), bool)
            for k in range(count):
                node[k] = now
                outcome[k], now = self._step(now, bits[k], more[k])
                after[k] = now
                if self.time_limit:
                    age = (age + 1) * self._goes_on[outcome[k]]
                    if len(cut := (age == self.time_limit).nonzero()[0]):
                        now[cut], age[cut], is_cut[k, cut] = self._starts(len(cut), random), 0, True
            return self._steps(node, outcome, after, is_cut)

        return take

    def _starts(self, count: int, random: np.random.Generator) -> Any:
        return self._arrivals[self._arrival.draw((self._restart << _BITS) + _bits(random, count))]

    def _chances(self, count: int, runs: int, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The random bits for each step's outcome, and for the node that it arrives at."""
        bits = _bits(random, count, runs)
        return bits, bits if self._direct is not None else _bits(random, count, runs)

    def _step(self, node: Ints, bits: Ints, more: Ints) -> tuple[Ints, Ints]:
        outcome = self._outcome.draw(node + bits)
        if self._direct is not None:
            return outcome, self._direct[outcome]
        return outcome, self._arrivals[self._arrival.draw(self._place[outcome] + more)]

    def _steps(self, node: Ints, outcome: Ints, after: Ints, is_cut: Mask | bool) -> Steps:
        discount = self._discount[outcome]
        return Steps(
            node >> _BITS, self._reward[outcome], discount, after >> _BITS, np.where(is_cut, 0, discount)
        )


def _bits(random: np.random.Generator, *shape: int) -> Ints:
    return random.integers(1 << _BITS, size=shape)
