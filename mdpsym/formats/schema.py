"""The keys of the model file, as a JSON Schema. The readers take their lists of keys from here."""

from copy import deepcopy
from typing import Any

_NAME = {"type": ["string", "integer"]}
_NUMBER = {"type": ["number", "string"], "description": "A number, or text such as 19/40 or 47.5%."}


def _array(item: Any, axes: int = 1) -> dict[str, Any]:
    return {"type": "array", "items": item if axes == 1 else _array(item, axes - 1)}


def _listed_or_mapped(item: Any) -> list[Any]:
    return [_array(item), {"type": "object", "additionalProperties": item}]


def _key(description: str, *forms: Any) -> dict[str, Any]:
    return {"description": description, **(forms[0] if len(forms) == 1 else {"anyOf": list(forms)})}


RECORD_KEYS = {
    "state": _NAME,
    "action": _NAME,
    "next": _key("The next state. A transition that is done may name none.", _NAME, {"type": "null"}),
    "probability": _NUMBER,
    "reward": _NUMBER,
    "done": _key("Whether the episode ends with this transition.", {"type": "boolean"}),
}
_RECORD = {
    "type": "object",
    "properties": RECORD_KEYS,
    "required": ["state", "probability"],
    "additionalProperties": False,
}
_NAMES = [{"type": "integer", "minimum": 1}, {**_array(_NAME), "minItems": 1, "uniqueItems": True}]

MODEL_KEYS = {
    "$schema": {"type": "string"},
    "name": {"type": "string"},
    "description": {"type": "string"},
    "gamma": _key("The discount.", {"type": ["number", "string"], "minimum": 0, "maximum": 1}),
    "states": _key("A count or a list of names.", *_NAMES),
    "actions": _key("A count or a list of names.", *_NAMES),
    "transitions": _key(
        "Records, a matrix [state][next], or an array [state][action][next].",
        _array(_RECORD),
        _array(_NUMBER, 2),
        _array(_NUMBER, 3),
    ),
    "rewards": _key(
        "[state] (paid on leaving), [state][action], or shaped like the transitions.",
        *(_array(_NUMBER, axes) for axes in (1, 2, 3)),
    ),
    "policy": _key(
        "For each state, one action or the probability of each action.",
        {"const": "uniform"},
        *_listed_or_mapped({"anyOf": [_NAME, {"type": "null"}, *_listed_or_mapped(_NUMBER)]}),
    ),
    "start": _key("A state, or the probability of each state.", _NAME, *_listed_or_mapped(_NUMBER)),
    "terminal": _key("The terminal states, or a mask.", _array(_NAME), _array({"type": "boolean"})),
    "time_limit": _key("The steps after which an episode is cut.", {"type": "integer", "minimum": 1}),
    "observations": _key("[state][...]: what a network sees.", {"type": ["array", "object"]}),
    "weights": _key("The weight of each state, in place of the stationary one.", *_listed_or_mapped(_NUMBER)),
    "features": _key("[state][feature].", *_listed_or_mapped({"anyOf": [_NUMBER, _array(_NUMBER)]})),
    "grid": _key(
        "[state][row, column], for pictures.",
        *_listed_or_mapped({**_array({"type": "integer", "minimum": 0}), "minItems": 2, "maxItems": 2}),
    ),
}


def model_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "mdpsym model file",
        "type": "object",
        "properties": deepcopy(MODEL_KEYS),
        "required": ["transitions"],
        "additionalProperties": False,
    }
