"""Results laid out by state, for people and pictures."""

from typing import Any

import numpy as np

from mdpsym.analysis.methods import Method, applied
from mdpsym.analysis.one_step import one_step_matrix
from mdpsym.analysis.witness import Candidate
from mdpsym.arrays import Floats, Ints
from mdpsym.chain.builder import WeightedChain
from mdpsym.errors import LimitError
from mdpsym.limits import require_memory
from mdpsym.linalg.matrices import is_dense, rows_of, scale_rows, to_dense, to_sparse
from mdpsym.model import Model
from mdpsym.results.report import PlotData, Reversibility, TopState
from mdpsym.tolerances import EXACT_STATES

_TOP_STATES = 10


def top_states(chain: WeightedChain, witness: Candidate) -> tuple[TopState, ...]:
    """The states with the most negative (Se)ᵢ(Ae)ᵢ."""
    pushing = np.flatnonzero(witness.push > 1e-6 * abs(witness.push).max())
    top = pushing[np.argsort(-witness.push[pushing], kind="stable")[:_TOP_STATES]]
    shares, mu = witness.push[top] / witness.push[pushing].sum(), chain.mu[top].floats()
    return tuple(
        map(TopState, map(chain.name, top), shares.tolist(), witness.error[top].tolist(), mu.tolist())
    )


def plot_data_of(
    model: Model, chain: WeightedChain, flows: Reversibility, witness: Candidate | None
) -> PlotData:
    grid = model.grid if chain.names is model.states else None
    return PlotData(
        states=chain.names,
        log10_mu=chain.spread(chain.mu.log() / np.log(10), -np.inf),
        grid=grid,
        current=None
        if grid is None or flows.reversible
        else chain.spread(_current(chain, grid[chain.states])),
        top_edges=flows.top_edges,
        witness=chain.spread(witness.error) if witness else None,
        push=chain.spread(witness.push / abs(witness.push).max()) if witness else None,
    )


def _current(chain: WeightedChain, cells: Ints) -> Floats:
    """The flow through each state, as an arrow. Each edge gives half of its own to each end."""
    P = to_sparse(chain.P)
    source, target = rows_of(P), P.indices
    way = cells[target] - cells[source]
    halves = way.T * (chain.mu.floats()[source] * P.data / np.maximum(np.hypot(*way.T), 1) / 2)
    return np.column_stack(
        [np.bincount(source, part, len(cells)) + np.bincount(target, part, len(cells)) for part in halves]
    )


def explicit_matrices(chain: WeightedChain, method: Method) -> dict[str, Any]:
    """P, A, S and K over the analysed states, and those states' positions. Large sparse ones stay sparse."""
    size, P = len(chain), chain.P
    if is_dense(P) or size <= EXACT_STATES:
        require_memory(40.0 * size**2, "The matrices")
        P, A = to_dense(P), applied(chain, method) @ np.eye(size)
    elif method == Method(method.gamma) and not chain.restart:
        A = scale_rows(chain.mu.floats(), one_step_matrix(chain, method.gamma))
    else:
        raise LimitError(
            f"These settings make A dense, and --matrices fills in at most {EXACT_STATES:,} states of a "
            f"sparse model, not {size:,}. Leave out --matrices."
        )
    return {"P": P, "A": A, "S": (A + A.T) / 2, "K": (A - A.T) / 2, "states": chain.states}
