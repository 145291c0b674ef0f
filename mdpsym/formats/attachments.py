"""What is given beside a model: a policy, Q-table, start, terminal states, weights, features or vectors."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mdpsym.arrays import Floats, Mask
from mdpsym.errors import InputError
from mdpsym.formats.catalogue import format_of, frame_as_file, reader
from mdpsym.formats.file import File, open_file
from mdpsym.formats.labels import label
from mdpsym.formats.raw import Labelled
from mdpsym.formats.tables import Table, beside
from mdpsym.formats.validation.per_pair import to_policy, to_q_table
from mdpsym.formats.validation.per_state import (
    finite_by_state,
    terminal_option,
    to_kernel,
    to_observations,
    to_start,
    to_vectors,
    to_weights,
)
from mdpsym.formats.values import about, as_numpy, floats
from mdpsym.model import Model, Names
from mdpsym.options import Source

_KEYS_OF_ERRORS = ("witness", "error")


def read_policy(source: Source, model: Model) -> Floats:
    """[pair]: the chance of each action in its state."""
    with _about("policy", source):
        file = _file(source)
        model = replace(model, actions=_as_counted_in(file, model.actions))
        data = _data(file, source, ["policy", "pi"], model.states)
        return to_policy(
            beside.by_pair(data, model, choices=True) if isinstance(data, Table) else data, model
        )


def read_q_table(source: Source, model: Model) -> Floats:
    """[pair]: the value of each action in its state."""
    with _about("Q-table", source):
        data = _data(_file(source), source, ["q_table", "q"], model.states)
        return to_q_table(
            beside.by_pair(data, model, choices=False) if isinstance(data, Table) else data, model
        )


def read_start(source: Source, model: Model) -> Floats:
    """[state], summing to 1. Text is a state if the model has one of that name, else a file."""
    is_text = isinstance(source, str) and source != "-"
    # A mistyped name is far more likely than a missing file without a suffix.
    if is_text and (
        model.states.locate(source) is not None or not (Path(source).suffix or os.path.lexists(source))
    ):
        with about("start"):
            return to_start(source, model.states)
    with _about("start", source):
        file = _file(source)
        data = _vector(file, source, ["start", "d_0", "initial"], model.states)
        return to_start(data, _as_counted_in(file, model.states))


def read_terminal(source: Source, model: Model) -> Mask:
    """[state], from `A,B`, `none` or a sequence of states."""
    return terminal_option(source, model.states)


def read_weights(source: Source, model: Model) -> Floats:
    """[state], as given: not rescaled."""
    with _about("weights", source):
        return to_weights(_vector(_file(source), source, ["weights", "mu"], model.states), model.states)


def read_features(source: Source, names: Names) -> Floats:
    """[state][feature]."""
    with _about("features", source):
        data = _data(_file(source), source, ["features", "phi"], names)
        return finite_by_state(beside.by_state(data, names) if isinstance(data, Table) else data, names)


def read_kernel(source: Source, names: Names) -> Floats:
    """[state][state]. Labels are matched on both axes."""
    with _about("kernel", source):
        data = _data(_file(source), source, ["kernel", "theta"], names)
        return to_kernel(beside.by_state(data, names, names) if isinstance(data, Table) else data, names)


def read_observations(source: Source, states: Names) -> Any:
    """[state][…], in any shape."""
    with _about("observations", source):
        data = _data(_file(source), source, ["observations", "obs"], states)
        return to_observations(beside.by_state(data, states) if isinstance(data, Table) else data, states)


def read_vectors(source: Source, names: Names, what: str, ignored: Mask | None = None) -> tuple[Floats, bool]:
    """[vector][state], from one vector or one a row, and whether the source says that they are errors.

    What `search` and `analyze` write does say so. The `ignored` states may be blank, which is read as 0.
    """
    with _about(what, source):
        key, data = _keyed(_file(source), source, [what, *_KEYS_OF_ERRORS], names)
        if _is_report(data):
            return to_vectors(_witnesses(data), names, ignored), True
        return to_vectors(_untabled(data, names), names, ignored), key.lower() in _KEYS_OF_ERRORS


def _is_report(data: Any) -> bool:
    return isinstance(data, Mapping) and ("schema_version" in data or isinstance(data.get("witnesses"), list))


def _witnesses(report: Mapping[str, Any]) -> Any:
    """The errors that `search` or `analyze` found."""
    found, states = [], None
    if isinstance(witnesses := report.get("witnesses"), list):
        found = [witness.get("error") if isinstance(witness, Mapping) else None for witness in witnesses]
    elif isinstance(vectors := report.get("vectors"), Mapping):
        found, states = [vectors.get("witness")], vectors.get("states")
    if not found or None in found:
        raise InputError(
            "the report holds no witness vector. An aligned model has none, and above 10,000 states "
            "--arrays saves it."
        )
    return Labelled(floats(found).T, list(map(label, states)) if isinstance(states, list) else None)


def _about(what: str, source: Source) -> AbstractContextManager[None]:
    return about(f"{os.fsdecode(source)} ({what})" if isinstance(source, str | os.PathLike) else what)


def _file(source: Source) -> File | None:
    return open_file(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else frame_as_file(source)


def _as_counted_in(file: File | None, names: Names) -> Names:
    """MATLAB counts from 1."""
    return replace(names, first=1) if file is not None and format_of(file) == "mat" else names


def _vector(file: File | None, source: Source, keys: Sequence[str], states: Names) -> Any:
    return _untabled(_data(file, source, keys, states), states)


def _untabled(data: Any, states: Names) -> Any:
    return beside.vectors(data, states) if isinstance(data, Table) else data


def _data(file: File | None, source: Source, keys: Sequence[str], states: Names) -> Any:
    return _keyed(file, source, keys, states)[1]


def _keyed(file: File | None, source: Source, keys: Sequence[str], states: Names) -> tuple[str, Any]:
    """The array, document or table that is meant. Of several it is the one under one of `keys`, named."""
    data = as_numpy(source)
    if file is not None:
        module = reader(format_of(file))
        if hasattr(module, "pick"):
            name, array = module.pick(file, keys)
            return name, array
        if not hasattr(module, "load"):
            raise InputError("this format holds whole models only. Give .npy, JSON or a table.")
        data = module.load(file)
    if _is_report(data):
        return "", data
    named = [key for key in keys if isinstance(data, Mapping) and key in data and states.find(key) is None]
    return (named[0], data[named[0]]) if named else ("", data)
