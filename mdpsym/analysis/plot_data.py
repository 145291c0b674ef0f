"""Results laid out by state, for people and pictures."""

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.chain.weighted import WeightedChain
from mdpsym.linalg.matrices import rows_of, to_sparse
from mdpsym.model import Model
from mdpsym.results.report import PlotData, Reversibility, TopState
from mdpsym.theory.witness import Candidate

_TOP_STATES = 10


def top_states(chain: WeightedChain, witness: Candidate) -> tuple[TopState, ...]:
    """The states with the most negative (Se)ᵢ(Ae)ᵢ."""
    pushing = np.flatnonzero(witness.rise_terms > 1e-6 * abs(witness.rise_terms).max())
    top = pushing[np.argsort(-witness.rise_terms[pushing], kind="stable")[:_TOP_STATES]]
    shares, mu = witness.rise_terms[top] / witness.rise_terms[pushing].sum(), chain.mu[top].floats()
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
        rise_terms=chain.spread(witness.rise_terms / abs(witness.rise_terms).max()) if witness else None,
    )


def _current(chain: WeightedChain, cells: Ints) -> Floats:
    """The flow through each state, as an arrow. Each edge gives half of its own to each end."""
    P = to_sparse(chain.P)
    source, target = rows_of(P), P.indices
    way = cells[target] - cells[source]
    halves = way.T * (chain.weights[source] * P.data / np.maximum(np.hypot(*way.T), 1) / 2)
    return np.column_stack(
        [np.bincount(source, part, len(cells)) + np.bincount(target, part, len(cells)) for part in halves]
    )
