"""Data with an entry for each (state, action) pair: policies and Q-tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError
from mdpsym.formats.labels import label, position
from mdpsym.formats.raw import Labelled
from mdpsym.formats.spelling import match_labels
from mdpsym.formats.validation.per_state import is_single
from mdpsym.formats.validation.rows import EXACT, ROUNDED, Places, improper, pair_place
from mdpsym.formats.values import about, floats, number, shape_text
from mdpsym.model.mdp import Model
from mdpsym.model.policies import uniform

# A table's entries one by one: state, action and value.
Entries = tuple[Ints, Ints, Floats]


def to_policy(value: Any, model: Model) -> Floats:
    """[pair], from [state][action], one action a state, or a mapping from state to either.

    A state where the choice cannot matter needs no valid row, and gets the uniform one.
    """
    if isinstance(value, str) and value == "uniform":
        return uniform(model)
    state, action, chance = _entries(value, model, choices=True)
    chance = np.nan_to_num(chance, nan=0, posinf=np.inf) if isinstance(value, Labelled) else chance
    pair = _pairs(model, state, action)
    proper = np.isfinite(chance) & (chance >= 0)
    faulty = ~proper | ((pair < 0) & (chance != 0))
    policy = np.zeros(len(model.pair_state))
    usable = proper & (pair >= 0)
    policy[pair[usable]] = chance[usable]
    sums = np.bincount(model.pair_state, policy, minlength=len(model.states))
    invalid = abs(sums - 1) > ROUNDED + EXACT
    invalid[state[faulty]] = True
    if invalid.any():
        for at in np.flatnonzero(invalid & choosing_states(model))[:1]:
            for entry in np.flatnonzero(faulty & (state == at))[:1]:
                fault = improper(chance[[entry]]) or (0, "it is not available there. Give it no weight.")
                raise InputError(f"{Places(model.states, model.actions)(at, action[entry])}: {fault[1]}")
            raise InputError(
                f"state {model.states[int(at)]}: the probabilities of its actions sum to {sums[at]:.6g}, "
                "not 1. Correct them; action values go to --q-table."
            )
    sums[invalid | (abs(sums - 1) <= EXACT)] = 1
    return np.where(invalid[model.pair_state], uniform(model), policy / sums[model.pair_state])


def to_q_table(value: Any, model: Model) -> Floats:
    """[pair]. Entries for unavailable actions are ignored."""
    state, action, worth = _entries(value, model, choices=False)
    pair = _pairs(model, state, action)
    values = np.full(len(model.pair_state), np.nan)
    values[pair[pair >= 0]] = worth[pair >= 0]
    if (unknown := ~np.isfinite(values)).any():
        for at in np.flatnonzero(unknown & choosing_states(model)[model.pair_state])[:1]:
            raise InputError(f"{pair_place(model, at)}: the value is missing or not finite. Give a number.")
    return np.where(unknown, 0, values)


def choosing_states(model: Model) -> Mask:
    """The states that are not declared terminal, and that some action can leave."""
    where = (np.arange(len(model.pair_state)), model.pair_state)
    leaves = model.moves[where] + model.endings[where] < 1 - EXACT
    choosing = np.bincount(model.pair_state[leaves], minlength=len(model.states)) > 0
    return choosing if model.terminal is None else choosing & ~model.terminal


def _pairs(model: Model, state: Ints, action: Ints) -> Ints:
    """The pair of each state and action, or −1."""
    keys, wanted = (
        s * len(model.actions) + a for s, a in ((model.pair_state, model.pair_action), (state, action))
    )
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def _entries(value: Any, model: Model, choices: bool) -> Entries:
    """With `choices`, a state may have one action in place of a row."""
    if isinstance(value, Mapping):
        value = Labelled(list(value.values()), [label(key) for key in value])
    table = value if isinstance(value, Labelled) else Labelled(value)
    rows = table.values
    if isinstance(rows, list | tuple) and not all(isinstance(row, list | tuple) for row in rows):
        return _row_by_row(rows, match_labels(table.rows, len(rows), model.states, "state"), model, choices)
    if choices and isinstance(rows, np.ndarray) and rows.ndim == 1:
        if rows.dtype.kind in "iu" and table.rows is None and len(rows) == len(model.states):
            numbers, which = np.unique(rows, return_inverse=True)
            if None not in (found := [model.actions.locate(str(value)) for value in numbers]):
                return np.arange(len(rows)), np.array(found)[which], np.ones(len(rows))
        return _entries(Labelled(rows.tolist(), table.rows), model, choices)
    array = floats(rows)
    if array.ndim != 2:
        wanted = shape_text((len(model.states), len(model.actions)))
        raise InputError(f"its shape is {shape_text(array.shape)}. Give [state][action] ({wanted}).")
    if choices and array.shape[1] == 1 < len(model.actions) and table.columns is None:
        return _entries(Labelled(array[:, 0], table.rows), model, choices)
    states = match_labels(table.rows, len(array), model.states, "state")
    actions = match_labels(table.columns, array.shape[1], model.actions, "action")
    return np.repeat(states, len(actions)), np.tile(actions, len(states)), array.ravel()


def _row_by_row(rows: Any, states: Ints, model: Model, choices: bool) -> Entries:
    entries: list[tuple[int, int, float]] = []
    choosing = None
    for state, row in zip(states.tolist(), rows, strict=True):
        try:
            entries.extend((state, *entry) for entry in _row(row, model, choices))
        except InputError:
            # Solvers put -1, null or anything else where there is nothing to choose.
            choosing = choosing_states(model) if choosing is None else choosing
            if choosing[state]:
                with about(f"state {model.states[state]}"):
                    raise
    table = np.array(entries, dtype=float).reshape(-1, 3)
    return table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2]


def _row(row: Any, model: Model, choices: bool) -> list[tuple[int, float]]:
    if isinstance(row, Mapping):
        return [(position(action, model.actions, "action"), number(value)) for action, value in row.items()]
    if choices and (row is None or is_single(row)):
        return [(position(row, model.actions, "action"), 1.0)]
    values = floats(row).ravel()
    return list(zip(match_labels(None, len(values), model.actions, "action"), values, strict=True))
