"""The iterative solver for TD(λ) on a sparse chain."""

from functools import cached_property
from typing import Any

from mdpsym.arrays import Floats
from mdpsym.linalg.matrices import is_dense
from mdpsym.linalg.operators import Operator, lazily
from mdpsym.solvers.iterative import IterativeSolver
from mdpsym.solvers.ks_inverse import KSInverse
from mdpsym.theory.key_matrix import trace_operator

# G is multiplied out if it has at most this many times the entries of P.
_MOST_FILL = 12


class TraceSolver(IterativeSolver):
    """With B = I − γP and L = I − γλP, A = DL⁻¹B. H is dense, but G = L*HL = (B*L + L*B)/2 is as sparse
    as P², and that is what gets factored. A star marks the time reversal.
    """

    @cached_property
    def _factors(self) -> tuple[Operator, Operator, Operator, Operator]:
        """B, B*, L and L*."""
        H, J = self.one_step
        B, B_star = H - J, H + J
        return B, B_star, trace_operator(B, self.method.lambda_), trace_operator(B_star, self.method.lambda_)

    @property
    def known_condition(self) -> float | None:
        bound = super().known_condition
        return bound and bound / (1 - self.method.gamma * self.method.lambda_)

    def _to_factor(self, single_precision: bool) -> Operator:
        B, B_star, L, L_star = self._factors
        if not is_dense(B) and B_star.product_size(L) > _MOST_FILL * B.nnz:
            B, B_star, L, L_star = map(lazily, self._factors)
        return 0.5 * (B_star @ L + L_star @ B)

    def solve_H(self, rhs: Floats, transposed: bool = False) -> Floats:
        _, _, L, L_star = self._factors
        before, after = (L.T, L_star.T) if transposed else (L_star, L)
        return after @ super().solve_H(before @ rhs, transposed)  # type: ignore[no-any-return]

    def applied_KS_inverse(self, single_precision: bool) -> KSInverse:
        (_, B_star, L, L_star), solver = self._factors, self._solver(single_precision)
        Lt, B_star_t, L_star_t = L.T, B_star.T, L_star.T

        def forward(y: Any) -> tuple[Any, Any]:
            solved = solver.solve(Lt @ y, True)
            return B_star_t @ solved - y, L_star_t @ solved

        return KSInverse(forward, lambda y: L @ solver.solve(B_star @ y) - y, float, 20 * len(self.chain))
