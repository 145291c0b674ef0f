"""MATLAB's .mat, up to version 7. State and action numbers count from 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from mdpsym.errors import InputError
from mdpsym.formats.file import File, parsing
from mdpsym.formats.matlab_layout import check_layout
from mdpsym.formats.npz import checked_sparse
from mdpsym.formats.raw import RawModel
from mdpsym.formats.variables import choose, read_variables
from mdpsym.limits import require_memory
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    variables = _variables(file)
    shapes = {name: _shape(value) for name, value in variables.items()}
    raw = read_variables(shapes, variables.__getitem__, options, first=1)
    # The MDP toolbox has P and R each as a cell array of matrices, or as [state][next][action].
    if _is_cells(raw.rewards):
        raw.rewards = [sp.csr_array(layer) for layer in raw.rewards]
    if _is_cells(raw.transitions):
        raw.axes = "asn"
        if isinstance(raw.rewards, np.ndarray) and raw.rewards.ndim == 3:
            raw.rewards = np.moveaxis(raw.rewards, 2, 0)
    elif getattr(raw.transitions, "ndim", None) == 0:
        raw.transitions = raw.transitions.reshape(1, 1)
    return raw


def _is_cells(value: Any) -> bool:
    """Whether `value` is a cell array of matrices."""
    cells = value if isinstance(value, list) else []
    return bool(cells) and all(getattr(cell, "ndim", 0) == 2 and cell.dtype.kind in "biuf" for cell in cells)


def pick(file: File, names: Sequence[str]) -> tuple[str, Any]:
    variables = _variables(file)
    return (name := choose(variables, names, file.member)), variables[name]


def _variables(file: File) -> dict[str, Any]:
    if file.head.startswith(b"MATLAB 7.3"):
        raise InputError("it is a version 7.3 MAT-file, which is HDF5. Save it again with `save -v7`.")
    with parsing("MAT-file"), file.open() as stream:
        require_memory(3 * file.size, "The MAT-file")
        # Like SciPy, take a zero among the first bytes for version 4, which holds plain matrices only.
        if b"\0" not in file.head[:4]:
            check_layout(stream.read())
        stored = scipy.io.loadmat(stream, spmatrix=False)
        named = {name: value for name, value in stored.items() if not name.startswith("__")}
        if len(named) == 1 and (fields := (whole := next(iter(named.values()))).dtype.names):
            named = {name: whole[name].item() for name in fields}
        return {name: _plain(value) for name, value in named.items()}


def _plain(value: Any) -> Any:
    """Scalars and vectors lose their extra axes, and a cell array becomes a list."""
    if sp.issparse(value):
        return checked_sparse(value)
    if not isinstance(value, np.ndarray):
        return np.array(None)  # A variable that SciPy could not read.
    if value.dtype == object:
        return [_plain(cell) for cell in value.ravel()]
    if value.dtype.kind == "U":
        # The rows of a character matrix are padded with spaces.
        return np.char.rstrip(value).squeeze() if value.size else np.array("")
    if not value.size:
        return value.ravel()
    return value.squeeze() if value.ndim == 2 else value


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list):
        return (len(value), *(_shape(value[0]) if value else ()))
    return tuple(value.shape)
