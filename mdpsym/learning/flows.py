"""The linear flows of the error: expected TD, ė = −Ae, and gradient descent on E, ė = −Se."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Protocol, TypeAlias

import numpy as np

from mdpsym.analysis.methods import key_matrix
from mdpsym.arrays import Floats
from mdpsym.chain.builder import WeightedChain
from mdpsym.errors import LimitError
from mdpsym.learning.experiment import Experiment
from mdpsym.linalg.exponential import Evolution, change_over
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.operators import Operator

# From a state and a length of time to the state after it.
Advance: TypeAlias = Callable[[Floats, float], Floats]

# Up to here the matrix exponential itself is quicker than its products.
_DENSE_STATES = 500
_ACCURACY = 1e-8


class Flow(Protocol):
    """Deterministic learning. Its state is the error, or the parameters that give it."""

    start: Floats
    advance: Advance
    # About the fastest rate at which the error can move.
    rate: float

    def error(self, state: Floats) -> Floats: ...


class LinearFlow:
    def __init__(self, experiment: Experiment, error: Floats, *, descent: bool = False) -> None:
        self.start, self.rate = error, 2 * float(experiment.mu.max())
        A, size = experiment.A, len(error)
        Z = (A + A.T) / 2 if descent else A
        if size <= _DENSE_STATES:
            self.advance = by_exponential(Z @ np.eye(size))
        else:
            # Errors count by √μ, as in E. The floor keeps some digits of the estimate in the rarest states.
            mu = experiment.mu
            root = np.sqrt(np.maximum(mu / mu.max(), _ACCURACY))
            flow = Evolution(Z, resolvents(experiment, descent), root, float(mu.max()), _ACCURACY)
            self.advance = lambda e, time: flow.advance(root * e, time) / root

    def error(self, state: Floats) -> Floats:
        return state


def by_exponential(Z: Floats) -> Advance:
    """ẏ = −Zy."""
    change = lru_cache(1)(lambda time: change_over(Z, time))
    return lambda y, time: np.asarray(y + change(time) @ y)


def evenly_weighted(chain: WeightedChain) -> WeightedChain:
    """The chain with D = I."""
    return replace(chain, mu=ExtendedFloat.of(np.ones(len(chain))), on_policy=False)


def resolvents(experiment: Experiment, descent: bool = False) -> Callable[[float], Operator]:
    """From a step to (I + step A)⁻¹, or to (I + step S)⁻¹. The last two are kept."""
    learner, chain = experiment.found.learner, experiment.chain
    if learner:
        return lru_cache(2)(
            lambda step: (learner.key.descent_resolvent if descent else learner.key.resolvent)(step)
        )
    if descent:
        raise LimitError(
            f"S is not positive definite, so descent on E diverges, and that is simulated up to "
            f"{_DENSE_STATES} states only. Leave out --method descent."
        )
    # A state without weight has no row in H or J. Their difference, D⁻¹A, is the same under any weights.
    key = cache(lambda: key_matrix(evenly_weighted(chain), experiment.analysis.method))
    return lru_cache(2)(lambda step: key().resolvent(step, chain.mu.floats()))
