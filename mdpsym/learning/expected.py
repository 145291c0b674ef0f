"""Learning without noise, in a table: expected TD, ė = −Ae, and gradient descent on E, ė = −Se."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Protocol, TypeAlias

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import LimitError
from mdpsym.learning.experiment import Experiment
from mdpsym.linalg.exponential import Evolution, change_over
from mdpsym.linalg.operators import Operator, symmetric_part
from mdpsym.solvers.time_step import td_resolvent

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


class TableFlow:
    """ė = −Ae, or with `descent` ė = −Se. The state is the error."""

    def __init__(self, experiment: Experiment, error: Floats, *, descent: bool = False) -> None:
        Z, mu = symmetric_part(experiment.A) if descent else experiment.A, experiment.mu
        self.start, self.rate = error, 2 * float(mu.max())
        if len(error) <= _DENSE_STATES:
            self.advance = by_exponential(Z @ np.eye(len(error)))
            return
        if descent and not experiment.definite:
            raise LimitError(
                "S is not positive definite, so descent on E diverges, and that is simulated up to "
                f"{_DENSE_STATES} states only. Leave out --method descent."
            )
        resolvent = lru_cache(2)(experiment.descent_resolvent) if descent else td_resolvents(experiment)
        # Errors count by √μ, as in E. The floor keeps some digits of the estimate in the rarest states.
        root = np.sqrt(np.maximum(mu / mu.max(), _ACCURACY))
        flow = Evolution(Z, resolvent, root, float(mu.max()), _ACCURACY)
        self.advance = lambda e, time: flow.advance(root * e, time) / root

    def error(self, state: Floats) -> Floats:
        return state


def by_exponential(Z: Floats) -> Advance:
    """ẏ = −Zy."""
    change = lru_cache(1)(lambda time: change_over(Z, time))
    return lambda y, time: np.asarray(y + change(time) @ y)


def td_resolvents(experiment: Experiment) -> Callable[[float], Operator]:
    """From a step to (I + step A)⁻¹. The last two are kept."""
    return lru_cache(2)(partial(td_resolvent, experiment.chain, experiment.method))
