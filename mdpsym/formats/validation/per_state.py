"""Data with an entry for each state: start, terminal states, weights, features, grid and vectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError
from mdpsym.formats.labels import label, match_labels, position, positions
from mdpsym.formats.raw import Labelled
from mdpsym.formats.validation.rows import EXACT, ROUNDED, improper
from mdpsym.formats.values import floats, quoted, shape_text
from mdpsym.limits import require_memory
from mdpsym.model.names import Names


def is_single(value: Any) -> bool:
    return np.isscalar(value) or getattr(value, "ndim", None) == 0


def by_state(value: Any, states: Names, missing: float = np.nan) -> Floats:
    """[state][column] from an array, a mapping or a labelled table. Gaps are filled with `missing`."""
    if isinstance(value, Mapping):
        value = Labelled(list(value.values()), [label(key) for key in value])
    table, labels = (
        (floats(value.values), value.rows) if isinstance(value, Labelled) else (floats(value), None)
    )
    table = states.gathered(table, 0) if table.ndim == 3 else table
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"its shape is {shape_text(table.shape)}. Give an entry or a row for each state.")
    table = table.reshape(len(table), -1)
    rows = match_labels(labels, len(table), states, states.noun)
    if not isinstance(value, Labelled):
        return table
    require_memory(8 * len(states) * table.shape[1], "The table")
    result = np.full((len(states), table.shape[1]), missing, dtype=float)
    result[rows] = np.where(np.isnan(table), missing, table)
    return result


def finite_by_state(value: Any, states: Names) -> Floats:
    table = by_state(value, states)
    for state, column in np.argwhere(~np.isfinite(table))[:1]:
        found = "missing or nan" if np.isnan(table[state, column]) else table[state, column]
        raise InputError(f"state {states[int(state)]}: a value is {found}. Give a finite number.")
    return table


def _amounts(value: Any, states: Names) -> Floats:
    """A number, zero or more, for each state. States that go unnamed get zero."""
    if not isinstance(value, Mapping | Labelled):
        value = floats(value)
        value = value[0] if value.ndim == 2 and len(value) == 1 else value
    table = by_state(value, states, missing=0)
    if table.shape[1] != 1:
        raise InputError(f"its shape is {shape_text(table.shape)}. Give one number for each state.")
    if fault := improper(table):
        raise InputError(f"state {states[fault[0]]}: {fault[1]}")
    return table[:, 0]


def to_weights(value: Any, states: Names) -> Floats:
    weights = _amounts(value, states)
    with np.errstate(over="ignore"):
        if not 0 < weights.sum() < np.inf:
            raise InputError(f"the weights sum to {weights.sum():g}. Give them a positive, finite sum.")
    return weights


def to_start(value: Any, states: Names) -> Floats:
    if is_single(value):
        if label(value) == "uniform" and states.find("uniform") is None:
            return np.full(len(states), 1 / len(states))
        start = np.zeros(len(states))
        start[position(value, states, "state")] = 1
        return start
    start = _amounts(value, states)
    with np.errstate(over="ignore"):
        total = start.sum()
    if abs(total - 1) > ROUNDED + EXACT:
        raise InputError(f"the probabilities sum to {total:.6g}, not 1. Correct them, or name one state.")
    return start if abs(total - 1) <= EXACT else start / total


def to_terminal(value: Any, states: Names) -> Mask:
    """The mask of a list of states, or of a mask."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    value = [value] if is_single(value) else value
    if not isinstance(value, list | tuple | set | frozenset | range):
        raise InputError(f"{quoted(value)} is not a list of states. Give one, such as [3, 7].")
    items = list(value)
    flags = [isinstance(item, bool | np.bool_) for item in items]
    # A 0 or 1 for each of three or more states repeats itself, so it cannot be meant as a list.
    bits = len(items) == len(states) > 2 and all(is_single(item) and item in (0, 1) for item in items)
    if bits or (flags and all(flags)):
        match_labels(None, len(items), states, "state")
        return np.array(items, dtype=bool)
    terminal = np.zeros(len(states), bool)
    terminal[positions(items, states, "state")] = True
    return terminal


def to_grid(value: Any, states: Names) -> Ints:
    cells = finite_by_state(value, states)
    if cells.shape[1] != 2 or (cells % 1).any() or cells.min() < 0 or cells.max() >= 2**31:
        raise InputError("each state needs a row and a column. Give two whole numbers, zero or more.")
    return cells.astype(np.int64)


def to_vectors(value: Any, states: Names) -> Floats:
    """[vector][state] from one vector or one a row. Labelled tables come with a state in each row."""
    if not isinstance(value, Mapping | Labelled):
        value = states.gathered(floats(value), -2)
        value = value if value.shape == (len(states), 1) or value.ndim != 2 else value.T
    return np.ascontiguousarray(finite_by_state(value, states).T)
