"""Learning v = Φw in continuous time: ẇ = −η_w ΦᵀAe and Φ̇ = −η_Φ Ae wᵀ (Tang and Munos 2023)."""

from dataclasses import replace

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.flows import Flow, kernel_flow, resolvents, table_flow
from mdpsym.learning.rosenbrock import Rosenbrock
from mdpsym.limits import require_memory
from mdpsym.linalg.operators import Apply
from mdpsym.results.simulation import FeatureLearning
from mdpsym.theory.feature_quality import FeatureSpace
from mdpsym.tolerances import EPS

# A part of a vector this much shorter than the whole is rounding.
_ROUNDING = 1e-10


def first_features(
    experiment: Experiment, v: Floats, given: Floats | None, learning: FeatureLearning
) -> tuple[Floats, Floats]:
    """Φ and w with Φw = v, or as near as fixed features come. With none `given`, Φ is random."""
    width, root = learning.width, np.sqrt(experiment.mu)
    require_memory(160.0 * len(v) * width, f"Learning {width:,} features")
    unit = np.full(width, width**-0.5)
    if given is None:
        Phi, w = experiment.random("features").standard_normal((len(v), width)) * unit, unit * bool(v.any())
    else:
        Phi, w = given, np.linalg.lstsq(root[:, None] * given, root * v)[0]
    if not learning.rate_features and (given is not None or not v.any()):
        return Phi, w
    # Under w = 0 the features could neither express v nor move.
    if not np.linalg.norm(Phi @ w) > _ROUNDING * np.linalg.norm(v):
        w = unit
    return _expressing(Phi, w, v), w


def feature_flow(experiment: Experiment, Phi: Floats, w: Floats, learning: FeatureLearning) -> Flow:
    """The flow from Φ and w. While one of them stays fixed it is linear, and is solved exactly."""
    eta_w, eta_Phi, V, mu = learning.rate_weights, learning.rate_features, experiment.V, experiment.mu
    error = _error(Phi, w, V)
    if not eta_Phi:
        # Linear TD.
        space = FeatureSpace(Phi, mu)
        return replace(kernel_flow(experiment, eta_w**0.5 * Phi, error), features=lambda _: space)
    if not eta_w:
        # ė = −η_Φ ‖w‖² Ae, and Φ moves only along w.
        table, speed = table_flow(experiment, error), eta_Phi * float(w @ w)
        return Flow(
            start=error,
            advance=lambda e, time: table.advance(e, speed * time),
            rate=speed * table.rate,
            features=lambda e: FeatureSpace(_expressing(Phi, w, V + e), mu),
        )
    rate = 2 * float(eta_Phi * (w @ w) * mu.max() + eta_w * mu @ np.vecdot(Phi, Phi))
    both = _BothLearn(experiment, learning)
    integrator = Rosenbrock(
        both.velocity,
        both.implicit,
        both.share,
        lambda y: experiment.has_blown_up(both.error(y), error),
        0.01 / rate,
    )
    return Flow(np.vstack([Phi, w]), integrator.advance, rate, both.error, lambda y: FeatureSpace(y[:-1], mu))


class _BothLearn:
    """The equations for Φ and w together. The state y is Φ's rows and then w, as one matrix."""

    def __init__(self, experiment: Experiment, learning: FeatureLearning) -> None:
        self.experiment, self.eta_w, self.eta_Phi = experiment, learning.rate_weights, learning.rate_features
        self.resolvent = resolvents(experiment)

    def error(self, y: Floats) -> Floats:
        return _error(y[:-1], y[-1], self.experiment.V)

    def velocity(self, y: Floats) -> Floats:
        return self._update(y, self.experiment.A @ self.error(y))

    def _update(self, y: Floats, Ae: Floats) -> Floats:
        Phi, w = y[:-1], y[-1]
        return np.vstack([-self.eta_Phi * np.outer(Ae, w), -self.eta_w * (Ae @ Phi)])

    def implicit(self, y: Floats, h: float) -> Apply:
        """(I − hJ)⁻¹, for the stiff part of the Jacobian: ė = −ΘAe, with Θ = η_Φ ‖w‖² I + η_w ΦΦᵀ."""
        Phi, w, A = y[:-1], y[-1], self.experiment.A
        # J need not be exact, so η_Φ is rounded to let steps share a factorisation.
        wanted = max(h * self.eta_Phi * (w @ w), np.finfo(float).tiny)
        shift = 2.0 ** np.ceil(np.log2(wanted))
        rounding, R = np.append(np.full(len(Phi), shift / wanted), 1)[:, None], self.resolvent(shift)
        ARPhi = A @ (R @ Phi)
        woodbury = np.linalg.inv(np.eye(len(w)) / (h * self.eta_w) + Phi.T @ ARPhi)

        def solve(change: Floats) -> Floats:
            Ae = A @ (R @ (change[:-1] @ w + Phi @ change[-1]))
            Ae -= ARPhi @ (woodbury @ (Ae @ Phi))
            return np.asarray(change + h * rounding * self._update(y, Ae))

        return solve

    def share(self, change: Floats, y: Floats) -> float:
        """The change's effect on Φw as a share of Φw, were there no cancellation."""
        d_Phi, Phi = (np.sqrt(self.experiment.value_error(part[:-1]).sum()) for part in (change, y))
        d_w, w = np.linalg.norm(change[-1]), np.linalg.norm(y[-1])
        return float((d_Phi * w + Phi * d_w) / (Phi * w or 1))


def _error(Phi: Floats, w: Floats, V: Floats) -> Floats:
    """Φw − V, less what is only the rounding of Φw, which would show as rises and falls."""
    e = Phi @ w - V
    return np.where(abs(e) < 8 * EPS * (abs(Phi) @ abs(w)), 0.0, e)


def _expressing(Phi: Floats, w: Floats, v: Floats) -> Floats:
    """The features nearest to Φ that give v under w."""
    return np.asarray(Phi + np.outer(v - Phi @ w, w / (w @ w)))
