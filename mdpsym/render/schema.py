"""The JSON Schema of the report, read off the classes that make it."""

from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from mdpsym.results.document import json_key
from mdpsym.results.report import Report


@dataclass(frozen=True, kw_only=True, eq=False)
class _Printed(Report):
    """What `mdpsym analyze --json` prints."""

    __pydantic_config__ = ConfigDict(
        alias_generator=json_key,
        arbitrary_types_allowed=True,
        json_schema_serialization_defaults_required=True,
    )


def report_schema() -> dict[str, Any]:
    schema = TypeAdapter(_Printed).json_schema(mode="serialization")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "mdpsym report"}
