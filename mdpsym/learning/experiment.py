"""What every simulated method shares: the chain, its true values, and the two measures of an error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.system import Assessment
from mdpsym.arrays import Floats
from mdpsym.chain.weighted import WeightedChain
from mdpsym.errors import InputError
from mdpsym.linalg.operators import Operator

# A run has diverged when its value error is this many times the square of every number it began with.
_BLOWN_UP = 1e12
# The square of anything larger leaves too little room below overflow.
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Experiment:
    analysis: Analysis
    found: Assessment
    chain: WeightedChain
    # V, over all of the model's states. Zero for a model without rewards.
    values: Floats

    @staticmethod
    def of(analysis: Analysis, found: Assessment) -> "Experiment":
        source = analysis.problem.model.source
        if found.chain is None:
            raise InputError(f"{source}: there is no μ to measure errors by. {found.notes[0].message}")
        chain, values = found.chain, analysis.values()
        values = np.zeros(len(chain.names)) if values is None else values
        if len(unfit := chain.states[~(abs(values[chain.states]) <= LARGEST_VALUE)]):
            raise InputError(
                f"{source}: state {chain.names.listing(unfit)} has no true value below {LARGEST_VALUE:g} "
                "to learn. Give a lower --gamma, or smaller rewards."
            )
        return Experiment(analysis, found, chain, values)

    @cached_property
    def A(self) -> Operator:
        return self.analysis.A

    @cached_property
    def mu(self) -> Floats:
        return self.chain.mu.floats()

    @cached_property
    def V(self) -> Floats:
        """On the analysed states, as errors are."""
        return self.values[self.chain.states]

    @property
    def scale(self) -> float:
        """The size of an error that the noise of the rewards does not drown."""
        return max(1.0, float(abs(self.V).max()))

    def E(self, e: Floats) -> Any:
        """½ eᵀAe, for one error or for each column."""
        return np.einsum("i...,i...->...", e, self.A @ e) / 2

    def value_error(self, e: Floats) -> Any:
        """eᵀDe, for one error or for each column."""
        return self.mu @ e**2

    def has_blown_up(self, e: Floats, first: Floats) -> bool:
        return not np.mean(self.value_error(e)) <= _BLOWN_UP * max(self.scale, abs(first).max()) ** 2

    def error_of(self, estimate: Floats) -> Floats:
        return estimate[self.chain.states] - self.V

    def random(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that adding a method changes no other's curve."""
        return np.random.default_rng([self.analysis.settings.seed, *purpose.encode()])
