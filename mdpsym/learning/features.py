"""Learning v = Φw in continuous time: ẇ = −η_w ΦᵀAe and Φ̇ = −η_Φ Ae wᵀ (Tang and Munos 2023)."""

from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.expected import Advance, TableFlow, td_resolvents
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.linear_td import weights_flow
from mdpsym.learning.rosenbrock import Rosenbrock
from mdpsym.limits import require_memory
from mdpsym.linalg.operators import Apply
from mdpsym.results.simulation import FeatureLearning
from mdpsym.theory.feature_quality import FeatureSpace
from mdpsym.tolerances import EPS

DEFAULT_WIDTH = 4
# A part of a vector this much shorter than the whole is rounding.
_ROUNDING = 1e-10


class FeatureFlow:
    """Learns Φ, w or both. The state is Φ's rows and then w, as one matrix."""

    def __init__(
        self, experiment: Experiment, estimate: Floats, given: Floats | None, learning: FeatureLearning
    ) -> None:
        """`estimate` and the `given` features cover the analysed states. With none given, Φ is random."""
        self.experiment, self.eta_w, self.eta_Phi = experiment, learning.rate_weights, learning.rate_features
        require_memory(160.0 * len(estimate) * learning.width, f"Learning {learning.width:,} features")
        self._root = np.sqrt(experiment.mu)
        Phi, w = self._first(estimate, given, learning.width)
        self.start = np.vstack([Phi, w])
        self.rate = 2 * float(self.eta_Phi * (w @ w) * experiment.mu.max())
        self.rate += 2 * self.eta_w * float(experiment.value_error(Phi).sum())
        self.advance: Advance = self._weights_only if self.eta_w else self._features_only
        if self.eta_w and self.eta_Phi:
            self.resolvent, first = td_resolvents(experiment), self.error(self.start)
            self.advance = Rosenbrock(
                self._velocity,
                self._implicit,
                self._share,
                lambda state: experiment.has_blown_up(self.error(state), first),
                step=0.01 / self.rate,
            ).advance

    def _first(self, v: Floats, given: Floats | None, width: int) -> tuple[Floats, Floats]:
        """Φ and w with Φw = v, or as near as the user's fixed features come."""
        random, unit = self.experiment.random("features"), np.full(width, width**-0.5)
        if given is None:
            Phi, w = random.standard_normal((len(v), width)) * width**-0.5, unit * bool(v.any())
        else:
            Phi, w = given, np.linalg.lstsq(self._root[:, None] * given, self._root * v)[0]
        if not self.eta_Phi and (given is not None or not v.any()):
            return Phi, w
        # Under w = 0 the features could neither express v nor move.
        if not np.linalg.norm(Phi @ w) > _ROUNDING * np.linalg.norm(v):
            w = unit
        return _expressing(Phi, w, v), w

    def error(self, state: Floats) -> Floats:
        Phi, w = state[:-1], state[-1]
        e = Phi @ w - self.experiment.V
        # What is only the rounding of Φw would show as rises and falls.
        return np.where(abs(e) < 8 * EPS * (abs(Phi) @ abs(w)), 0.0, e)

    def _features_only(self, state: Floats, time: float) -> Floats:
        """ė = −η_Φ ‖w‖² Ae, and Φ moves only along w."""
        Phi, w = state[:-1], state[-1]
        e = self._expected.advance(self.error(state), self.eta_Phi * (w @ w) * time)
        return np.vstack([_expressing(Phi, w, self.experiment.V + e), w])

    def _weights_only(self, state: Floats, time: float) -> Floats:
        return np.vstack([state[:-1], self._linear_td(state[-1], self.eta_w * time)])

    def _velocity(self, state: Floats) -> Floats:
        return self._update(state, self.experiment.A @ self.error(state))

    def _update(self, state: Floats, Ae: Floats) -> Floats:
        Phi, w = state[:-1], state[-1]
        return np.vstack([-self.eta_Phi * np.outer(Ae, w), -self.eta_w * (Ae @ Phi)])

    def _implicit(self, state: Floats, h: float) -> Apply:
        """(I − hJ)⁻¹, for the stiff part of the Jacobian: ė = −ΘAe, with Θ = η_Φ ‖w‖² I + η_w ΦΦᵀ."""
        Phi, w, A = state[:-1], state[-1], self.experiment.A
        # J need not be exact, so η_Φ is rounded to let steps share a factorisation.
        wanted = max(h * self.eta_Phi * (w @ w), np.finfo(float).tiny)
        shift = 2.0 ** np.ceil(np.log2(wanted))
        rounding, R = np.append(np.full(len(Phi), shift / wanted), 1)[:, None], self.resolvent(shift)
        ARPhi = A @ (R @ Phi)
        woodbury = np.linalg.inv(np.eye(len(w)) / (h * self.eta_w) + Phi.T @ ARPhi)

        def solve(change: Floats) -> Floats:
            Ae = A @ (R @ (change[:-1] @ w + Phi @ change[-1]))
            Ae -= ARPhi @ (woodbury @ (Ae @ Phi))
            return np.asarray(change + h * rounding * self._update(state, Ae))

        return solve

    def _share(self, change: Floats, state: Floats) -> float:
        """By its effect on Φw, were there no cancellation."""
        (dPhi, dw), (Phi, w) = (
            (np.linalg.norm(self._root[:, None] * part[:-1]), np.linalg.norm(part[-1]))
            for part in (change, state)
        )
        return float((dPhi * w + Phi * dw) / (Phi * w or 1))

    def fit(self, state: Floats) -> tuple[float, float]:
        """The best-fit error and the target alignment of the features."""
        space = FeatureSpace(state[:-1], self.experiment.mu) if self.eta_Phi else self._fixed_space
        V, e = self.experiment.V, self.error(state)
        return space.best_fit_error(V), space.target_alignment(V, V + e - self.experiment.one_step @ e)

    @cached_property
    def _fixed_space(self) -> FeatureSpace:
        return FeatureSpace(self.start[:-1], self.experiment.mu)

    @cached_property
    def _expected(self) -> TableFlow:
        return TableFlow(self.experiment, self.error(self.start))

    @cached_property
    def _linear_td(self) -> Advance:
        return weights_flow(self.start[:-1], self.experiment.A, -self.experiment.V)


def _expressing(Phi: Floats, w: Floats, v: Floats) -> Floats:
    """The features nearest to Φ that give v under w."""
    return np.asarray(Phi + np.outer(v - Phi @ w, w / (w @ w)))
