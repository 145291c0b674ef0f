"""What JSON, YAML, TOML or a Python object holds: the model file's keys, a log, or transitions alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsym.errors import InputError, LimitError
from mdpsym.formats import frames, quantecon
from mdpsym.formats.env_table import read_env_table
from mdpsym.formats.labels import declared, label
from mdpsym.formats.lists.columns import ColumnsInMemory, cell_text
from mdpsym.formats.lists.header import is_list_header, keys_in
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.mappings import first_leaf, read_mapping
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.spelling import match_labels, paired
from mdpsym.formats.tables.table import Table, table_of
from mdpsym.formats.tables.text import read_table
from mdpsym.formats.validation.axes import infer_order
from mdpsym.formats.validation.build import to_gamma, to_time_limit
from mdpsym.formats.validation.per_state import is_single
from mdpsym.formats.values import about, as_numpy, floats, parse_number, quoted
from mdpsym.formats.vocabulary import COLUMNS, MODEL_KEYS
from mdpsym.model.log import Log
from mdpsym.options import Options, nearest

# No form of any key but `observations` nests deeper than 5.
MAX_DEPTH = 32


def too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep, which no model is. Check the file.")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise InputError(f"the key {quoted(key)} is repeated. Give it once.")
            seen.add(key)
    return mapping


def read_document(document: Any, options: Options) -> RawModel:
    if not isinstance(document, Mapping) or frames.frame_of(document) or _is_keyed_by_state(document):
        return _with_transitions(RawModel(document), options, keyed=False)
    if are_columns(list(document), options):
        return read_columns(frames.of_columns(document), options)
    names = list(document)
    found = {key: names[only_name(key, names, at)] for key, at in MODEL_KEYS.find(names).items()}
    for name in names:
        if name not in found.values():
            if (key := MODEL_KEYS.key(name)) is not None:
                only_name(key, [name, found[key]], [0, 1])
            raise InputError(
                f"there is no key {quoted(name)}. {nearest(str(name)[:100], MODEL_KEYS.keys[:-1])}"
            )
    fields = {key: document[name] for key, name in found.items()}
    return read_keys(fields, options, is_plain=found.get("transitions") == "transitions")


def only_name(key: str, names: Sequence[Any], positions: Sequence[int]) -> int:
    if len(positions) > 1:
        first, second = (names[at] for at in positions[:2])
        raise InputError(f"both `{first}` and `{second}` could be the {key}. Keep only one.")
    return positions[0]


def are_columns(names: Sequence[Any], options: Options) -> bool:
    """Whether these keys name the columns of a list or log, and not the parts of a model."""
    matrices = [names[at] for at in MODEL_KEYS.find(names).get("transitions", [])]
    if "transitions" in matrices or options.get("columns"):
        return "transitions" not in matrices
    return is_list_header(names) and ("next" in keys_in(names) or matrices in ([], ["t"]))


def read_columns(columns: ColumnsInMemory, options: Options) -> RawModel:
    """Named columns, beside which a discount and a time limit may stand."""
    scalars: dict[str, Any] = {}
    for key, (at, *_) in MODEL_KEYS.find(columns.names).items():
        if key in ("gamma", "time_limit") and is_single(value := columns.column(at)):
            with about(key):
                scalars[key], columns.names[at] = (to_gamma if key == "gamma" else to_time_limit)(value), ""
    raw = read_list(columns, options)
    if isinstance(raw.transitions, Log):
        return replace(raw, transitions=replace(raw.transitions, **scalars))
    return replace(raw, **scalars)


def read_keys(fields: dict[str, Any], options: Options, first: int = 0, is_plain: bool = False) -> RawModel:
    """The model under its own keys. In a model file, `is_plain`, three axes are [state][action][next]."""
    fields = {key: value for key, value in fields.items() if value is not None and key != "schema"}
    if "transitions" not in fields:
        raise InputError("it has no `transitions`. Give them as records, a matrix or an array.")
    for key in fields.keys() - {"transitions"}:
        with about(key):
            is_listing = key in ("states", "actions", "terminal", "s_indices", "a_indices")
            fields[key] = as_numpy(fields[key] if is_listing else frames.labelled(fields[key]))
            if key in ("states", "actions"):
                fields[key] = declared(fields[key], key[:-1], first)
            elif key == "axes":
                fields[key] = label(fields[key])
    pairs = fields.pop("s_indices", None), fields.pop("a_indices", None)
    raw = RawModel(**fields, first=first)
    if any(indices is not None for indices in pairs):
        return quantecon.from_pairs(raw, *pairs)
    if is_plain and _list_depth(raw.transitions) == 3:
        raw.axes = raw.axes or "san"
    return _with_transitions(raw, options, keyed=True)


def _is_keyed_by_state(document: Mapping[Any, Any]) -> bool:
    """States may be called `start` or `P` too, but then they turn up again further in."""
    if not document or "transitions" in document:
        return False
    if all(isinstance(value, Mapping | None) for value in document.values()):
        inner = {key for value in document.values() for key in value or ()}
        return not all(map(MODEL_KEYS.key, document)) or bool(inner & document.keys())
    is_square = all(isinstance(row, list) and len(row) == len(document) for row in document.values())
    return (
        is_square and _list_depth(next(iter(document.values()))) == 1 and not is_list_header(list(document))
    )


def _with_transitions(raw: RawModel, options: Options, keyed: bool) -> RawModel:
    """Bring records, tables and mappings into the form of a list or an array."""
    value = raw.transitions
    if keyed and raw.states is not None and _is_written_list(value):
        return _with_written_list(raw)
    if (frame := frames.frame_of(value)) is not None:
        if keyed and frames.is_records(value) and not options.get("columns"):
            _require_record_keys(frame.names)
        if options.get("columns") or is_list_header(frame.names) or (keyed and frames.is_records(value)):
            return read_list(frame, options, raw)
        return _with_table(raw, frames.as_table(frame), options)
    if isinstance(value, Mapping):
        return _with_mapping(raw, options, keyed)
    if _list_depth(value) == 2 and any(_is_word(cell) for cell in value[0]) and not keyed:
        return _with_table(
            raw, table_of([map(cell_text, np.ravel(np.array(row, object))) for row in value]), options
        )
    return quantecon.without_unavailable(replace(raw, transitions=as_numpy(value)))


def _with_mapping(raw: RawModel, options: Options, keyed: bool) -> RawModel:
    depth, leaf = first_leaf(raw.transitions)
    if depth <= 2 and _list_depth(leaf) > 1:
        read_env_table(raw)
        return raw
    matrix = None
    if depth == 1 and _list_depth(leaf) == 1:
        matrix = frames.of_columns(raw.transitions)
        if is_list_header(matrix.names):
            return read_list(matrix, options, raw)
        rows = (
            [key, *np.ravel(row).tolist()]
            for key, row in zip(matrix.names, raw.transitions.values(), strict=True)
        )
        table = table_of([["", *matrix.names], *(map(cell_text, row) for row in rows)])
    elif depth == 2 and (both := frames.orientations(raw.transitions)):
        inner, outer = (frame.names[1:] for frame in both)
        if len(inner) > 1 and paired(inner, outer):
            table = frames.as_table(matrix := both[0])
        for frame in () if set(inner) & set(outer) else both:
            if is_list_header(frame.names) or (
                options.get("columns") and frame is both[len(outer) < len(inner)]
            ):
                return read_list(frame, options, raw)
    if matrix is None:
        if depth == 2 and isinstance(leaf, list | tuple):
            read_env_table(raw)
            return raw
        return read_mapping(raw, options)
    raw = _with_table(raw, table, options)
    if not options.get("axes") and raw.axes is None:
        raw.axes = infer_order(raw.transitions, ["sn", "ns"], options, preferred="sn" if keyed else None)
    return raw


def _with_table(raw: RawModel, table: Table, options: Options) -> RawModel:
    """The table's labels name the states, or are matched to those that the model declares."""
    found = read_table(table, options)
    if not isinstance(found.transitions, np.ndarray):
        return found
    matrix, states = found.transitions, raw.states or found.states
    if raw.states is not None and found.states is not None and len(raw.states) == len(found.states):
        order = np.argsort(match_labels(list(found.states), len(matrix), raw.states, "state"))
        matrix = matrix[np.ix_(order, order)]
    return replace(
        raw, transitions=matrix, states=states, actions=raw.actions or found.actions, notes=found.notes
    )


