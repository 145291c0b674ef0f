"""The tasks that a network's hunt chooses from. A task is a chain, its true values and its observations."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.chain.problem import Problem
from mdpsym.model import Model
from mdpsym.studies.hunt.slopes import Slopes
from mdpsym.studies.hunt.space import Space, require_small, with_policy
from mdpsym.theory.key_matrix import td_operator

# A first chain takes its likeliest way out of each state this many times as often as all others together.
_ODDS = 1000
# The chance that the ring's episode ends on each lap.
_RING_ENDING = 0.02
# A chain that is reported has no smaller chances than this.
_LEAST_CHANCE = 0.01


@dataclass(frozen=True, eq=False)
class Task:
    # Of the chain's chances. Empty where the chain is given.
    logits: Floats
    # On the analysed states.
    V: Floats
    observations: Floats


class Chains(Protocol):
    """The chains that a hunt may choose from, each named by its logits."""

    starts: list[Floats]

    def A(self, logits: Floats) -> Floats:
        """The key matrix."""

    def slope_in_logits(self, logits: Floats, in_A: Floats) -> Floats:
        """A figure's slope in the logits, from its slope in A."""

    def model(self, logits: Floats) -> Model:
        """The chain as a model, with its policy."""


class AnyChain:
    """Every chain of one size. The search starts from a one-way corridor and from a one-way ring."""

    def __init__(self, problem: Problem, space: Space) -> None:
        self.settings, self.space, size = problem.settings, space, space.size
        ring = np.append(space.first, 0).reshape(size + 1, size + 1)
        ring[size - 1, [0, size]] = 1, _RING_ENDING
        self.starts = [np.log1p(_ODDS * size * chances) for chances in (space.first, ring.ravel()[:-1])]

    def A(self, logits: Floats) -> Floats:
        return self._slopes(logits).A

    def slope_in_logits(self, logits: Floats, in_A: Floats) -> Floats:
        return self.space.slope_in_logits(logits, self._slopes(logits).slope_in_Q(in_A))

    def model(self, logits: Floats) -> Model:
        return self.space.model(self.space.without_rare(self.space.softmax(logits), _LEAST_CHANCE))

    def _slopes(self, logits: Floats) -> Slopes:
        return Slopes(self.space.chain(self.space.softmax(logits)), self.settings, self.space.leak)


class GivenChain:
    """The user's transitions and policy, which stay as they are."""

    def __init__(self, analysis: Analysis) -> None:
        problem, size = analysis.problem, len(analysis.chain)
        require_small(problem.model, size)
        self.starts, self._A = [np.zeros(0)], np.asarray(analysis.A @ np.eye(size))
        self._model = with_policy(problem.model, problem.policy)

    def A(self, logits: Floats) -> Floats:
        return self._A

    def slope_in_logits(self, logits: Floats, in_A: Floats) -> Floats:
        return np.zeros(0)

    def model(self, logits: Floats) -> Model:
        return self._model


def with_true_values(analysis: Analysis, V: Floats) -> Model:
    """The model with the rewards r = (I − γP)V, which make V the true values of its analysed states."""
    model, chain = analysis.problem.model, analysis.chain
    r = chain.spread(td_operator(chain, analysis.method.gamma) @ V)
    rewards = r if analysis.settings.action_values else r[model.pair_state]
    return replace(model, rewards=rewards, outcome_rewards=None)
