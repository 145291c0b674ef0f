"""Sparse LU for matrices that need no pivoting: M-matrices, and scaled positive definite ones."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import splu

from mdpsym.arrays import Sparse
from mdpsym.errors import ConvergenceError


class SparseLU:
    def __init__(self, matrix: Sparse, dtype: Any = np.float64) -> None:
        self._dtype = dtype
        try:
            # A row-major matrix is its own transpose in the column-major form that SuperLU reads.
            self._transpose = splu(
                matrix.astype(dtype, copy=False).T,
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0,
                relax=4,
                panel_size=2,
                options={"SymmetricMode": True},
            )
        except RuntimeError as error:
            raise ConvergenceError(f"the sparse factorisation failed ({str(error).lower()})") from error

    def solve(self, rhs: Any, transposed: bool = False) -> Any:
        return self._transpose.solve(rhs.astype(self._dtype, copy=False), "N" if transposed else "T")
