"""The values of --env-arg."""

import json
from typing import Any

from mdpsym.errors import InputError


def key_and_value(argument: str) -> tuple[str, Any]:
    key, equals, value = argument.partition("=")
    if not equals:
        raise InputError(f"--env-arg needs KEY=VALUE, not {argument!r}.")
    try:
        # As plain text, Python's own False would be true.
        return key, json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return key, value
