"""A reversible chain needs no solve: μⱼ/μᵢ = Pᵢⱼ/Pⱼᵢ along any spanning tree."""

import numpy as np
from scipy.sparse import csgraph

from mdpsym.arrays import Sparse
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import rows_of

# What rounding the entries leaves on a cycle through a million states.
_CYCLE_ROUNDING = 1e-12
_CORNER = 1000


def stationary_if_reversible(rates: Sparse) -> ExtendedFloat | None:
    """μ up to scale, or None if some edge is out of balance."""
    # Most chains already fail within their first states, which costs next to nothing to see.
    if rates.shape[0] > 4 * _CORNER and _balanced(rates[:_CORNER, :_CORNER]) is None:
        return None
    return _balanced(rates)


def _balanced(rates: Sparse) -> ExtendedFloat | None:
    back = rates.T.tocsr()
    if not (np.array_equal(rates.indptr, back.indptr) and np.array_equal(rates.indices, back.indices)):
        return None
    source, target = rows_of(rates), rates.indices
    ratio = ExtendedFloat.of(rates.data) / ExtendedFloat.of(back.data)
    _, parent = csgraph.breadth_first_order(rates, 0)
    in_tree = parent[target] == source
    mu = ExtendedFloat.of(np.ones(len(parent)))
    mu[target[in_tree]] = ratio[in_tree]
    # Each pass doubles how far up the tree a state's product reaches.
    above = np.maximum(parent, 0)
    while above.any():
        mu, above = mu * mu[above], above[above]
    joined = parent[target] >= 0
    mismatch = (mu[source] * ratio / mu[target]).floats()[joined] - 1
    return mu if (abs(mismatch) <= _CYCLE_ROUNDING).all() else None
