"""The model file's keys, whichever of JSON, YAML, TOML, an archive or a Python mapping holds them."""

from collections.abc import Mapping
from typing import Any

from mdpsym.errors import InputError, LimitError
from mdpsym.formats.env_table import is_env_table, read_env_table
from mdpsym.formats.labels import declared
from mdpsym.formats.raw import RawModel
from mdpsym.formats.records import is_records, read_records
from mdpsym.formats.schema import MODEL_KEYS
from mdpsym.formats.values import about, as_numpy, quoted
from mdpsym.options import nearest

# No form of any key nests deeper than 5.
MAX_DEPTH = 32


def too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep, which no model is. Check the file.")


def draft_from(document: Any, first: int = 0) -> RawModel:
    """The draft of a mapping of keys, of a dump of `env.P`, or of the transitions alone."""
    if not isinstance(document, Mapping) or is_env_table(document):
        document = {"transitions": document}
    for key in document:
        if key not in MODEL_KEYS:
            raise InputError(f"there is no key {quoted(key)}. {nearest(str(key)[:100], MODEL_KEYS)}")
    fields = {
        key: as_numpy(value) for key, value in document.items() if value is not None and key != "$schema"
    }
    if "transitions" not in fields:
        raise InputError("it has no `transitions`. Give them as records, a matrix or an array.")
    for key in ("states", "actions"):
        if key in fields:
            with about(key):
                fields[key] = declared(fields[key], key[:-1], first)
    draft = RawModel(**fields, first=first)
    if isinstance(draft.transitions, Mapping):
        read_env_table(draft)
    elif is_records(draft.transitions):
        read_records(draft)
    return draft


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise InputError(f"the key {quoted(key)} is repeated. Give it once.")
            seen.add(key)
    return mapping
