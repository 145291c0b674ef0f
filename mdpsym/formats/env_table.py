"""Gymnasium's table `P`: `{state: {action: [(probability, next, reward, done), ...]}}`."""

from collections.abc import Mapping
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.mappings import listed_by_state
from mdpsym.formats.raw import RawModel
from mdpsym.formats.values import quoted

_SEQUENCE = (list, tuple)
_KEYS = ("state", "action", "probability", "next", "reward", "done")


def read_env_table(raw: RawModel) -> None:
    """Replace the table in `raw.transitions` by the transitions that it lists."""
    rows = []
    for state, actions in raw.transitions.items():
        for action, outcomes in _items(actions, state):
            for outcome in outcomes if isinstance(outcomes, _SEQUENCE) else [outcomes]:
                if not isinstance(outcome, _SEQUENCE) or len(outcome) != 4:
                    raise InputError(
                        f"state {state}, action {action}: {quoted(outcome)} is not an outcome. "
                        "Give a list of [probability, next, reward, done]."
                    )
                rows.append((state, action, *outcome))
    if not rows:
        raise InputError("it has no transitions. List at least one.")
    columns = {key: [row[index] for row in rows] for index, key in enumerate(_KEYS)}
    found = listed_by_state(raw, list(raw.transitions), columns)
    raw.transitions, raw.states, raw.actions = found.transitions, found.states, found.actions
    raw.notes = found.notes


def _items(actions: Any, state: Any) -> Any:
    if not isinstance(actions, (Mapping, *_SEQUENCE)):
        raise InputError(
            f"state {state}: {quoted(actions)} is no table of actions. Map each to its outcomes."
        )
    return actions.items() if isinstance(actions, Mapping) else enumerate(actions)
