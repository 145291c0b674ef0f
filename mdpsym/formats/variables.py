"""Finding the model's keys among the named arrays of an .npz or .mat file."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from mdpsym.errors import InputError, Note
from mdpsym.formats.document import draft_from
from mdpsym.formats.labels import label
from mdpsym.formats.raw import RawModel
from mdpsym.formats.schema import MODEL_KEYS
from mdpsym.formats.values import about
from mdpsym.model.names import Names

_USUAL_NAMES = {
    "transitions": ["p", "t", "transition", "transition_matrix", "transition_probabilities", "tx_mat"],
    "rewards": ["r", "reward", "reward_matrix", "r_mat"],
    "gamma": ["discount", "discount_factor"],
    "start": ["d_0", "initial", "initial_state_distribution"],
    "terminal": ["terminals", "terminal_states"],
}
_KEYS = {key: key for key in [*MODEL_KEYS, "axes"]}
_KEYS |= {name: key for key, names in _USUAL_NAMES.items() for name in names}

Shapes = Mapping[str, tuple[int, ...]]


def draft_from_variables(shapes: Shapes, load: Callable[[str], Any], first: int = 0) -> RawModel:
    """Only the arrays that belong to the model are loaded. A note lists the others."""
    chosen: dict[str, str] = {}
    for name, shape in shapes.items():
        key = _KEYS.get(name.lower())
        if key is not None and _could_be(key, name, shape):
            if key in chosen:
                raise InputError(f"both `{chosen[key]}` and `{name}` could be the {key}. Keep only one.")
            chosen[key] = name
    unused = [name for name in shapes if name not in chosen.values()]
    if "transitions" not in chosen:
        square = [
            name for name in unused if len(set(shapes[name])) < len(shapes[name]) and max(shapes[name]) > 1
        ]
        if len(candidates := square or unused) != 1:
            raise InputError(
                f"it has no array named `P` or `transitions`, only {listing(list(shapes))}. Rename one."
            )
        chosen["transitions"] = candidates[0]
        unused.remove(candidates[0])
    document = {}
    for key, name in chosen.items():
        with about(name):
            document[key] = load(name)
    axes = document.pop("axes", None)
    draft = draft_from(document, first)
    draft.axes = None if axes is None else label(axes)
    if unused:
        message = f"Read `{chosen['transitions']}` as the transitions, and did not use {listing(unused)}."
        draft.notes.append(Note("unused-arrays", message))
    return draft


def choose(present: Collection[str], wanted: Sequence[str]) -> str:
    """The name of the array that a policy or vector file is meant to give."""
    found = [name for name in present if name.lower() in wanted] or list(present)
    if len(found) != 1:
        raise InputError(f"it holds {listing(found)}. Keep one array, or name just one `{wanted[0]}`.")
    return found[0]


def listing(names: list[str]) -> str:
    return Names(len(names), tuple(names)).listing(range(len(names)), most=8) or "nothing"


def _could_be(key: str, name: str, shape: tuple[int, ...]) -> bool:
    """`T` is also the usual name of a horizon, and `states` of a table of observations."""
    if key == "transitions":
        return name == key or (len(shape) > 1 and math.prod(shape) > 1)
    return key not in ("states", "actions") or sum(size > 1 for size in shape) <= 1
