"""Solving with one matrix many times, by the method that its structure calls for."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, bicgstab, lgmres

from mdpsym.arrays import Floats
from mdpsym.errors import ConvergenceError
from mdpsym.linalg.low_rank import SparsePlusLowRank
from mdpsym.linalg.matrices import is_dense
from mdpsym.linalg.operators import Operator, has_entries, in_single_precision, operator
from mdpsym.linalg.structure import structure_of
from mdpsym.linalg.superlu import sparse_lu
from mdpsym.progress import decided

_SINGLE_RESIDUAL = 1e-5
_DOUBLE_RESIDUAL = 1e-12
_MOST_STEPS = 5000


class LinearSolver(Protocol):
    def solve(self, rhs: Any, transposed: bool = False) -> Any:
        """matrix⁻¹ rhs, or matrix⁻ᵀ rhs, for a vector or for columns."""


def linear_solver(
    matrix: Operator,
    name: str,
    single_precision: bool = False,
    preconditioner: Callable[[], Operator] | None = None,
    may_factor: bool = True,
) -> LinearSolver:
    """A solver for the matrix. Single precision gives about five digits, at twice the speed.

    `preconditioner` makes an approximate inverse, and is called only if the solves must iterate.
    """
    dtype = np.float32 if single_precision else np.float64
    if is_dense(matrix):
        return _DenseLU(matrix, dtype)
    if not (may_factor and has_entries(matrix)):
        decided(f"{name}: iteration, on products alone")
    elif (structure := structure_of(matrix.body.tocsr())).suits_factoring:
        decided(f"{name}: sparse LU in {np.dtype(dtype)} ({structure})")
        matrix = matrix.without_hubs(structure.hubs)
        body = sparse_lu(matrix.body.tocsr(), dtype)
        return _Woodbury(body, matrix.astype(dtype)) if matrix.left.size else body
    else:
        decided(f"{name}: iteration, as a factorisation would fill in ({structure})")
    return _Krylov(
        in_single_precision(matrix) if single_precision else matrix,
        name,
        single_precision,
        preconditioner() if preconditioner else None,
    )


def inverse(solver: LinearSolver, size: int) -> Operator:
    return operator(size, solver.solve, lambda rhs: solver.solve(rhs, True))


def left_divide(left: Operator, right: Operator, name: str) -> Operator:
    """left⁻¹ right. Unless `left` is dense, that is known only by its products."""
    if is_dense(left):
        return np.linalg.solve(left, right)
    solver = cache(lambda: linear_solver(left, name))
    return operator(
        left.shape[0], lambda v: solver().solve(right @ v), lambda v: right.T @ solver().solve(v, True)
    )


def deflation(matrix: Operator, left_null: Floats) -> Operator:
    """An approximate inverse that is exact on the constant vector: the slow mode of I − γP."""
    size = len(left_null)
    gain = left_null / (left_null @ (matrix @ np.ones(size))) - left_null
    single = gain.astype(np.float32)
    return operator(size, lambda v: v + single @ v, lambda v: v + np.multiply.outer(single, v.sum(axis=0)))


class _DenseLU:
    def __init__(self, matrix: Floats, dtype: Any) -> None:
        self._dtype = dtype
        factor, self._solve = lapack.get_lapack_funcs(("getrf", "getrs"), dtype=dtype)
        self._transpose, self._pivots, singular = factor(matrix.astype(dtype).T, overwrite_a=True)
        if singular:
            raise ConvergenceError("the matrix is singular to rounding")

    def solve(self, rhs: Any, transposed: bool = False) -> Any:
        # SciPy shifts the pivots in place during the call, and another thread may be solving too.
        return self._solve(
            self._transpose, self._pivots.copy(), rhs.astype(self._dtype), trans=not transposed
        )[0]


class _Woodbury:
    """(X + UVᵀ)⁻¹ = X⁻¹ − X⁻¹U (I + VᵀX⁻¹U)⁻¹ VᵀX⁻¹."""

    def __init__(self, body: LinearSolver, matrix: SparsePlusLowRank) -> None:
        self._body = body
        self._corrections = {}
        for transposed, side in ((False, matrix), (True, matrix.T)):
            solved = body.solve(side.left, transposed)
            capacitance = np.eye(solved.shape[1], dtype=solved.dtype) + side.right.T @ solved
            self._corrections[transposed] = solved @ np.linalg.inv(capacitance), side.right.T

    def solve(self, rhs: Any, transposed: bool = False) -> Any:
        left, right = self._corrections[transposed]
        solved = self._body.solve(rhs, transposed)
        return solved - left @ (right @ solved)


class _Krylov:
    def __init__(
        self, matrix: Operator, name: str, single_precision: bool, preconditioner: Operator | None
    ) -> None:
        self._sides = {
            False: (matrix, preconditioner),
            True: (matrix.T, None if preconditioner is None else preconditioner.T),
        }
        self._name, self._residual = name, _SINGLE_RESIDUAL if single_precision else _DOUBLE_RESIDUAL
        self._dtype = np.float32 if single_precision and has_entries(matrix) else np.float64

    def solve(self, rhs: Any, transposed: bool = False) -> Any:
        if rhs.ndim == 2:
            return np.column_stack([self.solve(column, transposed) for column in rhs.T])
        if not (scale := abs(rhs).max()):
            return rhs
        matrix, preconditioner = self._sides[transposed]
        system = LinearOperator(matrix.shape, matrix.__matmul__, dtype=self._dtype)
        rhs = (rhs / scale).astype(self._dtype)
        # BiCGSTAB is quick, but it can break down on one-way flows, where GMRES cannot.
        for method, steps in ((bicgstab, _MOST_STEPS), (lgmres, _MOST_STEPS // 30)):
            with np.errstate(all="ignore"):
                solution, _ = method(system, rhs, rtol=self._residual, maxiter=steps, M=preconditioner)
                residual, size = np.linalg.norm(system @ solution - rhs), np.linalg.norm(solution)
            rounding = 30 * np.finfo(self._dtype).eps * size
            if residual <= min(
                3 * self._residual * np.linalg.norm(rhs) + rounding, 1e-3 * np.linalg.norm(rhs)
            ):
                return solution * scale
        raise ConvergenceError(f"the iterative solver for {self._name} did not converge")
