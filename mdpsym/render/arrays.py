"""A report's vectors and matrices, as .npz files."""

from pathlib import Path
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.files import write_atomically
from mdpsym.results.report import Report


def save_vectors(report: Report, path: Path) -> None:
    """Under the names that they have in the JSON. One that is null there is left out."""
    vectors = {name: vector for name, vector in vars(report.vectors).items() if vector is not None}
    _save({**vectors, "states": list(report.vectors.states)}, path)


def save_matrices(report: Report, path: Path) -> None:
    """A sparse matrix X is saved as its CSR parts: X_data, X_indices and X_indptr."""
    if report.matrices is None:
        raise InputError(
            f"{path}: there is no chain, so there are no matrices to save. {report.notes[0].message}"
        )
    arrays: dict[str, Any] = {}
    for name, matrix in report.matrices.items():
        if hasattr(matrix, "tocsr"):
            csr = matrix.tocsr()
            arrays |= {f"{name}_data": csr.data, f"{name}_indices": csr.indices, f"{name}_indptr": csr.indptr}
        else:
            arrays[name] = matrix
    _save(arrays, path)


def _save(arrays: dict[str, Any], path: Path) -> None:
    with write_atomically(path) as stream:
        np.savez(stream, **arrays)
