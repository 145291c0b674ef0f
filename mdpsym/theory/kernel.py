"""The kernel Θ = ΦΦᵀ through which a linear model or a network moves its values: ė = −ΘAe."""

from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.limits import require_memory
from mdpsym.theory.margin import Margin, margin
from mdpsym.tolerances import EPS

# What computing a kernel in single precision can leave of asymmetry and of negative eigenvalues.
_KERNEL_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class Kernel:
    """Θ = ΦΦᵀ, held as Φ: the features, or a network's Jacobian, with a row for each analysed state."""

    Phi: Floats

    def __matmul__(self, vectors: Floats) -> Floats:
        return np.asarray(self.Phi @ (self.Phi.T @ vectors))

    def axes(self) -> tuple[Floats, Floats]:
        """U and σ with Θ = U diag(σ²) Uᵀ, less the directions that are only rounding."""
        U, sigma, _ = np.linalg.svd(self.Phi, full_matrices=False)
        kept = sigma > max(self.Phi.shape) * EPS * sigma.max(initial=0)
        return U[:, kept], sigma[kept]


def square_root(Theta: Floats) -> Floats:
    """A Φ with ΦΦᵀ = Θ. Refuses a matrix that is not symmetric and positive semidefinite."""
    require_memory(6.0 * Theta.nbytes, "The square root of this kernel")
    # With a unit diagonal, a state whose entries are all small keeps its digits.
    scale = np.sqrt(np.where(Theta.diagonal() == 0, abs(Theta).max() or 1, abs(Theta.diagonal())))
    unit = Theta / scale / scale[:, None]
    values, vectors = np.linalg.eigh(unit)
    if abs(unit - unit.T).max() > _KERNEL_ROUNDING or values[0] < -_KERNEL_ROUNDING * values[-1]:
        raise InputError(
            "it is not symmetric and positive semidefinite. Give Θ = JJᵀ, or give the Jacobian J to "
            "--features."
        )
    kept = values > max(len(values) * EPS * values[-1], -2 * values[0])
    return np.asarray(scale[:, None] * vectors[:, kept] * np.sqrt(values[kept]))


def kernel_margin(U: Floats, sigma: Floats, UtC: Floats, relative_error: float) -> Margin:
    """min over e of eᵀSΘAe / eᵀSΘSe, given Θ = U diag(σ²) Uᵀ and UᵀC for C = KS⁻¹.

    With a = ΦᵀSe, the ratio is a·(a + ΦᵀCSe) / a·a. If ΦᵀC = XΦᵀ for some X, that is a table's margin with
    X in place of KS⁻¹. If not, ΦᵀCSe can grow while a stays fixed, and the ratio has no lower bound.
    """
    inside = UtC @ U
    if np.linalg.norm(UtC - inside @ U.T) > relative_error * (1 + np.linalg.norm(UtC)):
        return Margin(None, None, "undecided", None)
    return margin(sigma[:, None] * inside / sigma, relative_error * float(sigma[0] / sigma[-1]))
