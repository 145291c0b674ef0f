"""What a walk collects before it exits: (I − P)⁻¹r, however long the walk."""

import numpy as np

from mdpsym.arrays import Floats, Matrix
from mdpsym.errors import ConvergenceError
from mdpsym.linalg.gth import expected_visits
from mdpsym.linalg.low_rank import SparsePlusLowRank
from mdpsym.linalg.matrices import SMALL, is_dense, row_sums, rows_of, to_dense, to_sparse, with_diagonal
from mdpsym.linalg.solve import deflation, linear_solver
from mdpsym.tolerances import RELATIVE_SOLVE

_MOST_REFINEMENTS = 12
# With a smaller chance of exit, a pivoted dense LU loses more digits than RELATIVE_SOLVE allows.
_EASY_EXIT = 1e-5


def accumulated(P: Matrix, exits: Floats, rewards: Floats) -> Floats:
    """(I − P)⁻¹ rewards, for a P whose rows lack `exits` and whose every walk exits in the end."""
    size, moves = len(exits), with_diagonal(P, 0)
    if size <= SMALL or (is_dense(P) and exits.min() < _EASY_EXIT):
        with np.errstate(all="ignore"):
            return expected_visits(to_dense(moves), exits) @ rewards
    system = with_diagonal(-moves, row_sums(moves) + exits)
    if is_dense(P):
        return np.asarray(linear_solver(system, "V").solve(rewards))
    moves, system = to_sparse(moves), SparsePlusLowRank.of(system)
    solver = linear_solver(system, "V", preconditioner=lambda: deflation(system, np.full(size, 1 / size)))
    source, values = rows_of(moves), solver.solve(rewards)
    for _ in range(_MOST_REFINEMENTS):
        # As differences, the residual keeps the small exits that the diagonal rounds away.
        drift = np.bincount(source, moves.data * (values[moves.indices] - values[source]), size)
        residual = rewards - exits * values + drift
        if abs(residual).max() <= RELATIVE_SOLVE * exits.min() * abs(values).max():
            return np.asarray(values)
        values += (correction := solver.solve(residual))
        if abs(correction).max() <= RELATIVE_SOLVE * abs(values).max():
            return np.asarray(values)
    raise ConvergenceError("the episodes are too long for the solver for the true values")
