"""How far TD's step Ae can turn from the gradient Se. With y = Se, the step is Qy for Q = I + KS⁻¹."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.eigen import least_eigenpair
from mdpsym.linalg.scalar import maximize
from mdpsym.theory.margin import margin_form

_SCAN_POINTS = 9
_COSINE_RESOLUTION = 1e-9
# A cosine nearer 1 than this is 1 to rounding.
_LEAST_GAP = 1e-13


@dataclass(frozen=True, eq=False)
class Extreme:
    """The least value of a figure, and the gradient Se of the error that has it."""

    value: float
    Se: Floats
    # a, b, c such that no y does better exactly when a‖y‖² + b yᵀCy + c‖Cy‖² is never negative.
    # They are scaled so that a small gain in the figure gives an eigenvalue of about that relative size.
    test: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Directions:
    """Orthonormal columns Y to choose y = Se from, and their products CY with C = KS⁻¹."""

    Y: Floats
    CY: Floats

    @cached_property
    def axes(self) -> tuple[Floats, Floats]:
        """Directions that Q keeps orthogonal, and how much it stretches each."""
        _, stretch, directions = np.linalg.svd(self.Y + self.CY, full_matrices=False)
        return directions.T, stretch

    @cached_property
    def N(self) -> Floats:
        return np.asarray(margin_form(self.Y.T @ self.CY))

    def margin(self) -> Extreme:
        """min eᵀMe / eᵀS²e."""
        value, w = least_eigenpair(self.N)
        return Extreme(value, self.Y @ w, (1 - value, 1, 0))

    def rho(self) -> Extreme:
        """min (‖Se‖² + ‖Ae‖²)/‖Ke‖² (Brandfonbrener and Bruna 2020)."""
        directions, stretch = self.axes
        unit = directions / np.sqrt(1 + stretch**2)
        skew = self.CY @ unit
        least, w = least_eigenpair(-skew.T @ skew)
        rho = -1 / least if least < 0 else np.inf
        return Extreme(rho, self.Y @ (unit @ w), (1, 1, (1 - rho) / 2))

    def cosine(self) -> Extreme:
        """min (Se)·(Ae) / ‖Se‖‖Ae‖.

        2‖y‖‖Qy‖ is the least of t‖y‖² + ‖Qy‖²/t over t, which leaves an eigenproblem for each t.
        """
        directions, stretch = self.axes
        form = 2 * directions.T @ self.N @ directions

        def at(log_t: float) -> tuple[Floats, Floats]:
            scale = 1 / np.sqrt(np.exp(log_t) + stretch**2 / np.exp(log_t))
            return form * np.outer(scale, scale), scale

        def size(log_t: float) -> float:
            return abs(float(np.linalg.eigvalsh(at(log_t)[0])[0]))

        scan = np.linspace(np.log(stretch[-1]), np.log(stretch[0]), _SCAN_POINTS).tolist()
        sizes = {x: size(x) for x in scan}
        log_t, _ = maximize(size, sizes, _COSINE_RESOLUTION, _COSINE_RESOLUTION * (1 - max(sizes.values())))
        (matrix, scale), t = at(log_t), float(np.exp(log_t))
        value, w = least_eigenpair(matrix)
        a, b, c = np.array([2 - value * (t + 1 / t), 2 - 2 * value / t, -value / t]) / max(
            2 - 2 * value, _LEAST_GAP
        )
        return Extreme(min(value, 1.0), self.Y @ (directions @ (scale * w)), (a, b, c))


def kernel_tolerance(cosine: float) -> float | None:
    """(1 + c)/(1 − c): the condition number of Θ up to which ė = −ΘAe still lowers E (Wielandt)."""
    return (1 + cosine) / (1 - cosine) if 0 < cosine < 1 - _LEAST_GAP else None
