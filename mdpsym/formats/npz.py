"""NumPy's .npz: named arrays, or one sparse array from `scipy.sparse.save_npz`."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import scipy.sparse as sp

from mdpsym.errors import InputError
from mdpsym.formats.file import File, parsing
from mdpsym.formats.npy import read_array, read_header
from mdpsym.formats.raw import RawModel
from mdpsym.formats.variables import choose, read_variables
from mdpsym.limits import require_memory, require_states
from mdpsym.options import Options

_SPARSE_PARTS = {
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
}


class Archive:
    """The arrays of an open .npz, loaded one by one."""

    def __init__(self, file: File, archive: zipfile.ZipFile) -> None:
        self._file, self._archive = file, archive
        self._members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}
        self.shapes = {}
        for name, member in self._members.items():
            with archive.open(member) as stream:
                self.shapes[name] = read_header(stream)[0]
        self.is_sparse = {"format", "shape", "data"} <= self.shapes.keys()

    def load(self, name: str) -> Any:
        with parsing(".npz file"), self._archive.open(self._members[name]) as stream:
            return read_array(stream, self._members[name].file_size)

    def load_sparse(self) -> Any:
        if others := self.shapes.keys() - _SPARSE_PARTS:
            raise InputError(f"it mixes a sparse array with `{min(others)}`. Save the sparse array alone.")
        require_memory(2 * sum(member.file_size for member in self._members.values()), "The sparse array")
        with parsing("sparse .npz file"), self._file.open() as stream:
            require_states(int(self.load("shape").max()))
            return checked_sparse(sp.load_npz(stream))


def checked_sparse(array: Any) -> Any:
    """SciPy's routines trust the indices, and would write outside their arrays on damaged ones."""
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)
    return array


@contextmanager
def opened(file: File) -> Iterator[Archive]:
    with file.open() as stream:
        with parsing(".npz file"):
            archive = Archive(file, zipfile.ZipFile(stream))
        yield archive


def read(file: File, options: Options) -> RawModel:
    with opened(file) as archive:
        if archive.is_sparse:
            return RawModel(archive.load_sparse())
        return read_variables(archive.shapes, archive.load, options)


def pick(file: File, names: Sequence[str]) -> tuple[str, Any]:
    with opened(file) as archive:
        if archive.is_sparse and file.member is None:
            return "", archive.load_sparse()
        return (name := choose(archive.shapes, names, file.member)), archive.load(name)
