"""The rise and the margin of a small chain, with their slopes in every one of its entries.

Each figure is an extreme over errors, so its slope is that of the ratio at the extreme error, held fixed.
"""

import numpy as np

from mdpsym.analysis.learner import Learner
from mdpsym.analysis.methods import Method
from mdpsym.analysis.witness import error_from
from mdpsym.arrays import Floats
from mdpsym.chain.builder import WeightedChain
from mdpsym.linalg.eigen import least_eigenpair, symmetric_part
from mdpsym.linalg.exponential import change_over
from mdpsym.linalg.matrices import off_diagonal_sums
from mdpsym.linalg.operators import Apply
from mdpsym.linalg.stationary import stationary
from mdpsym.model import Names

# Its square is below rounding beside the slowest rate that a hunt can see.
_COMPLEX_STEP = 1e-30


class Slopes:
    """`Q` is a chain as `Space.chain` writes it. With `restarts`, TD bootstraps across a reset."""

    def __init__(self, Q: Floats, method: Method, leak: float, restarts: bool) -> None:
        self.Q, self.method, self.leak, self.restarts = Q, method, leak, restarts
        self.walk = (1 - leak) * Q
        self.walk[:, -1] += leak
        shares, size = stationary(self.walk), len(Q) - 1
        self.shares, P, end = shares.floats(), Q[:-1, :-1], Q[:-1, -1]
        P, end = (P + np.outer(end, Q[-1, :-1]), 0 * end) if restarts else (P, end)
        leave = off_diagonal_sums(P) + end
        self.learner = Learner(
            WeightedChain(Names(size), np.arange(size), P, leave, shares[:-1].normalized(), (), True), method
        )

    def rise(self, time: float) -> tuple[float, Floats, float]:
        """The largest E(t)/E(0) at this t, its slope in Q, and its slope in log t."""
        energy, key = self.learner.energy, self.learner.key
        Z = energy.Z
        X = np.eye(len(Z)) + change_over(Z, time)
        least, z = least_eigenpair(-X.T @ X)
        rise, y = -least, X @ z
        in_Z = 2 * _derivative(lambda Zt: change_over(Zt, time), Z.T, np.outer(y, z))
        # A also sets the S that E is measured by, in the unit that `energy` chose.
        in_S = (np.outer(y, y) - rise * np.outer(z, z)) * energy.root_mu[0] ** 2 / key.weights.max()
        in_A = np.zeros((len(key), len(key)))
        in_A[np.ix_(energy.states, energy.states)] = (
            energy.to_z.T @ in_Z + energy.from_z @ in_S
        ) @ energy.from_z.T
        return rise, self._in_Q(in_A), float(-2 * time * y @ Z @ y)

    def margin(self) -> tuple[float, Floats]:
        """The least Se·Ae / Se·Se, and its slope in Q."""
        key = self.learner.key
        least, y = least_eigenpair(symmetric_part(key.dense_quotient))
        e = error_from(key, key.lift(y))
        Se, Ke = key.images(key.weights * e)
        in_A = np.outer(Se, e) + symmetric_part(np.outer(e, Ke - (1 + 2 * least) * Se))
        return 1 + least, self._in_Q(in_A / (Se @ Se))

    def _in_Q(self, in_A: Floats) -> Floats:
        """Back through A = D f(P), and through μ."""
        key, Q, shares = self.learner.key, self.Q, self.shares
        in_P = self._through_method(key.weights[:, None] * in_A)
        in_Q = np.pad(in_P, (0, 1))
        if self.restarts:
            in_Q[:-1, -1], in_Q[-1, :-1] = in_P @ Q[-1, :-1], Q[:-1, -1] @ in_P
        in_mu = np.vecdot(in_A, key.H - key.J)
        in_shares = np.append(in_mu - in_mu @ key.weights, 0) / shares[:-1].sum()
        # A stationary distribution π moves by π dQ (I − Q + 1π)⁻¹ (Schweitzer 1968).
        potential = np.linalg.solve(np.eye(len(Q)) - self.walk + shares, in_shares)
        return np.asarray(in_Q + (1 - self.leak) * np.outer(shares, potential))

    def _through_method(self, in_f: Floats) -> Floats:
        gamma, lambda_, size = self.method.gamma, self.method.lambda_, len(in_f)
        step = gamma * self.learner.chain.P.T
        if lambda_:
            traces = np.linalg.inv(np.eye(size) - lambda_ * step)
            return np.asarray(-gamma * (1 - lambda_) * traces @ in_f @ traces)
        return -gamma * _derivative(lambda X: np.linalg.matrix_power(X, self.method.n_step), step, in_f)


def _derivative(f: Apply, matrix: Floats, direction: Floats) -> Floats:
    """Of an analytic f at `matrix` along `direction`, by a complex step: nothing is subtracted."""
    step = _COMPLEX_STEP / (abs(direction).max() or 1)
    return np.asarray(f(matrix + 1j * step * direction).imag / step)
