"""A witness: an error at which TD raises E, so that Ė > 0. The fastest has the largest rate Ė/E."""

from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.eigen import least_eigenpair
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.operators import symmetric_part
from mdpsym.theory.error import E, E_dot, dot
from mdpsym.theory.kernel import Kernel
from mdpsym.theory.margin import margin_at


@dataclass(frozen=True, eq=False)
class Candidate:
    """An error with its own figures, evaluated afresh from the definitions."""

    # Scaled so that its largest entry in size is +1.
    error: Floats
    # Ė/E, and its logarithm, which survives underflow (−∞ unless E rises).
    rate: float
    log_rate: float
    cosine: float
    margin: float
    # Each state's term of Ė = −Σ (Se)ᵢ(ΘAe)ᵢ, up to scale.
    rise_terms: Floats
    # Whether Ė > 0 by more than rounding could explain.
    is_witness: bool


def fastest(Z: Floats, avoid: Floats | None = None) -> tuple[float, Floats]:
    """The largest Ė/E = −2eᵀMe / eᵀSe, and where it is attained, orthogonal to the columns of `avoid`.

    With S = RᵀR, z = Re and Z = RΘAR⁻¹, that rate is −2zᵀZz / zᵀz.
    """
    least, z = least_eigenpair(symmetric_part(Z), avoid)
    return -2 * least, z


def cosine(Se: Floats, Ae: Floats) -> float:
    """The cosine between the gradient of E and TD's step. It is negative at a witness."""
    return float(dot(Se, Ae) / np.linalg.norm(Se) / np.linalg.norm(Ae))


def candidate(
    e: Floats, Se: Floats, Ae: Floats, exponent: int, rounding: float, Theta: Kernel | None = None
) -> Candidate:
    """The figures of e. Se and Ae are in units of 2^`exponent`, and Ė in its square, to within `rounding`."""
    rise = float(E_dot(Se, Ae, Theta))
    rate = ExtendedFloat.of(rise, exponent) / ExtendedFloat.of(E(e, Se))
    gradient, step = (Se, Ae) if Theta is None else (Theta.Phi.T @ Se, Theta.Phi.T @ Ae)
    return Candidate(
        error=e,
        rate=float(rate.floats()),
        log_rate=float(rate.log()) if rate.mantissa > 0 else -np.inf,
        cosine=cosine(gradient, step),
        margin=margin_at(gradient, step),
        rise_terms=-Se * (Ae if Theta is None else Theta @ Ae),
        is_witness=rise > rounding,
    )
