"""Expected TD on a large chain, and its peak rise, from products and solves alone."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.eigen import gaussian
from mdpsym.linalg.exponential import Evolution
from mdpsym.linalg.lanczos import Lanczos
from mdpsym.linalg.scalar import highest_hill
from mdpsym.progress import working
from mdpsym.solvers.table import TableSolver
from mdpsym.solvers.time_step import td_resolvent
from mdpsym.theory.error import E
from mdpsym.theory.key_matrix import key_matrix
from mdpsym.theory.peak import Peak
from mdpsym.tolerances import LONGEST_TIME

# The relative error of one time step, and of the peak's time.
_STEP_ERROR, _TIME_RESOLUTION = 1e-5, 2e-2
_LEAST_STEPS = 24
# The scan ends when even the worst error has lost this share of E.
_PAST_THE_PEAK = -0.05
# A course is sampled at steps of t over this.
_SAMPLES = 10


class LargeFlow:
    """Works in u = √μ e, where the rare states do not swamp the rest. With `value_error`, measures eᵀDe."""

    def __init__(self, solver: TableSolver, value_error: bool) -> None:
        self.solver, self.value_error, chain = solver, value_error, solver.chain
        self.root, self.rate = np.sqrt(solver.weights), float(solver.weights.max())
        # By then, even the rarest state has had its time.
        self.last_time = min(LONGEST_TIME, 1e6 / float(solver.weights.min()))
        A = key_matrix(chain, solver.method)
        resolvent = lru_cache(2)(partial(td_resolvent, chain, solver.method))
        self.forward = Evolution(A, resolvent, self.root, self.rate, _STEP_ERROR)
        self.back = Evolution(A.T, lambda step: resolvent(step).T, 1 / self.root, self.rate, _STEP_ERROR)

    def metric(self, u: Floats) -> Floats:
        return u if self.value_error else self.S(u)

    def S(self, u: Floats) -> Floats:
        return np.asarray(self.root * (self.solver.H @ (u / self.root)))

    def from_covector(self, u: Floats) -> Floats:
        return u if self.value_error else self.root * self.solver.solve_H(u / self.root)

    def course(self, error: Floats) -> Iterator[Floats]:
        u, time = self.root * error, 0.0
        while time <= self.last_time:
            working(f"Following the error: t = {time:.3g}")
            yield np.array([E(u, self.S(u))])
            step = max(time, 1 / self.rate) / _SAMPLES
            u, time = self.forward.advance(u, step), time + step

    def peak(self, avoid: Floats | None) -> Peak:
        size = len(self.root)
        barred = np.zeros((size, 0))
        covectors = barred
        if avoid is not None:
            covectors = np.column_stack([self.S(self.root * error) for error in avoid.T])
            barred = np.column_stack([self.from_covector(covector) for covector in covectors.T])
            barred = barred @ np.linalg.inv(covectors.T @ barred)
        noise = gaussian(size, self.solver.seed) / np.sqrt(size)
        starts = {0.0: noise}

        def allowed(u: Floats) -> Floats:
            return u - barred @ (covectors.T @ u)

        def gain(time: float) -> float:
            working(f"Finding the peak rise: trying t = {time:.3g}")
            forward, back = partial(self.forward.advance, time=time), partial(self.back.advance, time=time)
            nearest = starts[min(starts, key=lambda t: abs(t - time))]
            run = Lanczos(
                lambda u: -allowed(self.from_covector(back(self.metric(forward(u))))),
                allowed(noise + nearest / np.linalg.norm(nearest)),
                keep_basis=True,
                metric=self.metric,
            )
            ritz = run.settle(10 * _STEP_ERROR, _LEAST_STEPS, 4 * _LEAST_STEPS)
            starts[time] = run.vector(ritz.weights)
            return -ritz.value - 1

        time, scanned = 1 / self.rate, {0.0: 0.0}
        while time <= self.last_time and min(scanned.values()) >= _PAST_THE_PEAK:
            scanned[time] = gain(time)
            time *= 3
        time, height = highest_hill(gain, scanned, 2, _TIME_RESOLUTION)
        return Peak(1 + height, time, starts[time] / self.root)
