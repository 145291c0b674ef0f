"""Telling an environment's states apart by more than its observations."""

from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsym.arrays import Ints
from mdpsym.errors import InputError
from mdpsym.formats.labels import index_labels
from mdpsym.formats.values import quoted
from mdpsym.model import Model, Names
from mdpsym.model.log import Log
from mdpsym.sources.simulator import failure
from mdpsym.sources.spaces import as_array, as_key

_LONGEST_NAME = 60


class States:
    """The states met so far, numbered in that order, each with the first observation made in it."""

    def __init__(self, core: Any, state: Callable[[Any], Any] | None) -> None:
        self._core, self._state = core, state
        self.numbers: dict[Hashable, int] = {}
        self.observations: list[Any] = []

    def key(self, observation: Any) -> Hashable:
        """What tells the present state from others: the `state` function's answer, else the observation."""
        if self._state is None:
            return as_key(observation)
        try:
            key = as_key(self._state(self._core))
            hash(key)
        except Exception as error:
            raise failure("the `state` function, which is given the unwrapped environment,", error) from error
        if key is None or type(key).__hash__ is object.__hash__:
            raise InputError(
                f"the `state` function returned {quoted(key)}. Return numbers, text, arrays or a tuple."
            )
        return key

    def number(self, observation: Any) -> int:
        """The number of the present state, which is added if it is new."""
        number = self.numbers.setdefault(self.key(observation), len(self.numbers))
        if number == len(self.observations):
            self.observations.append(deepcopy(observation))
        return number

    def labels(self) -> list[str]:
        labels = [str(key) for key in self.numbers]
        readable = len(set(labels)) == len(labels) and all(0 < len(text) <= _LONGEST_NAME for text in labels)
        return labels if readable else [str(number) for number in range(len(labels))]

    def grid(self) -> Ints | None:
        """[number][row, column], if the states lie on a map."""
        return None

    def names(self) -> tuple[Names, Ints]:
        """The names for a model, and the position of each number among them. Whole numbers are sorted."""
        return index_labels(self.labels(), "state")

    def named(self, log: Log) -> Log:
        """A log of state numbers, as one of positions among the names."""
        names, position = self.names()
        return replace(log, obs=position[log.obs], next_obs=position[log.next_obs], states=names)

    def numbers_in(self, model: Model) -> list[int]:
        """The number of each of the model's states. Estimating a model may have dropped some."""
        by_label = {label: number for number, label in enumerate(self.labels())}
        return [by_label[name] for name in model.states]

    def described(self, model: Model) -> Model:
        """The model with the observation and the cell of each of its states."""
        numbers, grid = self.numbers_in(model), self.grid()
        own: Sequence[Any] = [self.observations[number] for number in numbers]
        return replace(
            model,
            observations=None if isinstance(own[0], str) else np.array(list(map(as_array, own))),
            raw_observations=own if isinstance(own[0], dict | tuple | str) else None,
            grid=None if grid is None else grid[numbers],
        )
