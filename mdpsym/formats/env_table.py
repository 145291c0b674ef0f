"""Gymnasium's table `P`: `{state: {action: [(probability, next, reward, done), ...]}}`."""

from collections.abc import Mapping
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.labels import index_labels, label
from mdpsym.formats.raw import RawModel
from mdpsym.formats.records import list_columns
from mdpsym.formats.schema import MODEL_KEYS
from mdpsym.formats.values import quoted

_SEQUENCE = (list, tuple)


def is_env_table(document: Mapping[Any, Any]) -> bool:
    if not document or document.keys() & MODEL_KEYS.keys():
        return False
    return all(isinstance(value, Mapping) for value in document.values())


def read_env_table(draft: RawModel) -> None:
    """Replace the draft's table by the transitions that it lists."""
    rows = []
    for state, actions in draft.transitions.items():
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
    keys = ("state", "action", "probability", "next", "reward", "done")
    columns = {key: [row[index] for row in rows] for index, key in enumerate(keys)}
    if draft.states is None:
        # A key counts as a state even if it has no outcomes, and the keys give the order.
        targets = [target for target in columns["next"] if isinstance(target, str | int)]
        seen = dict.fromkeys([*draft.transitions, *targets])
        draft.states, _ = index_labels(list(map(label, seen)), "state")
    list_columns(draft, columns, lambda index: f"state {rows[index][0]}, action {rows[index][1]}")


def _items(actions: Any, state: Any) -> Any:
    if not isinstance(actions, (Mapping, *_SEQUENCE)):
        raise InputError(
            f"state {state}: {quoted(actions)} is no table of actions. Map each to its outcomes."
        )
    return actions.items() if isinstance(actions, Mapping) else enumerate(actions)
