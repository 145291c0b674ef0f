"""The one validation: every reader's draft becomes a model here, or is refused."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.labels import label
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.validation.axes import as_array, choose_order, is_stack
from mdpsym.formats.validation.listed import from_listed
from mdpsym.formats.validation.per_pair import to_policy
from mdpsym.formats.validation.per_state import (
    finite_by_state,
    is_single,
    to_grid,
    to_observations,
    to_start,
    to_terminal,
    to_weights,
)
from mdpsym.formats.validation.rewards import with_expected_rewards, with_rewards
from mdpsym.formats.validation.rows import settle_sums
from mdpsym.formats.validation.tabulated import from_array, from_successors, is_successor_table
from mdpsym.formats.values import about, number
from mdpsym.model.mdp import Model
from mdpsym.model.names import Names
from mdpsym.options import MAX_TIME_LIMIT, Options


def _gamma(value: Any, _: Names) -> float:
    if not 0 <= (gamma := number(value)) <= 1:
        raise InputError(f"{gamma:g} is not a discount. Give a number from 0 to 1.")
    return gamma


def _time_limit(value: Any, _: Names) -> int:
    if not 1 <= (steps := number(value)) <= MAX_TIME_LIMIT or steps % 1:
        raise InputError(f"{steps:g} is not a number of steps. Give a whole number, 1 or more.")
    return int(steps)


def _text(value: Any, _: Names) -> str:
    return "" if is_single(value) and str(value) == "" else label(value)


_FIELDS: dict[str, Callable[[Any, Names], Any]] = {
    "gamma": _gamma,
    "start": to_start,
    "terminal": to_terminal,
    "weights": to_weights,
    "features": finite_by_state,
    "grid": to_grid,
    "observations": to_observations,
    "time_limit": _time_limit,
    "name": _text,
    "description": _text,
}


# A sum of huge entries may overflow. The checks then refuse it in words.
@np.errstate(all="ignore")
def build_model(draft: RawModel, source: str, options: Options) -> Model:
    """Refusals name the place within the source; the caller names the source."""
    given, order = draft.transitions, "san"
    if isinstance(given, Listed):
        if options.get("axes") or options.get("input_format") == "successors":
            flag = "--axes" if options.get("axes") else "--input-format successors"
            raise InputError(f"{flag} describes an array, but this lists its transitions. Leave it out.")
    else:
        with about("transitions"):
            array = as_array(given)
            if is_successor_table(array, draft.first, options):
                draft = from_successors(draft, array)
            else:
                stated = options.get("axes") or ("asn" if is_stack(given) else draft.axes)
                # Nested lists are [state][action][next], as in a model file. Arrays come in any order.
                infer = not isinstance(given, list | tuple) or hasattr(next(iter(given), None), "shape")
                order = choose_order(array, stated, infer, options)
    if isinstance(draft.transitions, Listed):
        model, sums = from_listed(draft, source)
    else:
        model, sums = from_array(draft, array, order, source, options)
    model = replace(model, notes=tuple(draft.notes))
    model = settle_sums(model, sums, {"normalize": True} if draft.logged else options, draft.from_file)
    if draft.rewards is not None:
        with about("rewards"):
            model = with_rewards(model, draft.rewards, order)
    fields = {}
    for key, convert in _FIELDS.items():
        if (value := getattr(draft, key)) is not None:
            with about(key):
                fields[key] = convert(value, model.states)
    model = replace(with_expected_rewards(model), **fields)
    if draft.policy is not None:
        with about("policy"):
            model = replace(model, policy=to_policy(draft.policy, model))
    return model
