"""Finding a model or a log among the named arrays of an .npz or .mat file."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

from mdpsym.errors import InputError, Note
from mdpsym.formats.document import are_columns, only_names, raw_of_keys, read_columns
from mdpsym.formats.forms import with_transitions
from mdpsym.formats.labels import listing
from mdpsym.formats.lists.columns import ColumnsInMemory
from mdpsym.formats.raw import RawModel
from mdpsym.formats.values import about
from mdpsym.formats.vocabulary import MODEL_KEYS
from mdpsym.options import Options, nearest

Shapes = Mapping[str, tuple[int, ...]]


def read_variables(shapes: Shapes, load: Callable[[str], Any], options: Options, first: int = 0) -> RawModel:
    """Only the arrays that belong to the model are loaded. A note lists the others."""
    names = list(shapes)
    if are_columns(names, options):
        return read_columns(ColumnsInMemory(list(names), cache(lambda at: load(names[at]))), options)
    fitting = [name for name in names if _could_be(name, shapes)]
    chosen = only_names(fitting, MODEL_KEYS.find(fitting))
    unused = [name for name in names if name not in chosen.values()]
    if "transitions" not in chosen:
        square = [
            name for name in unused if len(set(shapes[name])) < len(shapes[name]) and max(shapes[name]) > 1
        ]
        if len(candidates := square or unused) != 1:
            raise InputError(
                f"it has no array named `P` or `transitions`, only {listing(names)}. Rename one, or add "
                ":NAME to the file's name. If they are the columns of a log, name them with --columns."
            )
        chosen["transitions"] = candidates[0]
        unused.remove(candidates[0])
    fields = {}
    for key, name in chosen.items():
        with about(name):
            fields[key] = load(name)
    raw = with_transitions(raw_of_keys(fields, first), options, keyed=True)
    if unused:
        message = f"Read `{chosen['transitions']}` as the transitions, and did not use {listing(unused)}."
        raw.notes.append(Note("unused-arrays", message))
    return raw


def choose(present: Collection[str], wanted: Sequence[str], stated: str | None) -> str:
    """The name of the one array that is meant: the `stated` one, a `wanted` one, or the only one."""
    if stated is not None:
        if stated not in present:
            raise InputError(f"it holds no array named `{stated}`. {nearest(stated, list(present)[:20])}")
        return stated
    found = [name for name in present if is_wanted(name, wanted)] or list(present)
    if len(found) != 1:
        raise InputError(f"it holds {listing(found)}. Choose one by adding :NAME to the file's name.")
    return found[0]


def is_wanted(name: Any, wanted: Sequence[str]) -> bool:
    """Whether the name is one of `wanted`, or another spelling of that key of the model file."""
    return str(name).lower() in wanted or MODEL_KEYS.key(name) in wanted


def _could_be(name: str, shapes: Shapes) -> bool:
    """`T` is also the usual name of a horizon, and `states` or `observations` of what some run saw."""
    key, shape = MODEL_KEYS.key(name), shapes[name]
    if key == "transitions":
        is_q_table = name.lower() == "q" and len(set(shape)) == len(shape) and "s_indices" not in shapes
        return name == key or (len(shape) > 1 and math.prod(shape) > 1 and not is_q_table)
    if key == "observations":
        sizes = [shapes[other] for other in shapes if MODEL_KEYS.key(other) == "transitions"]
        return bool(shape) and all(len(size) < 2 or shape[0] in size for size in sizes)
    if key in ("gamma", "time_limit"):
        return name == key or math.prod(shape) == 1
    return key not in ("states", "actions") or sum(size > 1 for size in shape) <= 1
