"""How good a set of features Φ is for a task. Π projects on their span, in the norm ‖x‖²_D = xᵀDx."""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.operators import Operator
from mdpsym.theory.error import value_error
from mdpsym.tolerances import EPS

# A part of a vector this much shorter than the whole is rounding.
_ROUNDING = 1e-10


class FeatureSpace:
    """The span of Φ's columns under the weights μ. Columns may depend on one another, and be in any units."""

    def __init__(self, Phi: Floats, mu: Floats) -> None:
        self.mu = mu
        # √DΦ = QR, so the small R has the singular values of √DΦ.
        self._R = np.linalg.qr(np.sqrt(mu)[:, None] * Phi, mode="r")
        # Dependence is judged on columns of equal length, so that a feature's unit cannot hide it.
        lengths = np.hypot.reduce(self._R, axis=0, initial=0)
        lengths[lengths == 0] = np.inf
        _, sizes, directions = np.linalg.svd(self._R / lengths, full_matrices=False)
        kept = sizes > max(Phi.shape) * EPS * sizes[0]
        # Independent features with the same span, D-orthonormal but for rounding.
        self.basis = (Phi / lengths) @ (directions[kept].T / sizes[kept])
        self._gram = self.basis.T @ (mu[:, None] * self.basis)

    def project(self, x: Floats) -> Floats:
        """Πx = Φ(ΦᵀDΦ)⁻¹ΦᵀDx."""
        return np.asarray(self.basis @ np.linalg.solve(self._gram, self.basis.T @ (self.mu * x)))

    def best_fit_error(self, V: Floats) -> float:
        """‖ΠV − V‖²_D: the least value error that any weights give."""
        return float(value_error(self.mu, self._residual(V)))

    def target_alignment(self, V: Floats, Tv: Floats) -> float:
        """The D-weighted cosine between ΠV − V and ΠTv − Tv. NaN where the features fit V or Tv exactly."""
        of_value, of_target = self._residual(V), self._residual(Tv)
        lengths = np.sqrt(value_error(self.mu, of_value)) * np.sqrt(value_error(self.mu, of_target))
        return float(np.clip(self.mu @ (of_value * of_target) / lengths, -1, 1)) if lengths else np.nan

    def projected_bellman_error(self, bellman_residual: Floats) -> float:
        """‖Π(Tv − v)‖²_D, from Tv − v."""
        return float(value_error(self.mu, self.project(bellman_residual)))

    def lstd_error(self, A: Operator, V: Floats) -> float:
        """The value error of linear TD's fixed point, where ΦᵀA(Φw − V) = 0. NaN unless it is unique."""
        Phi = self.basis
        products = Phi.T @ (A @ np.column_stack([Phi, V]))
        try:
            w = np.linalg.solve(products[:, :-1], products[:, -1])
        except np.linalg.LinAlgError:
            return np.nan
        return float(value_error(self.mu, Phi @ w - V))

    def effective_rank(self) -> float:
        """exp(−Σ pᵢ ln pᵢ), for the shares pᵢ of the singular values of √DΦ (Roy and Vetterli 2007)."""
        sizes = np.linalg.svd(self._R, compute_uv=False)
        shares = sizes[sizes > 0] / sizes.sum()
        return float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0

    def _residual(self, x: Floats) -> Floats:
        """Πx − x, or zero where that is only rounding."""
        residual = self.project(x) - x
        is_real = value_error(self.mu, residual) > _ROUNDING**2 * value_error(self.mu, x)
        return residual if is_real else np.zeros_like(x)


def feature_figures(
    Phi: Floats, mu: Floats, A: Operator, V: Floats, v: Floats, Tv: Floats
) -> dict[str, float]:
    """Every figure of the features Φ by its name, at the estimate v with the target Tv = r + γPv."""
    space = FeatureSpace(Phi, mu)
    return {
        "best_fit_error": space.best_fit_error(V),
        "target_alignment": space.target_alignment(V, Tv),
        "lstd_error": space.lstd_error(A, V),
        "projected_bellman_error": space.projected_bellman_error(Tv - v),
        "effective_rank": space.effective_rank(),
    }
