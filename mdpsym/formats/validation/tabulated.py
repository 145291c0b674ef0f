"""From an array of probabilities, or a table of successors, to state-action rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Matrix
from mdpsym.errors import InputError, Note
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.validation.axes import as_rows
from mdpsym.formats.validation.rows import Places, improper, no_endings, sum_to_one
from mdpsym.formats.values import floats, shape_text
from mdpsym.linalg.matrices import row_sums
from mdpsym.model.mdp import Model
from mdpsym.model.names import Names
from mdpsym.options import Options


def from_array(raw: RawModel, array: Any, order: str, source: str, options: Options) -> tuple[Model, Floats]:
    """The model's rows, and their sums. A valid matrix is read twice and never copied."""
    moves = as_rows(array, order)
    count = moves.shape[1]
    states, actions = _names(raw, count, moves.shape[0] // count)
    sums = row_sums(moves)
    if not (np.isfinite(sums).all() and _entries(moves).min(initial=0) >= 0):
        _refuse_entry(moves, Places(states, actions))
    stated = options.get("axes") or raw.axes
    if array.ndim == 2 and not stated and not sum_to_one(sums) and sum_to_one(row_sums(moves.T)):
        raise InputError(
            "its columns sum to 1, but its rows do not. Use --axes ns if a column holds a state's "
            "probabilities, or --axes sn if a row does."
        )
    # An empty row is an unavailable action. In a leaking chain it is a state that is sure to end.
    leaking_chain = options.get("substochastic") and len(actions) == 1
    pairs = np.arange(len(sums)) if leaking_chain else np.flatnonzero(sums)
    if leaking_chain and not sums.all():
        which = states.listing(np.flatnonzero(sums == 0).tolist())
        message = f"An empty row was read as an episode's last step: {which}. --terminal makes it terminal."
        raw.notes.append(Note("empty-rows", message))
    if not len(pairs):
        raise InputError("every probability is zero. Give at least one transition.")
    if len(pairs) < len(sums):
        moves, sums = moves[pairs], sums[pairs]
    pair_state, pair_action = np.divmod(pairs, len(actions))
    model = Model(source, states, actions, pair_state, pair_action, moves, no_endings(len(pairs), count))
    return replace(model, single_precision=array.dtype.kind == "f" and array.dtype.itemsize < 8), sums


def is_successor_table(array: Any, first: int, options: Options) -> bool:
    """Whether integers are next states. A policy or a table of counts has small integers too."""
    if options.get("input_format") == "successors":
        return True
    if sp.issparse(array) or array.ndim != 2 or array.dtype.kind not in "iu" or not array.size:
        return False
    if options.get("axes") or options.get("substochastic") or not _are_states(array, first).all():
        return False
    states, actions = array.shape
    # No policy or counts hold −1. Nor do they name every state with more actions than states, unless one-hot.
    is_wide = 1 < states < actions and len(np.unique(array)) == states and np.ptp(array.sum(axis=1)) > 0
    if array.min() == -1 or (is_wide and not options.get("normalize")):
        return True
    if states != actions:
        raise InputError(
            f"its shape is {shape_text(array.shape)}, which is not square. Use --input-format successors if "
            "its integers are next states, [state][action]. A policy or a table of counts is no model."
        )
    return False


def from_successors(raw: RawModel, array: Any) -> RawModel:
    """List the transitions of a table [state][action] of next states, where −1 ends the episode."""
    table = floats(array)
    if table.ndim != 2 or not table.size:
        raise InputError(f"its shape is {shape_text(table.shape)}. Give successors as [state][action].")
    states, actions = _names(raw, *table.shape)
    for state, action in np.argwhere(~_are_states(table, raw.first))[:1]:
        raise InputError(
            f"{Places(states, actions)(state, action)}: {table[state, action]:g} is not a state. Use a whole "
            f"number from {raw.first} to {len(states) - 1 + raw.first}, or -1 to end the episode."
        )
    state, action = np.divmod(np.arange(table.size), len(actions))
    done = table.ravel() == -1
    target = np.where(done, -1, table.ravel() - raw.first).astype(np.int64)
    note = Note("successor-table", "Read the integers as [state][action] next states; -1 ends the episode.")
    listed = Listed(state, action, target, np.ones(table.size), done=done)
    return replace(raw, transitions=listed, states=states, actions=actions, notes=[*raw.notes, note])


def _are_states(table: Any, first: int) -> Any:
    return (table == -1) | ((table >= first) & (table < len(table) + first) & (table == np.floor(table)))


def _names(raw: RawModel, states: int, actions: int) -> tuple[Names, Names]:
    for kind, names, count in (("states", raw.states, states), ("actions", raw.actions, actions)):
        if names is not None and len(names) != count:
            raise InputError(f"`{kind}` gives {len(names):,}, but the array has {count:,}. Make them agree.")
    return raw.states or Names(states, first=raw.first), raw.actions or Names(actions, first=raw.first)


def _entries(matrix: Matrix) -> Any:
    return matrix.data if sp.issparse(matrix) else matrix


def _refuse_entry(moves: Matrix, place: Places) -> None:
    if fault := improper(_entries(moves)):
        if sp.issparse(moves):
            row, column = int(np.searchsorted(moves.indptr, fault[0], "right")) - 1, moves.indices[fault[0]]
        else:
            row, column = divmod(fault[0], moves.shape[1])
        where = f"{place(*divmod(row, len(place.actions)))}, next {place.states[int(column)]}"
        raise InputError(f"{where}: probability {fault[1]}")
