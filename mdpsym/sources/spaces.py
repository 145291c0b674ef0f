"""Observations and actions, as arrays, as keys and as names."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.values import quoted
from mdpsym.model import Names


def numbers_of(space: Any) -> range | None:
    """The members of a Discrete space, or None for any other."""
    if not (hasattr(space, "n") and getattr(space, "shape", ()) == ()):
        return None
    first = int(getattr(space, "start", 0))
    return range(first, first + int(space.n))


def names_of(numbers: range) -> Names:
    if numbers.start < 0:
        return Names(len(numbers), tuple(map(str, numbers)))
    return Names(len(numbers), first=numbers.start)


def is_discrete(space: Any) -> bool:
    """Whether its members are text, whole numbers, or rows of them. An image is not."""
    if (parts := getattr(space, "spaces", None)) is not None:
        return all(map(is_discrete, parts.values() if isinstance(parts, Mapping) else parts))
    return np.dtype(space.dtype).kind in "iubU" and len(space.shape or ()) <= 1


def as_array(observation: Any) -> Any:
    """A copy of an observation as an array. Parts are joined in one row, and MiniGrid's is its image."""
    # The two usual kinds come first, as this runs at every step.
    if type(observation) is int:
        return observation
    if type(observation) is np.ndarray and observation.dtype.kind in "biuf":
        return observation.copy()
    if isinstance(observation, Mapping):
        if observation.keys() == {"image", "direction", "mission"}:
            return np.array(observation["image"])
        observation = tuple(observation[key] for key in sorted(observation))
    if isinstance(observation, tuple) and not all(type(part) is int for part in observation):
        return np.concatenate([np.ravel(as_array(part)) for part in observation if not isinstance(part, str)])
    array = np.array(observation)
    if array.dtype.kind not in "biufU":
        raise InputError(
            f"the observation {quoted(observation)} is neither numbers nor text. Convert it with a wrapper."
        )
    return array


def as_key(value: Any) -> Hashable:
    """A frozen copy, which equals another exactly when their contents are equal."""
    if type(value) is int:
        return value
    if isinstance(value, np.generic):
        return as_key(value.item())
    if isinstance(value, np.ndarray):
        return as_key(value.tolist()) if value.size <= 16 or value.dtype.hasobject else value.tobytes()
    if isinstance(value, list | tuple):
        return tuple(map(as_key, value))
    if isinstance(value, Mapping):
        return tuple((name, as_key(value[name])) for name in sorted(value, key=repr))
    return frozenset(value) if isinstance(value, set) else value
