"""Gymnasium's table `P`: `{state: {action: [(probability, next, reward, done), ...]}}`."""

from collections.abc import Mapping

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
        if not isinstance(actions, (Mapping, *_SEQUENCE)):
            raise InputError(f"state {state}: {quoted(actions)} holds no actions. Map each to its outcomes.")
        for action, outcomes in actions.items() if isinstance(actions, Mapping) else enumerate(actions):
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
