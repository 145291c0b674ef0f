"""Checking that a network's outputs have a row for each observation."""

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.formats.values import shape_text


def as_values(values: Floats, count: int, wanted: str) -> Floats:
    """A vector of `count` values, from a vector, a column or a row. `wanted` ends "one for each …"."""
    if values.size != count or max(values.shape, default=1) != count:
        hint = (
            " For a Q-network, give action_values=True." if values.ndim == 2 and len(values) == count else ""
        )
        raise InputError(
            f"values: the shape is {shape_text(values.shape)}. Give one value for each {wanted}, as "
            f"network(monitor.observations) does.{hint}"
        )
    return values.reshape(count)


def as_features(features: Floats, count: int, wanted: str) -> Floats:
    """A matrix of `count` rows, from a matrix or from the vector of a single feature."""
    if features.ndim not in (1, 2) or len(features) != count or not features.size:
        raise InputError(
            f"features: the shape is {shape_text(features.shape)}. Give one row for each {wanted}."
        )
    return features.reshape(count, -1)
