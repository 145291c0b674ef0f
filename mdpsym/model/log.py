"""Steps of experience as they were logged, before any model is estimated from them."""

from dataclasses import dataclass
from typing import Any

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import Note
from mdpsym.model.names import Names


@dataclass(frozen=True, eq=False)
class Log:
    """One row a step. A column that the source lacks is None."""

    # [step][…]: the observations. With `states`, positions among those names, and −1 for a blank.
    obs: Any
    next_obs: Any
    # [step][…]: the actions. With `actions`, positions among those names.
    action: Any = None
    reward: Floats | None = None
    done: Mask | None = None
    truncated: Mask | None = None
    # Equal numbers mark the steps of one episode.
    episode: Ints | None = None
    # The step's number within its episode.
    step: Floats | None = None
    # V at `obs`, or an unbiased estimate of it that shares no randomness with the step.
    value: Floats | None = None
    states: Names | None = None
    actions: Names | None = None
    # The steps after which an episode was cut, where the source says so.
    time_limit: int | None = None
    # The discount of `value`, where the source says it.
    gamma: float | None = None
    notes: tuple[Note, ...] = ()
