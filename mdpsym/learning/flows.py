"""The linear flows of the error: expected TD, ė = −Ae, and gradient descent on E, ė = −Se."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Protocol, TypeAlias

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import LimitError
from mdpsym.learning.experiment import Experiment
from mdpsym.linalg.exponential import Evolution, change_over
from mdpsym.linalg.operators import Operator
from mdpsym.solvers.time_step import descent_resolvent, td_resolvent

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


def resolvents(experiment: Experiment, descent: bool = False) -> Callable[[float], Operator]:
    """From a step to (I + step A)⁻¹, or to (I + step S)⁻¹. The last two are kept."""
    analysis = experiment.analysis
    if not descent:
        return lru_cache(2)(partial(td_resolvent, experiment.chain, analysis.method))
    if not experiment.found.definite:
        raise LimitError(
            f"S is not positive definite, so descent on E diverges, and that is simulated up to "
            f"{_DENSE_STATES} states only. Leave out --method descent."
        )
    return lru_cache(2)(partial(descent_resolvent, analysis.table))
