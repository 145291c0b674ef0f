"""Transitions as records: `{state, action, next, probability, reward, done}`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError
from mdpsym.formats.labels import declared, index_labels, label
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.schema import RECORD_KEYS
from mdpsym.formats.values import about, floats, number, quoted
from mdpsym.model.names import Names
from mdpsym.options import nearest

_FLAGS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "": False}


def flag(value: Any) -> bool:
    result = _FLAGS.get(str(value).strip().lower()) if np.isscalar(value) else None
    if result is None:
        raise InputError(f"{quoted(value)} is not a flag. Write true or false, or 1 or 0.")
    return result


def is_records(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return isinstance(value, list | tuple) and len(value) > 0 and isinstance(value[0], Mapping)


def read_records(draft: RawModel) -> None:
    """Replace the draft's records by the transitions that they list."""
    records = draft.transitions
    if isinstance(records, np.ndarray):
        with about("transitions"):
            return _read_structured(draft, records.ravel())
    keys: set[Any] = set()
    for index, record in enumerate(records):
        if type(record) is not dict or not record.keys() <= keys:
            with about(f"transitions[{index}]"):
                if not isinstance(record, Mapping):
                    raise InputError(f"{quoted(record)} is not a record. Write it like the first.")
                _require_known(record)
            keys.update(record)
    keys |= {"state", "next", "probability"}
    columns = {key: [record.get(key) for record in records] for key in keys}
    return list_columns(draft, columns, lambda index: f"transitions[{index}]")


def list_columns(draft: RawModel, columns: Mapping[str, Sequence[Any]], place: Callable[[int], str]) -> None:
    """Fill the draft from a column of Python values for each key. None is a missing value."""

    def column(
        key: str, plain: set[type], convert: Callable[[Any], Any], default: Any = ...
    ) -> Sequence[Any]:
        values = columns[key]
        if set(map(type, values)) <= plain:
            return values
        converted: list[Any] = []
        try:
            for value in values:
                if value is None and default is ...:
                    raise InputError("it is missing. Add it.")
                converted.append(default if value is None else convert(value))
        except InputError:
            with about(f"{place(len(converted))}, {key}"):
                raise
        return converted

    state, target = column("state", {int, str}, label), column("next", {int, str}, label, None)
    done = np.array(column("done", {bool}, flag, False), dtype=bool) if "done" in columns else None
    ends: list[Any] = [None] * (2 * len(state))
    ends[::2], ends[1::2] = state, target
    draft.states, found = _indexed(ends, "state", draft.states)
    for index in np.flatnonzero((found[1::2] < 0) & (True if done is None else ~done))[:1]:
        raise InputError(f"{place(int(index))}: `next` is missing. Add it, or mark the transition `done`.")
    if "action" in columns:
        draft.actions, action = _indexed(column("action", {int, str}, label), "action", draft.actions)
    else:
        draft.actions, action = _sole_action(draft.actions), np.zeros(len(state), np.int64)
    probability = np.array(column("probability", {float}, number))
    reward = np.array(column("reward", {float}, number, 0.0)) if "reward" in columns else None
    draft.transitions = Listed(found[::2], action, found[1::2], probability, reward, done)


def _indexed(values: Sequence[Any], kind: str, names: Names | None) -> tuple[Names, Ints]:
    seen = dict.fromkeys(values)
    seen.pop(None, None)
    with about("transitions"):
        names, found = index_labels(list(map(label, seen)), kind, names)
    where = dict(zip(seen, found.tolist(), strict=True)) | {None: -1}
    return names, np.fromiter(map(where.__getitem__, values), np.int64, len(values))


def _sole_action(actions: Names | None) -> Names:
    if actions is not None and len(actions) > 1:
        raise InputError("there are several `actions`, but the transitions name none. Give each its action.")
    return actions or Names(1)


def _require_known(keys: Any) -> None:
    for key in keys:
        if key not in RECORD_KEYS:
            raise InputError(f"there is no key {quoted(key)}. {nearest(str(key)[:100], RECORD_KEYS)}")


def _read_structured(draft: RawModel, records: Any) -> None:
    """A NumPy structured array, whose states and actions are positions from 0."""
    keys = records.dtype.names
    _require_known(keys)
    for key in dict.fromkeys(["state", "next", "probability", *keys]):
        kinds = "iu" if key in ("state", "action", "next") else "biuf"
        if key not in keys or records.dtype[key].kind not in kinds:
            raise InputError(f"it needs a field `{key}` of {'whole ' * (kinds == 'iu')}numbers. Add one.")
    state, target = (records[key].astype(np.int64) for key in ("state", "next"))
    if "action" in keys:
        action = records["action"].astype(np.int64)
        draft.actions = draft.actions or declared(int(action.max(initial=0)) + 1, "action")
    else:
        draft.actions, action = _sole_action(draft.actions), np.zeros_like(state)
    draft.states = draft.states or declared(
        int(max(state.max(initial=0), target.max(initial=0))) + 1, "state"
    )
    reward: Floats | None = floats(records["reward"]) if "reward" in keys else None
    done: Mask | None = records["done"] != 0 if "done" in keys else None
    draft.transitions = Listed(state, action, target, floats(records["probability"]), reward, done)