def _require_record_keys(names: list[str]) -> None:
    for name in names:
        if COLUMNS.key(name) is None:
            raise InputError(
                f"transitions: there is no key {quoted(name)}. {nearest(name[:100], COLUMNS.keys[:6])}"
            )
    if "probability" not in COLUMNS.find(names):
        raise InputError("transitions: `probability` is missing. Add it to each record.")


def _is_written_list(value: Any) -> bool:
    """Whether these are the records that an .npz holds, whose states and actions are positions from 0."""
    fields = getattr(getattr(value, "dtype", None), "fields", None) or {}
    kinds = {"state": "iu", "next": "iu", "probability": "fiu", "action": "iu", "reward": "fiu", "done": "b"}
    is_known = all(layout[0].kind in kinds.get(key, "") for key, layout in fields.items())
    return is_known and {"state", "next", "probability"} <= fields.keys()


def _with_written_list(raw: RawModel) -> RawModel:
    records = {key: raw.transitions[key].ravel() for key in raw.transitions.dtype.names}
    state, target = records["state"].astype(np.int64), records["next"].astype(np.int64)
    action = records.get("action", np.zeros_like(state)).astype(np.int64)
    reward = floats(records["reward"]) if "reward" in records else None
    listed = Listed(state, action, target, floats(records["probability"]), reward, records.get("done"))
    actions = raw.actions or declared(int(action.max(initial=0)) + 1, "action")
    return replace(raw, transitions=listed, actions=actions)


def _list_depth(value: Any) -> int:
    """How deeply the first entries of plain lists nest."""
    depth = 0
    while isinstance(value, list | tuple) and value and depth < MAX_DEPTH:
        depth, value = depth + 1, value[0]
    return depth


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and parse_number(cell) is None
