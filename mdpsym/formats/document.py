"""What JSON, YAML, TOML or a Python object holds: the model file's keys, a log, or transitions alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mdpsym.errors import InputError, LimitError
from mdpsym.formats import frames, quantecon
from mdpsym.formats.forms import list_depth, with_transitions
from mdpsym.formats.labels import declared, label
from mdpsym.formats.lists.columns import ColumnsInMemory
from mdpsym.formats.lists.header import is_list_header, keys_in
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.raw import RawModel
from mdpsym.formats.validation.build import to_gamma, to_time_limit
from mdpsym.formats.validation.per_state import is_single
from mdpsym.formats.values import about, as_numpy, quoted
from mdpsym.formats.vocabulary import MODEL_KEYS
from mdpsym.model.log import Log
from mdpsym.options import Options, nearest

# No form of any key but `observations` nests deeper than 5.
MAX_DEPTH = 32
# The keys with an entry for each state, which a DataFrame's labels then place.
_BY_STATE = ("rewards", "policy", "start", "weights", "features", "observations", "grid")


def too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep, which no model is. Check the file.")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quoted(twice)} is repeated. Give it once.")
    return mapping


def read_document(document: Any, options: Options) -> RawModel:
    if not isinstance(document, Mapping) or frames.frame_of(document) or _is_keyed_by_state(document):
        return with_transitions(RawModel(document), options, keyed=False)
    names = list(document)
    if are_columns(names, options):
        return read_columns(frames.of_columns(document), options)
    for name in names:
        if MODEL_KEYS.key(name) is None:
            remedy = nearest(str(name)[:100], MODEL_KEYS.keys[:14])
            raise InputError(f"there is no key {quoted(name)}. {remedy}")
    found = only_names(names, MODEL_KEYS.find(names, weigh=False))
    raw = raw_of_keys({key: document[name] for key, name in found.items()})
    if found["transitions"] == "transitions" and list_depth(raw.transitions) == 3:
        raw.axes = raw.axes or "san"
    return with_transitions(raw, options, keyed=True)


def only_names(names: Sequence[Any], found: Mapping[str, list[int]]) -> dict[str, Any]:
    """For each key, the one name that stands for it."""
    for key, positions in found.items():
        if len(positions) > 1:
            first, second = (names[at] for at in positions[:2])
            raise InputError(f"both `{first}` and `{second}` could be the {key}. Keep only one.")
    return {key: names[at] for key, (at,) in found.items()}


def are_columns(names: Sequence[Any], options: Options) -> bool:
    """Whether these keys name the columns of a list or log, and not the parts of a model."""
    if "transitions" in names or options.get("columns"):
        return "transitions" not in names
    matrices = [names[at] for at in MODEL_KEYS.find(names).get("transitions", [])]
    # `P` and `T` are matrices, but `p` beside a next state is a probability, and `t` a step.
    return is_list_header(names) and ("next" in keys_in(names) or matrices in ([], ["t"]))


def read_columns(columns: ColumnsInMemory, options: Options) -> RawModel:
    """Named columns, beside which a discount and a time limit may stand."""
    scalars: dict[str, Any] = {}
    found = MODEL_KEYS.find(columns.names)
    for key, convert in (("gamma", to_gamma), ("time_limit", to_time_limit)):
        for at in found.get(key, [])[:1]:
            if is_single(value := columns.column(at)):
                with about(key):
                    scalars[key], columns.names[at] = convert(value), ""
    raw = read_list(columns, options, RawModel(None))
    if isinstance(raw.transitions, Log):
        return replace(raw, transitions=replace(raw.transitions, **scalars))
    return replace(raw, **scalars)


def raw_of_keys(given: Mapping[str, Any], first: int = 0) -> RawModel:
    """The model whose parts are under the model file's own keys."""
    fields = {key: value for key, value in given.items() if value is not None and key != "schema"}
    if "transitions" not in fields:
        raise InputError("it has no `transitions`. Give them as records, a matrix or an array.")
    for key in fields.keys() - {"transitions"}:
        with about(key):
            value = as_numpy(frames.labelled(fields[key]) if key in _BY_STATE else fields[key])
            if key in ("states", "actions"):
                value = declared(value, key[:-1], first)
            fields[key] = label(value) if key == "axes" else value
    s_indices, a_indices = fields.pop("s_indices", None), fields.pop("a_indices", None)
    raw = RawModel(**fields, first=first)
    return raw if s_indices is None and a_indices is None else quantecon.from_pairs(raw, s_indices, a_indices)


def _is_keyed_by_state(document: Mapping[Any, Any]) -> bool:
    """Whether the keys are a table's labels. A state called `start` or `P` turns up again further in."""
    if not document or "transitions" in document:
        return False
    if all(isinstance(value, Mapping | None) for value in document.values()):
        inner = {key for value in document.values() for key in value or ()}
        return not all(map(MODEL_KEYS.key, document)) or bool(inner & document.keys())
    # A matrix has as many entries as keys, or one fewer where one key holds the labels.
    sizes = {len(row) if list_depth(row) == 1 else -1 for row in document.values()}
    return sizes in ({len(document)}, {len(document) - 1}) and not all(map(MODEL_KEYS.key, document))
