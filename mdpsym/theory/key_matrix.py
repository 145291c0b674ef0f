"""The key matrix A, by which TD moves the error on average: ė = −Ae (Sutton, Mahmood and White 2016).

TD(0):     A = D(I − γP)
TD(λ):     A = D(I − γλP)⁻¹(I − γP)
n steps:   A = D(I − (γP)ⁿ)
"""

from dataclasses import dataclass

from mdpsym.arrays import Floats
from mdpsym.chain.weighted import WeightedChain
from mdpsym.linalg.matrices import with_diagonal
from mdpsym.linalg.operators import (
    Diagonal,
    Operator,
    identity_like,
    identity_minus_power,
    plus_outer,
    symmetric_part,
)
from mdpsym.linalg.solve import left_divide


@dataclass(frozen=True)
class Method:
    """A TD method. It has traces (λ > 0) or several steps (n > 1), but not both."""

    gamma: float
    lambda_: float = 0.0
    n_step: int = 1

    @property
    def bootstraps(self) -> bool:
        """Whether targets use other estimates. If they do not, A = D."""
        return self.gamma > 0 and self.lambda_ < 1

    def plainest(self) -> "Method":
        """The simplest method with the same key matrix."""
        return self if self.bootstraps else Method(0.0)


def key_matrix(chain: WeightedChain, method: Method) -> Operator:
    """A = D(I − γP), or what traces or further steps make of it."""
    D, method = Diagonal(chain.weights), method.plainest()
    return D @ multi_step(td_operator(chain, method.gamma), method)


def td_operator(chain: WeightedChain, gamma: float) -> Operator:
    """I − γP, with the restart that belongs to P."""
    P, (end, start) = chain.P, chain.restart
    B = with_diagonal(identity_like(P) - gamma * P, td_diagonal(chain, gamma))
    return plus_outer(B, -gamma * end, start)


def td_diagonal(chain: WeightedChain, gamma: float) -> Floats:
    """1 − γPᵢᵢ, written so that a state that is hardly ever left keeps its digits."""
    return 1 - gamma + gamma * chain.leave


def multi_step(B: Operator, method: Method) -> Operator:
    """(I − γλP)⁻¹(I − γP) or I − (γP)ⁿ, from B = I − γP. For TD(0) that is B itself."""
    if method.lambda_:
        return left_divide(trace_operator(B, method.lambda_), B, "I − γλP")
    return identity_minus_power(B, method.n_step)


def trace_operator(B: Operator, lambda_: float) -> Operator:
    """I − γλP, from B = I − γP."""
    return (1 - lambda_) * identity_like(B) + lambda_ * B


def S_and_K(A: Operator) -> tuple[Operator, Operator]:
    """The symmetric part S = (A + Aᵀ)/2, and the skew part K = (A − Aᵀ)/2."""
    return symmetric_part(A), 0.5 * (A - A.T)
