"""Which reader a source needs."""

import gc
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.document import draft_from
from mdpsym.formats.file import File, in_memory, open_file, parsing
from mdpsym.formats.gallery import sample_path
from mdpsym.formats.logs import model_of_log
from mdpsym.formats.raw import RawModel
from mdpsym.formats.validation.build import build_model
from mdpsym.formats.values import about
from mdpsym.model import Model
from mdpsym.model.log import Log
from mdpsym.options import Options, Source, require_choice
from mdpsym.progress import working

# Each format's module, whose `read(file, options)` returns a draft, and the suffixes that announce it.
_FORMATS = {
    "json": ("json_file", [".json"]),
    "yaml": ("yaml_file", [".yaml", ".yml"]),
    "toml": ("toml_file", [".toml"]),
    "npy": ("npy", [".npy"]),
    "npz": ("npz", [".npz"]),
    "mat": ("matlab", [".mat"]),
    "mtx": ("matrix_market", [".mtx"]),
    "csv": ("tables.text", [".csv", ".tsv"]),
    "xlsx": ("tables.workbook", [".xlsx", ".xlsm"]),
    "prism": ("prism", [".tra"]),
    "drn": ("drn", [".drn"]),
    "cassandra": ("cassandra", [".mdp", ".pomdp"]),
    "course": ("course", []),
}
_BY_SUFFIX = {suffix: name for name, (_, suffixes) in _FORMATS.items() for suffix in suffixes}
_ALIASES = {"table": "csv", "storm": "prism"} | {suffix[1:]: name for suffix, name in _BY_SUFFIX.items()}

INPUT_FORMATS = (*_FORMATS, "successors")
MODEL_SUFFIXES = tuple(_BY_SUFFIX)

_MAGIC = {b"\x93NUMPY": "npy", b"MATLAB 5.0 MAT": "mat", b"MATLAB 7.3 MAT": "mat", b"%%MatrixMarket": "mtx"}
_PICKLE = "it is a pickle, which is never loaded because it can run code. Save the arrays with numpy.savez."
_REFUSED = {
    (b"version https://git-lfs",): "it is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): _PICKLE,
    (b"\x89HDF",): "it is an HDF5 file. Save the arrays with numpy.savez, or in MATLAB with `save -v7`.",
    (b"\xd0\xcf\x11\xe0",): "it is an old or encrypted Excel workbook. Save it as plain .xlsx or CSV.",
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "it is compressed. Unpack it, or pipe it to `-`.",
    (b"PAR1\x15",): "it is a Parquet file. Save the table as CSV.",
}
# What the first line that is not a comment looks like. The first two outrank a suffix.
_OPENINGS = {
    "course": r"(?i:numStates)\s",
    "drn": r"@type\b",
    "mtx": r"%%MatrixMarket",
    "json": r"\{\s*[\"}]|\[\s*[\[{]|\[[-+.\deE,\s]*(?:\]\s*\Z|\Z)|\[\s*\"",
    "prism": r"(?i:dtmc|mdp|ctmc|ma)[ \t]*\n\s*\d",
    "cassandra": r"(?:discount|values|states|actions|observations)\s*:(?:[^\n]*+\n)+?[ \t]*+T\s*:",
    "toml": r"[\w\"$]+[ \t]*=|\[\[?(?:transitions|policy|start)\]",
    "yaml": r"---|%YAML|[\w$]+:\s|- ",
}
_COMMENTS = re.compile(r"(?:\s|(?:#|//)[^\n]*)*+")


# A sum of huge entries may overflow. The checks then refuse it in words.
@np.errstate(all="ignore")
def read_model(source: Source, options: Options) -> Model:
    """The model in a file, `-`, `sample:NAME`, a `Log`, an array, a nested list or a mapping."""
    is_named = isinstance(source, str | os.PathLike)
    kind = "mapping" if isinstance(source, Mapping) else "array"
    name = os.fsdecode(source) if is_named else kind
    if (stated := options.get("input_format")) and stated not in _ALIASES:
        require_choice("input_format", stated, INPUT_FORMATS)
    working(f"Reading {name}")
    with about(name), _without_collection():
        draft = _draft(name if is_named else source, options)
        if isinstance(draft.transitions, Log):
            return model_of_log(draft.transitions, name, options)
        return build_model(draft, name, options)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A parser makes millions of lists and no cycles. Searching them again and again doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _draft(source: Any, options: Options) -> RawModel:
    if isinstance(source, Log):
        return RawModel(source)
    file = frame_as_file(source)
    if isinstance(source, str):
        is_sample = source.startswith("sample:")
        file = open_file(sample_path(source.removeprefix("sample:")) if is_sample else source)
    if file is None:
        return draft_from(source)
    draft: RawModel = reader(format_of(file, options.get("input_format"))).read(file, options)
    return replace(draft, from_file=True)


def frame_as_file(source: Any) -> File | None:
    """A pandas frame or series as its CSV, so that its labels count as a table's do."""
    return in_memory(source.to_csv().encode()) if hasattr(source, "to_csv") else None


def reader(name: str) -> Any:
    return import_module(f"mdpsym.formats.{_FORMATS[name][0]}")


def format_of(file: File, stated: str | None = None) -> str:
    """Magic bytes outrank the stated format, which outranks the suffix, which outranks the look of a text."""
    for starts, refusal in _REFUSED.items():
        if file.head.startswith(starts):
            raise InputError(refusal)
    for start, name in _MAGIC.items():
        if file.head.startswith(start):
            return name
    if file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _archive_format(file)
    if stated and stated != "successors":
        return _ALIASES.get(stated, stated)
    suffix = file.path.suffix.lower()
    if suffix in (".pkl", ".pickle"):
        raise InputError(_PICKLE)
    by_suffix = _BY_SUFFIX.get(suffix)
    if by_suffix == "mat" and b"\0" in file.head:
        return "mat"  # Version 4 has no magic bytes.
    look = _look_of(file.text)
    if look in ("course", "drn") or by_suffix in (None, "npy", "npz", "mat", "xlsx"):
        return look or "csv"
    return by_suffix or "csv"


def _look_of(text: str) -> str | None:
    start = comments.end() if (comments := _COMMENTS.match(text)) else 0
    return next((name for name, opening in _OPENINGS.items() if re.compile(opening).match(text, start)), None)


def _archive_format(file: File) -> str:
    import zipfile

    with parsing(".npz or .xlsx archive"), file.open() as stream, zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "xlsx"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    if any(name.endswith(".pkl") for name in names):
        raise InputError(_PICKLE)
    raise InputError("the archive holds neither arrays nor an Excel workbook. Give an .npz, .xlsx or CSV.")
