"""Gymnasium environments that publish their transitions in `unwrapped.P`."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.env_table import read_env_table
from mdpsym.formats.raw import RawModel


def read_environment(identifier: str, arguments: Mapping[str, Any]) -> RawModel:
    # `gymnasium.make` imports whatever stands before a colon.
    if ":" in identifier:
        raise InputError(
            "the id names a module, which is never imported. Register it in Python, or dump env.P."
        )
    return draft_of_environment(_make(identifier, arguments), identifier)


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


def _make(identifier: str, arguments: Mapping[str, Any]) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise InputError(
            'Gymnasium is not installed. In a clone of mdpsym, run: pip install ".[gym]"'
        ) from None
    try:
        with warnings.catch_warnings(record=True):
            environment = gymnasium.make(identifier, **{"disable_env_checker": True, **arguments})
            environment.close()
    except Exception as error:  # An environment's constructor may raise anything.
        cause = " ".join(str(error).split(" was raised from")[0].split())[:200].rstrip(".")
        remedy = "Check the id and each --env-arg." if arguments else "Check the id."
        raise InputError(f"Gymnasium cannot make it ({cause}). {remedy}") from error
    return environment.unwrapped
