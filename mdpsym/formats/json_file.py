"""JSON, and JSON Lines with one record a line."""

import json
import re
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.document import too_deep, unique_keys
from mdpsym.formats.file import File, parsing


def load(file: File) -> Any:
    with parsing("JSON file"):
        try:
            return _parsed(file.text)
        except json.JSONDecodeError as error:
            remedy = "The file is cut off." if error.pos >= len(file.text.rstrip()) else "Correct it there."
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: invalid JSON ({error.msg}). {remedy}") from error
        except RecursionError:
            raise too_deep() from None


def _parsed(text: str) -> Any:
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text):
        text = "[" + re.sub(r"\}[ \t]*\n(?=\s*\{)", "},\n", text) + "]"
    return json.loads(text, object_pairs_hook=unique_keys)
