"""The rise and the margin of a small chain, with their slopes in every one of its entries.

Each figure is an extreme over errors, so its slope is that of the ratio at the extreme error, held fixed.
"""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.chain.weighted import WeightedChain, no_restart
from mdpsym.linalg.eigen import least_eigenpair
from mdpsym.linalg.exponential import change_over
from mdpsym.linalg.matrices import off_diagonal_sums
from mdpsym.linalg.operators import Apply, symmetric_part
from mdpsym.linalg.stationary import stationary
from mdpsym.model import Names
from mdpsym.results.document import Settings
from mdpsym.solvers.choice import SolverChoice
from mdpsym.solvers.dense import DenseSolver
from mdpsym.theory.angles import Directions
from mdpsym.theory.key_matrix import Method, key_matrix

# Its square is below rounding beside the slowest rate that a hunt can see.
_COMPLEX_STEP = 1e-30


class Slopes:
    """The figures of a chain `Q`, as `Space.chain` writes it, that starts afresh with the chance `leak`."""

    def __init__(self, Q: Floats, settings: Settings, leak: float) -> None:
        self.Q, self.leak, self.restarts = Q, leak, settings.episodes == "continue"
        self.method = Method(settings.gamma, settings.lambda_, settings.n_step)
        self.walk = (1 - leak) * Q
        self.walk[:, -1] += leak
        shares, size = stationary(self.walk), len(Q) - 1
        self.shares, P, end = shares.floats(), Q[:-1, :-1], Q[:-1, -1]
        P, end = (P + np.outer(end, Q[-1, :-1]), 0 * end) if self.restarts else (P, end)
        leave = off_diagonal_sums(P) + end
        chain = WeightedChain(
            Names(size), np.arange(size), P, leave, shares[:-1].normalized(), no_restart(size)
        )
        self.solver = DenseSolver(chain, self.method, 0, SolverChoice.BY_SIZE.solver_for)

    @property
    def A(self) -> Floats:
        return np.asarray(key_matrix(self.solver.chain, self.method))

    def rise(self, time: float) -> tuple[float, Floats, float]:
        """The largest E(t)/E(0) at this t, its slope in Q, and its slope in log t."""
        whitened = self.solver.whitened
        Z = whitened.Z
        X = np.eye(len(Z)) + change_over(Z, time)
        least, z = least_eigenpair(-X.T @ X)
        rise, y = -least, X @ z
        in_Z = 2 * _derivative(lambda Zt: change_over(Zt, time), Z.T, np.outer(y, z))
        # A also sets the S that E is measured by.
        in_S = np.outer(y, y) - rise * np.outer(z, z)
        in_A = np.zeros((whitened.size, whitened.size))
        in_A[np.ix_(whitened.states, whitened.states)] = (
            whitened.to_z.T @ in_Z + whitened.from_z @ in_S
        ) @ whitened.from_z.T
        return rise, self.slope_in_Q(in_A), float(-2 * time * y @ Z @ y)

    def margin(self) -> tuple[float, Floats]:
        """The least Se·Ae / Se·Se, and its slope in Q."""
        solver = self.solver
        least = solver.extreme(Directions.margin)
        e = solver.error_from(solver.solve_H(least.Se, transposed=True))
        Se, Ke = solver.Se_and_Ke(solver.weights * e)
        in_A = np.outer(Se, e) + symmetric_part(np.outer(e, Ke - (2 * least.value - 1) * Se))
        return least.value, self.slope_in_Q(in_A / (Se @ Se))

    def slope_in_Q(self, in_A: Floats) -> Floats:
        """A figure's slope in Q from its slope in A: back through A = D f(P), and through μ."""
        solver, Q, shares = self.solver, self.Q, self.shares
        in_P = self._through_method(solver.weights[:, None] * in_A)
        in_Q = np.pad(in_P, (0, 1))
        if self.restarts:
            in_Q[:-1, -1], in_Q[-1, :-1] = in_P @ Q[-1, :-1], Q[:-1, -1] @ in_P
        in_mu = np.vecdot(in_A, solver.H - solver.J)
        in_shares = np.append(in_mu - in_mu @ solver.weights, 0) / shares[:-1].sum()
        # A stationary distribution π moves by π dQ (I − Q + 1π)⁻¹ (Schweitzer 1968).
        potential = np.linalg.solve(np.eye(len(Q)) - self.walk + shares, in_shares)
        return np.asarray(in_Q + (1 - self.leak) * np.outer(shares, potential))

    def _through_method(self, in_f: Floats) -> Floats:
        gamma, lambda_, size = self.method.gamma, self.method.lambda_, len(in_f)
        step = gamma * self.solver.chain.P.T
        if lambda_:
            traces = np.linalg.inv(np.eye(size) - lambda_ * step)
            return np.asarray(-gamma * (1 - lambda_) * traces @ in_f @ traces)
        return -gamma * _derivative(lambda X: np.linalg.matrix_power(X, self.method.n_step), step, in_f)


def _derivative(f: Apply, matrix: Floats, direction: Floats) -> Floats:
    """Of an analytic f at `matrix` along `direction`, by a complex step: nothing is subtracted."""
    step = _COMPLEX_STEP / (abs(direction).max() or 1)
    return np.asarray(f(matrix + 1j * step * direction).imag / step)
