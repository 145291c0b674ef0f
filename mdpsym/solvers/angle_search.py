"""The least margin, cosine or rho of a large chain, over a growing set of directions."""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.eigen import gaussian, projection_away_from
from mdpsym.linalg.lanczos import Lanczos
from mdpsym.linalg.operators import Operator
from mdpsym.progress import working
from mdpsym.solvers.table import AngleFigure
from mdpsym.theory.angles import Directions, Extreme

# The search ends when a round improves the figure by less than this share.
_LEAST_GAIN, _MOST_ROUNDS = 1e-4, 12


class AngleSearch:
    """Searches the errors that are S-orthogonal to the columns of `avoid`. C is KS⁻¹."""

    def __init__(self, C: Operator, seed: int, avoid: Floats | None) -> None:
        self.C, self.seed, self.allowed = C, seed, projection_away_from(avoid)
        self.directions = Directions(np.zeros((C.shape[0], 0)), np.zeros((C.shape[0], 0)))

    def extreme(self, figure: AngleFigure) -> Extreme:
        """Grow the directions by whatever most refutes the best so far."""
        if not self.directions.Y.size:
            self._grow(1, 1, 0)
        best = figure(self.directions)
        for count in range(_MOST_ROUNDS if np.isfinite(best.value) else 0):
            working(f"Finding the worst angle (round {count + 1})")
            self._grow(*best.test)
            best, before = figure(self.directions), best
            if before.value - best.value <= _LEAST_GAIN * min(abs(best.value), abs(1 - best.value)):
                break
        return best

    def _grow(self, a: float, b: float, c: float) -> None:
        """Add the y that makes a‖y‖² + b yᵀCy + c‖Cy‖² least."""
        C, allowed, Y, CY = self.C, self.allowed, self.directions.Y, self.directions.CY

        def apply(y: Floats) -> Floats:
            free = allowed(y)
            Cy = C @ free
            form = a * free + b / 2 * Cy + C.T @ (b / 2 * free + c * Cy)
            # Barred directions get +1. The rest drop by 1, so that accuracy does not tighten near zero.
            return np.asarray(allowed(form) + y - 2 * free)

        run = Lanczos(apply, allowed(gaussian(len(Y), (self.seed, Y.shape[1]))), keep_basis=True)
        y = projection_away_from(Y)(allowed(run.vector(run.settle(_LEAST_GAIN, 40, 300).weights)))
        if (length := np.linalg.norm(y)) >= _LEAST_GAIN:
            y /= length
            self.directions = Directions(np.column_stack([Y, y]), np.column_stack([CY, C @ y]))
