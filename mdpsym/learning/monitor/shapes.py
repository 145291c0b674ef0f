"""Checking that a network's outputs have a row for each observation."""

from typing import NamedTuple

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.formats.values import shape_text


class Shapes(NamedTuple):
    """Outputs must have this many rows. `each` completes the phrase "one for each …"."""

    rows: int
    each: str

    def values(self, values: Floats) -> Floats:
        """A vector, from a vector, a column or a row."""
        if values.size == self.rows == max(values.shape, default=1):
            return values.reshape(self.rows)
        is_table = values.ndim == 2 and len(values) == self.rows
        raise InputError(
            f"values: the shape is {shape_text(values.shape)}. Give one value for each {self.each}, as "
            f"network(monitor.observations) does.{' For a Q-network, give action_values=True.' * is_table}"
        )

    def features(self, features: Floats) -> Floats:
        """A matrix, from a matrix or from the vector of a single feature."""
        if features.ndim in (1, 2) and len(features) == self.rows and features.size:
            return features.reshape(self.rows, -1)
        raise InputError(
            f"features: the shape is {shape_text(features.shape)}. Give one row for each {self.each}."
        )
