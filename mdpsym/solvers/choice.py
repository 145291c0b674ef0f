"""The one place that chooses a solver, and the form of the chain that suits it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from mdpsym.arrays import Matrix
from mdpsym.chain.weighted import WeightedChain
from mdpsym.linalg.matrices import SMALL, is_dense, stored, to_sparse
from mdpsym.linalg.reversal import FLOAT_SPAN
from mdpsym.linalg.threads import one_blas_thread
from mdpsym.solvers.dense import DenseSolver
from mdpsym.solvers.iterative import IterativeSolver
from mdpsym.solvers.large_dense import LargeDenseSolver
from mdpsym.solvers.table import TableSolver
from mdpsym.solvers.traces import TraceSolver
from mdpsym.theory.key_matrix import Method
from mdpsym.tolerances import EXACT_STATES


class SolverChoice(Enum):
    """`BY_SIZE` is what users get. The others send a chain of any size the way that a large one would go."""

    BY_SIZE = "by size"
    LARGE_DENSE = "Lanczos, with a dense factorisation"
    FACTORED = "Lanczos, with a sparse factorisation"
    ITERATIVE = "Lanczos, with iterative solves"

    def solver_for(self, chain: WeightedChain, method: Method, seed: int = 0) -> TableSolver:
        if self is SolverChoice.BY_SIZE and len(chain) <= EXACT_STATES:
            return DenseSolver(chain, method, seed, self.solver_for)
        kind, method = IterativeSolver, method.plainest()
        if not is_dense(chain.P):
            kind = TraceSolver if method.lambda_ else kind
        elif method == Method(method.gamma) and not chain.restarts and chain.mu.span() <= FLOAT_SPAN:
            kind = LargeDenseSolver
        solver = kind(chain, method, seed, self.solver_for)
        solver.may_factor = self is not SolverChoice.ITERATIVE
        return solver

    def shaped(self, chain: WeightedChain) -> WeightedChain:
        """The chain with its restart among P's entries, unless that would fill in a large sparse P."""
        if self in (SolverChoice.FACTORED, SolverChoice.ITERATIVE):
            return replace(chain, P=to_sparse(chain.P))
        end, start = chain.restart
        fills_in = np.count_nonzero(end) * np.count_nonzero(start) > stored(chain.P)
        return chain if fills_in and len(chain) > EXACT_STATES else chain.with_restart_in_P()


def blas_threads_for(P: Matrix) -> AbstractContextManager[Any]:
    """A block in which BLAS has its threads only if large dense products will gain from them."""
    helps = P.shape[0] > SMALL and (is_dense(P) or P.shape[0] <= EXACT_STATES)
    return nullcontext() if helps else one_blas_thread()
