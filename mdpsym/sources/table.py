"""Gymnasium environments that publish their transitions in `unwrapped.P`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.env_table import read_env_table
from mdpsym.formats.raw import RawModel


def draft_of_environment(environment: Any, name: str | None = None) -> RawModel:
    table = getattr(environment, "P", None)
    if not isinstance(table, Mapping | list) or not table:
        raise InputError(
            "it has no table of transitions in `unwrapped.P`. Log its steps to a CSV file instead."
        )
    draft = RawModel(table if isinstance(table, Mapping) else dict(enumerate(table)), name=name)
    draft.start = getattr(environment, "initial_state_distrib", None)
    read_env_table(draft)
    # FrozenLake and CliffWalking number their cells row by row.
    shape = getattr(environment, "shape", (getattr(environment, "nrow", 0), getattr(environment, "ncol", 0)))
    if isinstance(shape, tuple) and len(shape) == 2 and shape[0] * shape[1] == len(table):
        draft.grid = np.column_stack(np.divmod(np.arange(len(table)), shape[1]))
    return draft
