"""The key matrices of TD(0), TD(λ) and n-step TD. All of them feed the same analysis.

Each is A = D f(P), and then Aᵀ = D f(P*), so H and J are the mean and the half gap of f(P) and f(P*).
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from mdpsym.analysis.key_matrix import KeyMatrix, Quotient
from mdpsym.analysis.one_step import one_step_key, one_step_matrix
from mdpsym.arrays import Floats
from mdpsym.chain.builder import WeightedChain
from mdpsym.linalg.low_rank import SparsePlusLowRank
from mdpsym.linalg.matrices import is_dense
from mdpsym.linalg.operators import Operator, diagonal_like, lazily, operator, weighted
from mdpsym.linalg.solve import Solver, inverse, solver_for
from mdpsym.linalg.structure import structure_of
from mdpsym.progress import working

# G is multiplied out if it has at most this many times the entries of P.
_MOST_FILL = 12


@dataclass(frozen=True)
class Method:
    gamma: float
    lambda_: float = 0.0
    n_step: int = 1

    @property
    def bootstraps(self) -> bool:
        """If not, A = D."""
        return self.gamma > 0 and self.lambda_ < 1

    def plainest(self) -> "Method":
        """The simplest method with the same key matrix."""
        return self if self.bootstraps else Method(0.0)


def key_matrix(chain: WeightedChain, method: Method) -> KeyMatrix:
    """Every analysed state must have positive weight."""
    working("Building the key matrix")
    method = method.plainest()
    key = one_step_key(chain, method.gamma)
    if method.lambda_:
        return _with_traces(key, method)
    return _with_steps(key, method) if method.n_step > 1 else key


def applied(chain: WeightedChain, method: Method) -> Operator:
    """A itself, known by its products. It exists even where a state has no weight and H does not."""
    method = method.plainest()
    B = one_step_matrix(chain, method.gamma)
    if chain.restart:
        B = SparsePlusLowRank.of(B, -method.gamma * chain.restart[0], chain.restart[1])
    elif not is_dense(B):
        B = SparsePlusLowRank.of(B)
    B = _extended(B, method)
    return lazily(weighted(chain.mu.floats(), B))


def _extended(B: Operator, method: Method) -> Operator:
    """f(P), from B = I − γP."""
    return _after_traces(B, method.lambda_) if method.lambda_ else _after_steps(B, method.n_step)


def _extended_parts(one_step: KeyMatrix, method: Method) -> tuple[Operator, Operator]:
    ahead, back = _extended(one_step.H - one_step.J, method), _extended(one_step.H + one_step.J, method)
    return 0.5 * (ahead + back), 0.5 * (back - ahead)


def _trace(B: Operator, lambda_: float) -> Operator:
    """L = I − γλP."""
    return diagonal_like(np.full(B.shape[0], 1 - lambda_), B) + lambda_ * B


def _after_traces(B: Operator, lambda_: float) -> Operator:
    """(I − γλP)⁻¹(I − γP)."""
    if is_dense(B):
        return np.linalg.solve(_trace(B, lambda_), B)
    solver = cache(lambda: solver_for(_trace(B, lambda_), "I − γλP"))
    return operator(B.shape[0], lambda v: solver().solve(B @ v), lambda v: B.T @ solver().solve(v, True))


def _after_steps(B: Operator, steps: int) -> Operator:
    """I − (γP)ⁿ, without forming a difference of nearly equal terms."""
    if steps == 1:
        return B
    if is_dense(B):
        half = _after_steps(B, steps // 2)
        even = 2 * half - half @ half
        return even + B - B @ even if steps % 2 else even

    def repeated(step: Operator, v: Floats) -> Any:
        total = step @ v
        for _ in range(steps - 1):
            total += step @ (v - total)
        return total

    Bt = B.T
    return operator(B.shape[0], lambda v: repeated(B, v), lambda v: repeated(Bt, v))


def _with_steps(one_step: KeyMatrix, method: Method) -> KeyMatrix:
    # On slowly varying errors, n steps do this many times what one does.
    gain = float(np.sum(method.gamma ** np.arange(method.n_step)))

    def guide() -> Operator:
        slow = inverse(solver_for(one_step.H, "S of one step", rough=one_step.may_be_rough), len(one_step))
        return diagonal_like(np.full(len(one_step), 1 - 1 / gain), slow) + 1 / gain * slow

    condition = one_step.known_condition and one_step.known_condition / gain
    guided = not is_dense(one_step.H) and structure_of(one_step.H.body).suits_factoring
    return KeyMatrix(
        one_step.mu, lambda: _extended_parts(one_step, method), condition, guide if guided else None
    )


def _with_traces(one_step: KeyMatrix, method: Method) -> KeyMatrix:
    if is_dense(one_step.H):
        return KeyMatrix(one_step.mu, lambda: _extended_parts(one_step, method), one_step.known_condition)
    return _SparseTraceKey(one_step, method)


class _SparseTraceKey(KeyMatrix):
    """A = DL⁻¹B. H is dense, but G = L*HL = (B*L + L*B)/2 is sparse, and that is what gets factored."""

    def __init__(self, one_step: KeyMatrix, method: Method) -> None:
        condition = one_step.known_condition and one_step.known_condition / (
            1 - method.gamma * method.lambda_
        )
        super().__init__(one_step.mu, lambda: _extended_parts(one_step, method), condition)
        self.B, self.B_star = one_step.H - one_step.J, one_step.H + one_step.J
        self.L, self.L_star = _trace(self.B, method.lambda_), _trace(self.B_star, method.lambda_)

    @cached_property
    def G(self) -> Operator:
        factors = [self.B_star, self.L, self.L_star, self.B]
        if self.B_star.product_size(self.L) > _MOST_FILL * self.B.nnz:
            factors = list(map(lazily, factors))
        return 0.5 * (factors[0] @ factors[1] + factors[2] @ factors[3])

    def _resolvent(self, rates: Floats) -> Operator:
        return lazily(self.L) @ self._implicit_step(rates, self.L, self.B)

    @property
    def S_inverse_scaled(self) -> Operator:
        return lazily(self.L) @ inverse(self._precise_solver, len(self)) @ lazily(self.L_star)

    @cached_property
    def _precise_solver(self) -> Solver:
        return self._solver(self.G, rough=False)

    def _quotient(self, rough: bool) -> Quotient:
        solver = self._solver(self.G, rough) if rough else self._precise_solver
        Lt, B_star_t, L_star_t = self.L.T, self.B_star.T, self.L_star.T

        def forward(y: Any) -> tuple[Any, Any]:
            solved = solver.solve(Lt @ y, True)
            return B_star_t @ solved - y, L_star_t @ solved

        return Quotient(len(self), forward, lambda y: self.L @ solver.solve(self.B_star @ y) - y, np.float64)
