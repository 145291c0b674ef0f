"""The values of --env-arg."""

import ast
import json
from contextlib import suppress
from typing import Any

from mdpsym.errors import InputError


def key_and_value(argument: str) -> tuple[str, Any]:
    """Split KEY=VALUE, and read the value as JSON, else as a Python literal, else as text."""
    key, equals, value = (part.strip() for part in argument.partition("="))
    if not (key and equals):
        raise InputError(f"--env-arg needs KEY=VALUE, not {argument!r}.")
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return key, parse(value)
    return key, value
