"""The solver for a learner with a kernel, on a chain of any size.

Under ė = −ΘAe, an error matters only through ΦᵀSe and ΦᵀAe. So everything happens in the span of Φ and
S⁻¹KΦ, which has at most twice as many dimensions as Θ has rank.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.limits import require_memory
from mdpsym.linalg.eigen import gaussian, least_eigenpair
from mdpsym.linalg.operators import symmetric_part
from mdpsym.progress import working
from mdpsym.solvers.interface import Solver
from mdpsym.solvers.table import TableSolver
from mdpsym.solvers.whitened import WhitenedCoordinates, states_that_matter
from mdpsym.theory.error import E
from mdpsym.theory.kernel import Kernel, kernel_margin
from mdpsym.theory.key_matrix import S_and_K
from mdpsym.theory.margin import Margin
from mdpsym.theory.peak import Peak, course
from mdpsym.theory.witness import Candidate, candidate

# Past these, the squares of Θ's entries would leave the range of floats.
_LEAST_SCALE, _LARGEST_SCALE = 1e-50, 1e50
# How far the skew must exceed rounding to show that it keeps to the kernel's range.
_CLEAR_SKEW = 1e4


class KernelSolver(Solver):
    def __init__(self, table: TableSolver, Theta: Kernel) -> None:
        if not _LEAST_SCALE <= abs(Theta.Phi).max(initial=0) <= _LARGEST_SCALE:
            raise InputError(
                "On the analysed states, the features or the kernel are zero or far from the scale of 1, so "
                "nothing can be learned. Rescale them, or give --features none."
            )
        require_memory(20.0 * Theta.Phi.nbytes, "The analysis of this kernel")
        self.table, self.Theta = table, Theta
        self.U, self.sigma = Theta.axes()

    def margin(self, *, prove: bool = True) -> Margin:
        working("Finding the margin under the kernel")
        assert self.table.condition is not None
        rounding = self.table.entry_error * self.table.condition
        found = kernel_margin(self.U, self.sigma, self._CtU.T, rounding)
        if found.verdict == "aligned" and self._may_hide_a_rise(rounding):
            found = Margin(None, None, "undecided", None)
        if found.verdict == "undecided" and self.fastest_witness():
            return Margin(None, None, "can-rise", "witness")
        return found

    def fastest_witness(self, avoid: Floats | None = None) -> Candidate | None:
        return self._witness if avoid is None else self._fastest(avoid)

    def peak(self, avoid: Floats | None = None) -> Peak:
        return self._whitened.peak(self.table.Se(avoid))

    def course(self, error: Floats) -> Iterator[Floats]:
        z = self._whitened.coordinates(error)
        # The part of the error that is S-orthogonal to that span never moves.
        still = max(0.0, E(error, self.table.Se(error)) - z @ z / 2)
        return (moving + still for moving in course(self._whitened.Z, z))

    def evaluate(self, error: Floats) -> Candidate:
        error, Se, Ae, exponent, rounding = self.table.products(error)
        Phi = self.Theta.Phi
        sizes = 2 * np.linalg.norm(Se @ Phi) + np.linalg.norm(Ae @ Phi)
        return candidate(
            error, Se, Ae, exponent, float(rounding @ np.linalg.norm(Phi, axis=1) * sizes), self.Theta
        )

    def _may_hide_a_rise(self, rounding: float) -> bool:
        """Whether Θ is singular and the skew is too slight to tell if it leaves Θ's range.

        Any part that does leave it, however small, makes a witness.
        """
        states, rank = self.U.shape
        if rank == states:
            return False
        x = gaussian(states)
        skew = np.linalg.norm(self.table.solve_H(self.table.J @ x)) / np.linalg.norm(x)
        return bool(skew < _CLEAR_SKEW * rounding) and not self._every_episode_ends_first()

    def _every_episode_ends_first(self) -> bool:
        """Whether Pⁿ = 0, so that n-step TD never bootstraps and its skew is exactly zero."""
        chain = self.table.chain
        goes_on = np.ones(len(chain), dtype=bool)
        for _ in range(min(self.table.method.n_step, len(chain))):
            goes_on = chain.P @ goes_on > 0
        return not (chain.restarts or goes_on.any())

    @cached_property
    def _witness(self) -> Candidate | None:
        return self._fastest(None) or self._in_rare_states()

    def _fastest(self, avoid: Floats | None) -> Candidate | None:
        rate, error = self._whitened.fastest(self.table.Se(avoid))
        return self._if_witness(error) if rate > 0 else None

    def _in_rare_states(self) -> Candidate | None:
        """The least eᵀSΘAe over unit y = Se, which does not depend on the scale of μ."""
        Y = np.linalg.qr(np.hstack([self.U, self._CtU]))[0]
        gradients, steps = (self.sigma[:, None] * (part.T @ Y) for part in (self.U, self.U + self._CtU))
        least, y = least_eigenpair(symmetric_part(gradients.T @ steps))
        return self._if_witness(self.table.error_at(Y @ y)) if least < 0 else None

    def _if_witness(self, error: Floats) -> Candidate | None:
        # An error that the kernel leaves alone has no cosine and no margin, and is no witness.
        with np.errstate(invalid="ignore", divide="ignore"):
            found = self.evaluate(error)
        return found if found.is_witness else None

    @cached_property
    def _CtU(self) -> Floats:
        """CᵀU = −S⁻¹KU."""
        return self.table.solve_H(self.table.J @ self.U)

    @cached_property
    def _whitened(self) -> WhitenedCoordinates:
        """An S-orthonormal basis W of the span, along the kernel's axes, where Z = diag(s²)(I + WᵀKW)."""
        mu, H, J = self.table.weights, self.table.H, self.table.J
        states = states_that_matter(mu)
        root = np.sqrt(mu[states, None])
        basis = np.linalg.qr(root * np.hstack([self.U, self._CtU])[states])[0] / root
        W = np.zeros((len(mu), basis.shape[1]))
        W[states] = basis
        W = W @ np.linalg.inv(np.linalg.cholesky(W.T @ (mu[:, None] * (H @ W))).T)
        axes, s, _ = np.linalg.svd((mu[:, None] * (H @ W)).T @ (self.U * self.sigma))
        W, speeds = W @ axes, np.pad(s**2, (0, len(axes) - len(s)))
        _, K = S_and_K(-W.T @ (mu[:, None] * (J @ W)))
        to_z = (mu[:, None] * (H @ W))[states].T
        return WhitenedCoordinates(speeds[:, None] * (np.eye(len(K)) + K), len(mu), states, to_z, W[states])
