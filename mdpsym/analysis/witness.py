"""An error vector's own figures, evaluated afresh from the definitions."""

from dataclasses import dataclass

import numpy as np

from mdpsym.analysis.key_matrix import KeyMatrix
from mdpsym.arrays import Floats
from mdpsym.linalg.extended_float import ExtendedFloat, times_power_of_two
from mdpsym.tolerances import ENTRY_ERROR, LARGE_ENTRY_ERROR


@dataclass(frozen=True, eq=False)
class Candidate:
    # Scaled so that its largest entry in size is +1.
    error: Floats
    # Ė/E, and its logarithm, which survives underflow (−∞ unless E rises).
    rate: float
    log_rate: float
    cosine: float
    margin: float
    # Each state's term of Ė = −Σ (Se)ᵢ(Ae)ᵢ, up to scale.
    push: Floats
    # Whether Ė > 0 by more than rounding could explain.
    is_witness: bool


def evaluate(key: KeyMatrix, error: Floats) -> Candidate:
    error = error / error[abs(error).argmax()] + 0.0
    wide_x = key.mu * ExtendedFloat.of(error)
    x, exponent = wide_x.relative(), wide_x.exponent.max()
    Se, Ke = key.images(x)
    Ae = Se + Ke
    push = -Se * Ae
    rise = push.sum()
    # |H|ᵀ|x|, as H has no positive entry off its diagonal. |J| is no larger than |H|.
    terms = abs(2 * key.diagonal * abs(x) - key.images(abs(x))[0])
    rounding = (ENTRY_ERROR if key.is_small else LARGE_ENTRY_ERROR) * (terms @ (2 * abs(Se) + abs(Ae)))
    rate = ExtendedFloat.of(2 * rise, exponent) / ExtendedFloat.of(error @ Se)
    return Candidate(
        error=error,
        rate=float(times_power_of_two(rate.mantissa, rate.exponent)),
        log_rate=float(rate.log()) if rate.mantissa > 0 else -np.inf,
        cosine=float(-rise / np.linalg.norm(Se) / np.linalg.norm(Ae)),
        margin=float(-rise / (Se @ Se)),
        push=push,
        is_witness=bool(rise > rounding),
    )


def error_from(key: KeyMatrix, x: Floats) -> Floats:
    """e = D⁻¹x, up to scale."""
    return (ExtendedFloat.of(x.astype(float)) / key.mu).relative()
