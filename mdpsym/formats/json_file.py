"""JSON."""

import json
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.document import draft_from, too_deep, unique_keys
from mdpsym.formats.file import File, parsing
from mdpsym.formats.raw import RawModel
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    return draft_from(load(file))


def load(file: File) -> Any:
    with parsing("JSON file"):
        try:
            return json.loads(file.text, object_pairs_hook=unique_keys)
        except json.JSONDecodeError as error:
            remedy = "The file is cut off." if error.pos >= len(file.text.rstrip()) else "Correct it there."
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: invalid JSON ({error.msg}). {remedy}") from error
        except RecursionError:
            raise too_deep() from None
