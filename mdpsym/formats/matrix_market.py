"""Matrix Market."""

import io
import re
from typing import Any

import scipy.io

from mdpsym.errors import InputError
from mdpsym.formats.file import File, parsing
from mdpsym.formats.raw import RawModel
from mdpsym.limits import require_memory, require_states
from mdpsym.options import Options

_HEADER = re.compile(rb"(?:\s|%[^\n]*)*+")


def read(file: File, options: Options) -> RawModel:
    return RawModel(load(file))


def load(file: File) -> Any:
    # The parser reads past its buffer unless the last line is ended.
    content = (file.text.strip() + "\n").encode()
    with parsing("Matrix Market file"):
        rows, columns, entries, _, field, _ = scipy.io.mminfo(io.BytesIO(content))
        require_states(max(rows, columns))
        require_memory(48 * entries, "The matrix")
        _require_plain_numbers(content, field)
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


def _require_plain_numbers(content: bytes, field: str) -> None:
    """The parser stops at the first character that it does not expect, and so reads `1/4` as 1."""
    header = _HEADER.match(content)
    start = header.end() if header else 0
    allowed = b"0123456789+- \t\n" + (b"" if "integer" in field else b".eE")
    if others := content[start:].translate(None, allowed):
        line = content.count(b"\n", 0, content.index(others[:1], start)) + 1
        raise InputError(f"line {line}: this is not a plain {field} number. Write it in digits alone.")
