"""Which reader a source needs."""

import gc
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.document import are_columns, read_document
from mdpsym.formats.file import File, open_file, parsing
from mdpsym.formats.gallery import sample_path
from mdpsym.formats.logs import model_of_log
from mdpsym.formats.raw import RawModel
from mdpsym.formats.tables.table import split_table
from mdpsym.formats.tables.text import holds_list
from mdpsym.formats.validation.build import build_model
from mdpsym.formats.values import about
from mdpsym.formats.variables import read_variables
from mdpsym.model import Model
from mdpsym.model.log import Log
from mdpsym.options import Options, Source, require_choice
from mdpsym.progress import working

# Each format's module, whose `read(file, options)` returns a raw model, and the suffixes that announce it.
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
    "parquet": ("parquet", [".parquet"]),
    "prism": ("prism", [".tra"]),
    "drn": ("drn", [".drn"]),
    "cassandra": ("cassandra", [".mdp", ".pomdp"]),
    "course": ("course", []),
}
_BY_SUFFIX = {suffix: name for name, (_, suffixes) in _FORMATS.items() for suffix in suffixes}
_ALIASES = {"table": "csv", "storm": "prism"} | {suffix[1:]: name for suffix, name in _BY_SUFFIX.items()}

INPUT_FORMATS = (*_FORMATS, "successors")
MODEL_SUFFIXES = tuple(_BY_SUFFIX)

_MAGIC = {
    b"\x93NUMPY": "npy",
    b"MATLAB 5.0 MAT": "mat",
    b"MATLAB 7.3 MAT": "mat",
    b"%%MatrixMarket": "mtx",
    b"PAR1\x15": "parquet",
}
_PICKLE = "it is a pickle, which is never loaded because it can run code. Save the arrays with numpy.savez."
_REFUSED = {
    (b"version https://git-lfs",): "it is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): _PICKLE,
    (b"\x89HDF",): "it is an HDF5 file. Save the arrays with numpy.savez, or in MATLAB with `save -v7`.",
    (b"\xd0\xcf\x11\xe0",): "it is an old or encrypted Excel workbook. Save it as plain .xlsx or CSV.",
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "it is compressed. Unpack it, or pipe it to `-`.",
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
# What is printed for people to read, or is otherwise not read, by the look of its first lines.
_UNREAD = {
    r"(?:\w*array|matrix|tensor)\(\s*\[|[\[ ]*\[ *[-\d.][-+\d.e]* +[-\d.][-+\d.e\s]*(?:\]|\Z)": (
        "a printed NumPy array. Save it with numpy.save or numpy.savetxt."
    ),
    r"(?:[^\n]*\n){0,3}?(?:[^\n,]*\[,1\]|\[1,\])": "a matrix that R printed. Save it with write.csv.",
    r"```": "a Markdown code block. Remove its first and last lines.",
    r"(?:[^\n]*\n){1,5}?[ \t]*\|?[ :]*-+[ :]*\|[ :]*-+": "a Markdown table. Save it as CSV.",
}
_COMMENTS = re.compile(r"(?:\s|(?:#|//)[^\n]*)*+")


# A sum of huge entries may overflow. The checks then refuse it in words.
@np.errstate(all="ignore")
def read_model(source: Source, options: Options) -> Model:
    """The model in a file, `-`, `sample:NAME`, a `Log`, an array, a DataFrame, a list or a mapping."""
    with _reading(source, options) as name:
        raw = _raw(_opened(source), options)
        if isinstance(raw.transitions, Log):
            return model_of_log(raw.transitions, name, options)
        if options.get("bins") is not None:
            raise InputError("--bins divides the observations of a log, and this is none. Leave it out.")
        return build_model(raw, name, options)


def read_log(source: Source, options: Options) -> Log | None:
    """The steps of a log, as they were logged. None if the source is anything else."""
    if isinstance(source, Model) or (isinstance(source, str) and source.startswith(("gym:", "sample:"))):
        return None
    with _reading(source, options):
        opened = _opened(source)
        found = _raw(opened, options).transitions if _may_be_log(opened, options) else None
        return found if isinstance(found, Log) else None


@contextmanager
def _reading(source: Source, options: Options) -> Iterator[str]:
    """Gives the source's name, which also goes before any refusal."""
    kind = "log" if isinstance(source, Log) else "mapping" if isinstance(source, Mapping) else "array"
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else kind
    if (stated := options.get("input_format")) and stated not in _ALIASES:
        require_choice("input_format", stated, INPUT_FORMATS)
    working(f"Reading {name}")
    # A sum of huge entries may overflow. The checks then refuse it in words.
    with about(name), _without_collection(), np.errstate(all="ignore"):
        yield name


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


def _opened(source: Source) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    name = os.fsdecode(source)
    return open_file(sample_path(name.removeprefix("sample:")) if name.startswith("sample:") else name)


def _raw(source: Any, options: Options) -> RawModel:
    if isinstance(source, Log):
        raw = RawModel(source, from_columns=True)
    elif isinstance(source, np.lib.npyio.NpzFile):
        with parsing(".npz file"):
            arrays = dict(source)
        raw = read_variables(
            {name: array.shape for name, array in arrays.items()}, arrays.__getitem__, options
        )
    elif not isinstance(source, File):
        raw = read_document(source, options)
    elif source.member is not None:
        raw = read_document(content_of(source, ())[1], options)
    else:
        raw = reader(format_of(source, options.get("input_format"))).read(source, options)
        raw = replace(raw, from_file=True)
    if options.get("columns") and not raw.from_columns:
        raise InputError("--columns names the columns of a list or a log, and this has none. Leave it out.")
    return raw


def _may_be_log(source: Any, options: Options) -> bool:
    """A quick look at the top, so that a large model is not read only to find that it is no log."""
    if not isinstance(source, File):
        return not (isinstance(source, Mapping) and "transitions" in source)
    kind = format_of(source, options.get("input_format"))
    if kind == "npz":
        with reader(kind).opened(source) as archive:
            return are_columns(list(archive.shapes), options)
    if kind == "csv":
        top = source.text[: source.text.rfind("\n", 0, 2**16) + 1]
        return len(source.text) < 2**16 or (
            len(top.split("\n")) > 30 and holds_list(split_table(top), options)
        )
    if kind in ("json", "yaml", "toml"):
        return "transitions" not in source.text[: 2**16]
    return kind in ("parquet", "xlsx", "mat")


def content_of(file: File, keys: Sequence[str]) -> tuple[str, Any]:
    """The array, document or table in a file, and its name if it is the one among `keys` in an archive."""
    module = reader(format_of(file))
    if hasattr(module, "pick"):
        name, array = module.pick(file, keys)
        return name, array
    if file.member is not None or not hasattr(module, "load"):
        raise InputError("this format holds whole models only. Give .npy, .npz, JSON or a table.")
    return "", module.load(file)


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
    if suffix == ".pexp":
        raise InputError("it is PRISM's combined .pexp format, which is not read. Export a .tra file or DRN.")
    by_suffix = _BY_SUFFIX.get(suffix)
    if by_suffix == "mat" and b"\0" in file.head:
        return "mat"  # Version 4 has no magic bytes.
    look = _look_of(file.text)
    if look in ("course", "drn") or by_suffix in (None, "npy", "npz", "mat", "xlsx", "parquet"):
        return look or "csv"
    return by_suffix or "csv"


def _look_of(text: str) -> str | None:
    start = comments.end() if (comments := _COMMENTS.match(text)) else 0
    for opening, kind in _UNREAD.items():
        if re.match(opening, text[start : start + 4096]):
            raise InputError(f"it looks like {kind}")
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
