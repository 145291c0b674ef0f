"""The kernel Θ = ΦΦᵀ through which a linear model or a network moves its values: ė = −ΘAe."""

from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats


@dataclass(frozen=True, eq=False)
class Kernel:
    """Θ = ΦΦᵀ, held as Φ: the features, or a network's Jacobian, with a row for each analysed state."""

    Phi: Floats

    def __matmul__(self, vectors: Floats) -> Floats:
        return np.asarray(self.Phi @ (self.Phi.T @ vectors))
