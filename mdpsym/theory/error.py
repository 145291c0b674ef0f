"""The error E that TD lowers on a reversible chain, and its rate of change Ė.

An error e = v − V is a vector, or a matrix with one error a column. The formulas take the products Se
and Ae, so that one pass over A serves them all.
"""

from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.operators import Operator


def dot(a: Floats, b: Floats) -> Any:
    """aᵀb, for two vectors or column by column."""
    return a @ b if a.ndim == 1 else np.einsum("ij,ij->j", a, b)


def Se_and_Ae(A: Operator, e: Floats) -> tuple[Floats, Floats]:
    """The gradient of E, which is Se, and the step Ae that TD takes in its place."""
    Ae = A @ e
    return (Ae + A.T @ e) / 2, Ae


def E(e: Floats, Ae: Floats) -> Any:
    """E = ½ eᵀAe = ½ eᵀSe."""
    return dot(e, Ae) / 2


def E_dot(Se: Floats, Ae: Floats, Theta: Operator | None = None) -> Any:
    """Ė = −eᵀSΘAe, along ė = −ΘAe. A table has Θ = I, and then Ė = −eᵀMe with M = S² + ½(SK − KS)."""
    return -dot(Se, Ae if Theta is None else Theta @ Ae)


def value_error(mu: Floats, e: Floats) -> Any:
    """The mean squared value error eᵀDe."""
    return mu @ e**2
