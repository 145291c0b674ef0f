"""The problems that a log would have given with other weights on its episodes.

Weights are never zero, so every such problem has the same states, actions and edges as the first.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from mdpsym.analysis.system import TDSystem
from mdpsym.arrays import Floats, Ints
from mdpsym.chain.logged import Logged
from mdpsym.linalg.matrices import is_dense
from mdpsym.model import policies
from mdpsym.solvers.choice import SolverChoice

# Long episodes are split into stretches, so that there are at least this many to weigh.
_FEWEST_STRETCHES = 100


class Reweighting:
    """A log as stretches of steps, which are taken to be independent of each other."""

    def __init__(self, system: TDSystem, logged: Logged) -> None:
        self.system, self.logged = system, logged
        problem, steps, size = system.problem, logged.steps, len(logged.model.states)
        # A kind of step is a pair and an outcome: on to a state, or to an end that may name one.
        self.shape = len(logged.tries), 2 * size + 1
        column = np.where(steps.next < 0, size, steps.next) + size * steps.done
        kinds, kind = np.unique(steps.pair * self.shape[1] + column, return_inverse=True)
        self.pair, self.column = np.divmod(kinds, self.shape[1])
        stretch = _stretches(logged)
        self.stretches = int(stretch[-1]) + 1
        self.counts = sp.csr_array((np.ones(len(kind)), (kind, stretch)))
        self.first_states, self.first_stretches = steps.state[logged.firsts], stretch[logged.firsts]
        self.logged_policy = logged.gives_policy(problem.base_policy)
        actor = problem.policy if problem.behavior is None else problem.behavior
        self.own_run = problem.weighting == "stationary" and logged.shows_run(system.builder.actor, actor)
        # The visits of whole episodes are their chain's μ, so counting them spares a solve.
        countable = steps.time_limit is not None if logged.has_cuts else self.stretches == len(logged.firsts)
        self.counted = (self.own_run and countable) or (problem.weighting == "given" and logged.gives_weights)
        # An estimate needs few digits, so a sparse factorisation pays far sooner than for a verdict.
        self.choice = SolverChoice.BY_SIZE if is_dense(system.chain.P) else SolverChoice.FACTORED

    def system_for(self, weights: Floats) -> TDSystem:
        """TD on the model that is estimated with one weight for each stretch."""
        problem, model = self.system.problem, self.logged.model
        size, counts = len(model.states), self.counts @ weights
        tries = self._tries(weights)
        table = sp.csr_array((counts / tries[self.pair], (self.pair, self.column)), shape=self.shape)
        model = replace(
            model,
            moves=table[:, :size],
            endings=table[:, size:],
            terminal=self.system.builder.terminal,
            rewards=None,
            experience=None,
        )
        if self.logged.gives_start:
            starts = np.bincount(self.first_states, weights[self.first_stretches], size)
            model = replace(model, start=starts / starts.sum())
        if self.own_run:
            problem = replace(problem, settings=replace(problem.settings, time_limit=None))
        if self.counted:
            model = replace(model, weights=policies.state_sums(model, tries))
            problem = replace(problem, weighting="given")
        return TDSystem(replace(problem, model=model, base_policy=self._policy(tries)), self.choice)

    def evidence(self, weights: Floats) -> Floats:
        """For each analysed state, how many steps its row of P rests on, in effect."""
        problem, states, tries = self.system.problem, self.system.chain.states, self._tries(weights)
        if problem.settings.action_values:
            return tries[states]
        policy = replace(problem, base_policy=self._policy(tries)).policy
        return 1 / policies.state_sums(problem.model, policy**2 / tries)[states]

    def _tries(self, weights: Floats) -> Floats:
        return np.bincount(self.pair, self.counts @ weights, self.shape[0]).astype(float)

    def _policy(self, tries: Floats) -> Floats:
        given = self.system.problem.base_policy
        return policies.in_proportion(self.logged.model, tries) if self.logged_policy else given


def _stretches(logged: Logged) -> Ints:
    """The stretch of each step. Where the rows are in no order, each step is its own."""
    episode, position = logged.steps.episode, np.arange(len(logged.steps.state))
    if episode is None:
        return position
    longest = max(1, len(position) // _FEWEST_STRETCHES)
    begins = (position - logged.firsts[episode]) % longest == 0
    return np.asarray(np.cumsum(begins) - 1)
