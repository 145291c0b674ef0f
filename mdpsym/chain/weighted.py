"""The chain that the key matrix is built on: the analysed states, P among them, and μ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Ints, Matrix
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import in_best_form, is_dense, off_diagonal_sums, submatrix
from mdpsym.model import Names


@dataclass(frozen=True, eq=False)
class WeightedChain:
    """Its transitions are P + end startᵀ. The outer product is the restart of `--episodes continue`."""

    names: Names
    # The positions of the analysed states among `names`.
    states: Ints
    P: Matrix
    # 1 − Pᵢᵢ, summed from the ways out, so that a very slow state keeps its digits.
    leave: Floats
    mu: ExtendedFloat
    # `end` and `start`, as matrices of one column. Without a restart, they have none.
    restart: tuple[Floats, Floats]
    # Whether μ is stationary for P, restarts included, which makes S positive definite.
    on_policy: bool = True
    # How many recurrent classes μ covers, and their period, where μ is a long-run distribution.
    classes: int | None = None
    period: int | None = None

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def weights(self) -> Floats:
        """μ as floats. What underflows here is too small to matter to A itself."""
        return self.mu.floats()

    @property
    def restarts(self) -> bool:
        return bool(self.restart[0].size)

    def restricted(self, keep: Ints) -> "WeightedChain":
        """The part on which errors that are zero elsewhere live. μ keeps its scale."""
        P, (end, start) = in_best_form(submatrix(self.P, keep)), self.restart
        restart = (end[keep], start[keep]) if end[keep].any() else no_restart(len(keep))
        return replace(
            self, states=self.states[keep], P=P, leave=self.leave[keep], mu=self.mu[keep], restart=restart
        )

    def with_restart_in_P(self) -> "WeightedChain":
        """The same chain, with the restart as ordinary entries of P."""
        if not self.restarts:
            return self
        end, start = self.restart if is_dense(self.P) else map(sp.csr_array, self.restart)
        P = in_best_form(self.P + end @ start.T)
        return replace(self, P=P, leave=off_diagonal_sums(P), restart=no_restart(len(self)))

    def spread(self, values: Any, outside: float = 0.0) -> Floats:
        """Values on the analysed states, laid out over all of the model's."""
        full = np.full((len(self.names), *np.shape(values)[1:]), outside)
        full[self.states] = values
        return full

    def name(self, index: int) -> str:
        return self.names[int(self.states[index])]


def no_restart(size: int) -> tuple[Floats, Floats]:
    return np.zeros((size, 0)), np.zeros((size, 0))
