"""A witness from which no state can be dropped, by backward elimination."""

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.linalg.eigen import least_eigenpair
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.operators import lazily
from mdpsym.solvers.table import TableSolver
from mdpsym.theory.angles import Directions
from mdpsym.theory.margin import M
from mdpsym.theory.witness import Candidate
from mdpsym.tolerances import EXACT_STATES

# With a unit diagonal, a least eigenvalue below this is no rounding.
_CLEARLY_NEGATIVE = -1e-9
_FIRST_POOL, _COLUMNS_AT_ONCE = 64, 32


def sparse_witness(solver: TableSolver, avoid: Floats | None) -> Candidate | None:
    """The smaller of those that the fastest witness and the margin's lead to, outside `avoid`'s states."""
    found = []
    for guide in filter(None, (solver.fastest_witness(avoid), solver.witness_at(Directions.margin, avoid))):
        ranking = np.argsort(
            -abs((solver.chain.mu * ExtendedFloat.of(guide.error)).relative()), kind="stable"
        )
        x = _fewest_states(solver, ranking if avoid is None else ranking[~avoid[ranking].any(axis=1)])
        if x is not None and (candidate := solver.evaluate(solver.error_from(x))).is_witness:
            found.append(candidate)
    return min(found, key=lambda one: int(np.count_nonzero(one.error)), default=None)


def _fewest_states(solver: TableSolver, ranking: Ints) -> Floats | None:
    """x = De for a witness within `ranking`, which lists the allowed states, most promising first."""
    size = _FIRST_POOL
    while len(ranking):
        pool = ranking[:size]
        form = _form_on(solver, pool)
        scale = 1 / np.sqrt(abs(form.diagonal()) + np.finfo(float).eps)
        if found := _eliminate(form * np.outer(scale, scale)):
            kept, weights = found
            x = np.zeros(len(solver.chain))
            x[pool[kept]] = scale[kept] * weights
            return x
        if size >= min(len(ranking), EXACT_STATES):
            break
        size *= 2
    return None


def _form_on(solver: TableSolver, pool: Ints) -> Floats:
    """The rows and columns `pool` of D⁻¹MD⁻¹, whose entries are of order 1."""
    H, J, columns = lazily(solver.H), lazily(solver.J), []
    scaled_M = M(H, (H + J).T)
    for first in range(0, len(pool), _COLUMNS_AT_ONCE):
        states = pool[first : first + _COLUMNS_AT_ONCE]
        x = np.zeros((len(solver.chain), len(states)))
        x[states, np.arange(len(states))] = 1
        columns.append((scaled_M @ x)[pool])
    return np.hstack(columns)


def _eliminate(form: Floats) -> tuple[Ints, Floats] | None:
    """Drop the states that matter least, many at a time while that works, and then one by one."""
    least, weights = least_eigenpair(form)
    if least > _CLEARLY_NEGATIVE:
        return None
    kept, needed, count = np.arange(len(form)), np.zeros(len(form), bool), max(1, len(form) // 4)
    # A state that a set cannot spare is needed by each of its subsets too.
    while len(kept) > 1 and len(spare := np.flatnonzero(~needed[kept])):
        dropped = spare[np.argsort(abs(weights[spare]))[: min(count, len(kept) - 1)]]
        trial = np.delete(kept, dropped)
        least, vector = least_eigenpair(form[np.ix_(trial, trial)])
        if least <= _CLEARLY_NEGATIVE:
            kept, weights, count = trial, vector, max(1, min(count, len(trial) // 4))
        elif count > 1:
            count //= 2
        else:
            needed[kept[dropped]] = True
    return kept, weights
