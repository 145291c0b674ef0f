"""The key matrix A = S + K of a TD method, in a form whose entries are all of order 1.

A's entries scale with μ, which may span thousands of decades. So it is held as two matrices that
need only ratios of μ along edges:

    S = DH        K = −DJ        and for TD(0):    H = I − γ(P + P*)/2        J = γ(P − P*)/2

With x = De, the symmetry of S and K gives Se = Hᵀx and Ke = Jᵀx.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import is_dense, scale_rows
from mdpsym.linalg.operators import (
    Apply,
    Operator,
    diagonal_like,
    has_entries,
    in_single_precision,
    lazily,
    operator,
    weighted,
)
from mdpsym.linalg.solve import Solver, deflation, inverse, solver_for
from mdpsym.linalg.threads import side_by_side
from mdpsym.tolerances import EXACT_STATES, ROUGH_CONDITION

_ENTRIES_OF_A_SPARSE_SOLVE = 20


@dataclass(frozen=True, eq=False)
class Quotient:
    """C = KS⁻¹, which acts on y = Se. `forward` gives Cy and, from the same solve, x = De."""

    size: int
    forward: Apply
    adjoint: Apply
    dtype: Any
    dense: bool = False

    @property
    def C(self) -> Operator:
        return operator(self.size, lambda y: self.forward(y)[0], self.adjoint)

    def alignment(self, y: Any) -> tuple[Any, Any]:
        """Ny and x, where N = I + sym(C) is the form with eᵀMe = yᵀNy."""
        numbers = self.size * (self.size if self.dense else _ENTRIES_OF_A_SPARSE_SOLVE)
        (Cy, x), Cty = side_by_side(lambda: self.forward(y), lambda: self.adjoint(y), numbers=numbers)
        return y + (Cy + Cty) / 2, x


class KeyMatrix:
    """`known_condition` bounds H's condition number, where the theory gives one. `guide` makes an
    approximate inverse of H, for when H can only be solved by iteration.
    """

    def __init__(
        self,
        mu: ExtendedFloat,
        parts: Callable[[], tuple[Operator, Operator]],
        known_condition: float | None = None,
        guide: Callable[[], Operator] | None = None,
    ) -> None:
        self.mu, self.known_condition, self._guide = mu, known_condition, guide
        self._parts = cache(parts)
        # What underflows here is too small to matter to S, K or A themselves.
        self.weights = mu.floats()

    def __len__(self) -> int:
        return len(self.mu)

    @property
    def H(self) -> Operator:
        return self._parts()[0]

    @property
    def J(self) -> Operator:
        return self._parts()[1]

    @cached_property
    def rough_parts(self) -> tuple[Operator, Operator]:
        """H and J in single precision, which halves the memory that each product reads."""
        return in_single_precision(self.H), in_single_precision(self.J)

    @property
    def diagonal(self) -> Floats:
        """H's, or where it has no entries, the 1 that bounds it."""
        return np.asarray(self.H.diagonal()) if has_entries(self.H) else np.ones(len(self))

    @property
    def is_small(self) -> bool:
        return len(self) <= EXACT_STATES and is_dense(self.H)

    @property
    def may_be_rough(self) -> bool:
        return not self.is_small and (self.known_condition or np.inf) <= ROUGH_CONDITION

    @cached_property
    def S(self) -> Operator:
        return weighted(self.weights, self.H if self.is_small else lazily(self.H))

    @cached_property
    def K(self) -> Operator:
        return weighted(-self.weights, self.J if self.is_small else lazily(self.J))

    @cached_property
    def A(self) -> Operator:
        return self.S + self.K

    def images(self, x: Floats) -> tuple[Floats, Floats]:
        """Se and Ke, for x = De (a vector, or columns)."""
        return self.H.T @ x, self.J.T @ x

    def lift(self, y: Floats) -> Floats:
        """The x = De that has Se = y."""
        return np.asarray(np.linalg.solve(self.H.T, y) if self.is_small else self.quotient.forward(y)[1])

    def resolvent(self, step: float, weights: Floats | None = None) -> Operator:
        """(I + step A)⁻¹. With `weights`, for the A that has those in place of μ."""
        return self._resolvent(step * (self.weights if weights is None else weights))

    def _resolvent(self, rates: Floats) -> Operator:
        return self._implicit_step(rates, diagonal_like(np.ones(len(self)), self.H), self.H - self.J)

    def descent_resolvent(self, step: float) -> Operator:
        """(I + step S)⁻¹."""
        return self._implicit_step(step * self.weights, diagonal_like(np.ones(len(self)), self.H), self.H)

    @cached_property
    def dense_quotient(self) -> Floats:
        """KS⁻¹ = JᵀH⁻ᵀ, for a small key matrix."""
        return np.linalg.solve(self.H, self.J).T

    @cached_property
    def quotient(self) -> Quotient:
        """At the least precision that the margin's stated accuracy allows."""
        return self._quotient(rough=True) if self.may_be_rough else self.precise_quotient

    @cached_property
    def precise_quotient(self) -> Quotient:
        return self._quotient(rough=False)

    @property
    def S_inverse_scaled(self) -> Operator:
        """H⁻¹ = S⁻¹D, in full precision."""
        return inverse(self._precise_solver, len(self))

    @cached_property
    def _precise_solver(self) -> Solver:
        return self._solver(self.H, rough=False)

    def _solver(self, matrix: Operator, rough: bool) -> Solver:
        guide = self._guide or (lambda: deflation(matrix, self.weights / self.weights.sum()))
        return solver_for(matrix, "S", rough=rough, guide=guide)

    def _quotient(self, rough: bool) -> Quotient:
        solver = self._solver(self.rough_parts[0], rough) if rough else self._precise_solver
        J = self.rough_parts[1] if rough else self.J
        Jt, dtype = J.T, np.float32 if rough else np.float64

        def forward(y: Any) -> tuple[Any, Any]:
            x = solver.solve(y, True)
            return Jt @ x, x

        return Quotient(len(self), forward, lambda y: solver.solve(J @ y), dtype, is_dense(J))

    def _implicit_step(self, rates: Floats, before: Operator, after: Operator) -> Operator:
        """(before + diag(rates) after)⁻¹, with the rows scaled so that no rate makes it stiff."""
        damping = 1 / (1 + rates)
        system = weighted(damping, before) + weighted(rates * damping, after)
        solver = solver_for(system, "a time step")
        return operator(
            len(self),
            lambda v: solver.solve(scale_rows(damping, v)),
            lambda v: scale_rows(damping, solver.solve(v, True)),
        )
