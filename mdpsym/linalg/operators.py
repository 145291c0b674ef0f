"""One spelling for three forms of matrix: dense, sparse plus low rank, or known only by its products."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mdpsym.arrays import Floats
from mdpsym.linalg.low_rank import SparsePlusLowRank
from mdpsym.linalg.matrices import identity_like, is_dense, scale_rows

# A NumPy array, a `SparsePlusLowRank` or a `LinearOperator`. Each has `shape`, `T`, `@`, `+` and `*`.
Operator: TypeAlias = Any
Apply: TypeAlias = Callable[[Any], Any]


def operator(size: int, apply: Apply, apply_transposed: Apply) -> Operator:
    """From two functions that each take a vector, or several as columns."""
    return LinearOperator((size, size), apply, apply_transposed, apply, float, apply_transposed)


def lazily(matrix: Operator) -> Operator:
    """The matrix known only by its products, so that multiplying it by another cannot fill in."""
    return operator(matrix.shape[0], matrix.__matmul__, matrix.T.__matmul__)


def has_entries(matrix: Operator) -> bool:
    return not isinstance(matrix, LinearOperator)


def diagonal_like(entries: Floats, like: Operator) -> Operator:
    if not has_entries(like):
        return operator(len(entries), lambda v: scale_rows(entries, v), lambda v: scale_rows(entries, v))
    return (
        np.diag(entries) if is_dense(like) else SparsePlusLowRank.of(scale_rows(entries, identity_like(like)))
    )


def weighted(weights: Floats, matrix: Operator) -> Operator:
    """diag(weights) @ matrix."""
    if isinstance(matrix, SparsePlusLowRank):
        return matrix.rows_scaled(weights)
    return scale_rows(weights, matrix) if is_dense(matrix) else diagonal_like(weights, matrix) @ matrix


def frobenius(matrix: Operator, weights: Floats | None = None) -> float:
    """‖diag(weights) @ matrix‖_F, for a matrix that has entries."""
    weights = np.ones(matrix.shape[0]) if weights is None else weights
    if is_dense(matrix):
        return float(np.sqrt(weights**2 @ np.vecdot(matrix, matrix)))
    return float(weighted(weights, matrix).frobenius())


def in_single_precision(matrix: Operator) -> Operator:
    return matrix.astype(np.float32, copy=False) if has_entries(matrix) else matrix
