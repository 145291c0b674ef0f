"""The forms that transitions take in a document: records, tables, nested mappings or an array."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats import frames, quantecon
from mdpsym.formats.env_table import read_env_table
from mdpsym.formats.labels import declared
from mdpsym.formats.lists.columns import ColumnsInMemory, cell_text
from mdpsym.formats.lists.header import SIDE_ROWS, is_list, is_list_header
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.mappings import first_leaf, read_mapping
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.readings import Reading, only_reading
from mdpsym.formats.spelling import paired
from mdpsym.formats.tables.table import Table, table_of
from mdpsym.formats.tables.text import read_table
from mdpsym.formats.validation.rows import sums_fit
from mdpsym.formats.values import as_numpy, floats, parse_number, quoted
from mdpsym.formats.vocabulary import COLUMNS
from mdpsym.options import Options, nearest

# The kinds of number in the records that an .npz holds.
_WRITTEN = {"state": "iu", "next": "iu", "probability": "fiu", "action": "iu", "reward": "fiu", "done": "biu"}


def with_transitions(raw: RawModel, options: Options, keyed: bool) -> RawModel:
    """The model with its transitions as a list or an array. They are `keyed` if a model's key held them."""
    value = raw.transitions
    if isinstance(value, Table):
        return read_table(value, options, raw)
    if keyed and _is_written_list(value):
        return _with_written_list(raw)
    if (frame := frames.frame_of(value)) is not None:
        if keyed and frames.is_records(value) and not options.get("columns"):
            _require_record_keys(frame.names)
            return read_list(frame, options, raw)
        if _is_list(frame, options):
            return read_list(frame, options, raw)
        return read_table(frames.as_table(frame), options, raw)
    if isinstance(value, Mapping):
        return _with_mapping(raw, options, keyed)
    if not keyed and _is_worded_table(value):
        return read_table(table_of(map(cell_text, row) for row in value), options, raw)
    return quantecon.without_unavailable(replace(raw, transitions=as_numpy(value)))


def list_depth(value: Any) -> int:
    """How deeply the first entries of plain lists nest, up to 4."""
    depth = 0
    while isinstance(value, list | tuple) and value and depth < 4:
        depth, value = depth + 1, value[0]
    return depth


def _is_worded_table(value: Any) -> bool:
    """Whether these are rows of cells with words in the first, as `csv.reader` gives them."""
    if list_depth(value) != 2 or not all(map(list_depth, value)):
        return False
    return any(isinstance(cell, str) and parse_number(cell) is None for cell in value[0])


def _is_list(frame: ColumnsInMemory, options: Options) -> bool:
    side = (cell for at in range(len(frame.names))[:2] for cell in frame.cells(at)[:SIDE_ROWS])
    return is_list(frame.names, (cell_text(cell) for cell in side if np.isscalar(cell)), options)


def _with_mapping(raw: RawModel, options: Options, keyed: bool) -> RawModel:
    depth, leaf = first_leaf(raw.transitions)
    if depth == 1 and (options.get("columns") or is_list_header(list(raw.transitions))):
        return read_list(frames.of_columns(raw.transitions), options, raw)
    is_nested = depth > 2 or list_depth(leaf) > 1
    if not is_nested and (both := frames.orientations(raw.transitions)):
        # A list has more rows than columns, unless it is tiny.
        for frame in sorted(both, key=lambda frame: len(frame.names)):
            if _is_list(frame, options):
                return read_list(frame, options, raw)
        inner, outer = (frame.names[1:] for frame in both)
        if depth == 1 or paired(inner, outer) or "state" in COLUMNS.find(inner + outer):
            return _with_matrix(raw, both, options, keyed)
    if depth <= 2 and isinstance(leaf, list | tuple):
        read_env_table(raw)
        return raw
    return read_mapping(raw, options, keyed)


def _with_matrix(
    raw: RawModel, both: tuple[ColumnsInMemory, ColumnsInMemory], options: Options, keyed: bool
) -> RawModel:
    """A full mapping is a matrix by rows or, as pandas writes it, by columns. Under a key, rows win."""

    def read(frame: ColumnsInMemory) -> RawModel:
        return replace(read_table(frames.as_table(frame), options, raw), axes="sn")

    def with_fitting_sums(found: RawModel) -> RawModel:
        # Counts sum to 1 by chance alone.
        are_counts = options.get("normalize") and not (found.transitions % 1).any()
        if are_counts or not sums_fit(found.transitions.sum(axis=1), options):
            raise InputError("its rows do not sum to 1.")
        return found

    if options.get("axes"):
        return read(both[0])
    readings = [
        Reading(cache(partial(read, both[0])), "use --axes sn if its outer keys are states", 2),
        Reading(cache(partial(read, both[1])), "use --axes ns if they are next states", 2 + keyed),
    ]
    readings += [replace(reading.then(with_fitting_sums), rank=reading.rank - 2) for reading in readings]
    return only_reading(readings, lambda one, other: np.array_equal(one.transitions, other.transitions))


def _require_record_keys(names: list[str]) -> None:
    for name in names:
        if COLUMNS.key(name) is None:
            remedy = nearest(name[:100], COLUMNS.keys[:6])
            raise InputError(f"transitions: there is no key {quoted(name)}. {remedy}")
    if "probability" not in COLUMNS.find(names):
        raise InputError("transitions: `probability` is missing. Add it to each record.")


def _is_written_list(value: Any) -> bool:
    """Whether these are records as an .npz holds them, whose states and actions are positions from 0."""
    fields = getattr(getattr(value, "dtype", None), "fields", None) or {}
    is_known = all(layout[0].kind in _WRITTEN.get(key, "") for key, layout in fields.items())
    return is_known and {"state", "next", "probability"} <= fields.keys()


def _with_written_list(raw: RawModel) -> RawModel:
    records = {key: raw.transitions[key].ravel() for key in raw.transitions.dtype.names}
    state, target = records["state"].astype(np.int64), records["next"].astype(np.int64)
    action = records.get("action", np.zeros_like(state)).astype(np.int64)
    reward = floats(records["reward"]) if "reward" in records else None
    done = records["done"] != 0 if "done" in records else None
    return replace(
        raw,
        transitions=Listed(state, action, target, floats(records["probability"]), reward, done),
        states=raw.states or declared(int(max(state.max(initial=0), target.max(initial=0))) + 1, "state"),
        actions=raw.actions or declared(int(action.max(initial=0)) + 1, "action"),
    )
