"""A TD method on a chain, with the matrices that several figures share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpsym.analysis.energy import Energy, energy_of
from mdpsym.analysis.key_matrix import KeyMatrix
from mdpsym.analysis.methods import Method, key_matrix
from mdpsym.arrays import Ints, Mask
from mdpsym.chain.builder import WeightedChain


@dataclass(frozen=True, eq=False)
class Learner:
    chain: WeightedChain
    method: Method
    seed: int = 0

    @cached_property
    def key(self) -> KeyMatrix:
        return key_matrix(self.chain, self.method)

    @cached_property
    def energy(self) -> Energy:
        return energy_of(self.key)

    def on(self, states: Mask) -> tuple["Learner", Ints]:
        """The learner for errors that are zero outside `states`, and where those lie."""
        if states.all():
            return self, np.arange(len(states))
        keep = np.flatnonzero(states)
        return Learner(self.chain.restricted(keep), self.method, self.seed), keep
