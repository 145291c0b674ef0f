"""How far the flows Fᵢⱼ = μᵢPᵢⱼ are from detailed balance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Matrix
from mdpsym.chain.weighted import WeightedChain
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import rows_of, with_entries
from mdpsym.linalg.reversal import map_pairs
from mdpsym.results.report import Edge, Reversibility

_TOP_EDGES = 10
_CANDIDATES = 32


@dataclass(frozen=True)
class _Tally:
    """Sums over pairs of states. `affinity` is the largest |ln(Fᵢⱼ/Fⱼᵢ)|."""

    affinity: float
    net_flow: float
    one_way_flow: float
    one_way_edges: int
    entropy: float
    top: list[tuple[float, int, int]]


def reversibility_of(chain: WeightedChain, tolerance: float) -> Reversibility:
    """The figures of the flows. `tolerance` is the largest imbalance that still counts as reversible."""
    tally = _with_restart(chain) if chain.restarts else _tally(chain.P, chain.mu)
    imbalance = float(np.tanh(tally.affinity / 2))
    reversible = imbalance <= tolerance
    edges = [Edge(chain.name(i), chain.name(j), flow) for flow, i, j in tally.top]
    return Reversibility(
        reversible=reversible,
        max_imbalance=imbalance,
        net_flow=tally.net_flow,
        one_way_flow=tally.one_way_flow,
        entropy_production=None if np.isinf(tally.affinity) else tally.entropy,
        top_edges=() if reversible else tuple(edges),
    )


def _tally(P: Matrix, mu: ExtendedFloat) -> _Tally:
    weights = mu.floats()
    # In two parts, so that ln(μᵢ/μⱼ) keeps its digits where ln μ is huge.
    coarse, fine = mu.exponent.astype(float), ExtendedFloat(mu.mantissa, 0 * mu.exponent).log()

    def count(i: Any, j: Any, ahead: Floats, back: Floats) -> _Tally:
        with np.errstate(divide="ignore", invalid="ignore"):
            affinity = np.log(ahead) - np.log(back)
            affinity += np.log(2) * (coarse[i] - coarse[j]) + (fine[i] - fine[j])
        net = weights[i] * ahead - weights[j] * back
        size, largest = abs(net), float(np.fmax.reduce(abs(affinity), axis=None, initial=0))
        one_way_flow, one_way_edges, entropy = 0.0, 0, float(np.einsum("i,i", net.ravel(), affinity.ravel()))
        if not np.isfinite(entropy):
            one_way = (ahead > 0) != (back > 0)
            one_way_flow, one_way_edges = float(size[one_way].sum()), int(one_way.sum())
            entropy = float((net * np.where(np.isfinite(affinity), affinity, 0)).sum())
        at = np.unravel_index(_largest(size.ravel()), size.shape)
        ends = (np.broadcast_to(end, size.shape)[at].tolist() for end in (i, j))
        top = [
            (abs(f), a, b) if f > 0 else (-f, b, a) for f, a, b in zip(net[at].tolist(), *ends, strict=True)
        ]
        return _Tally(largest, float(size.sum()), one_way_flow, one_way_edges, entropy, top)

    parts = map_pairs(P, count)
    # Ranked in single precision, so that rounding does not order flows that are equal.
    top = sorted((edge for part in parts for edge in part.top), key=lambda e: (-np.float32(e[0]), *e[1:]))
    return _Tally(
        max(part.affinity for part in parts),
        sum(part.net_flow for part in parts),
        sum(part.one_way_flow for part in parts),
        sum(part.one_way_edges for part in parts),
        sum(part.entropy for part in parts),
        top[:_TOP_EDGES],
    )


def _largest(sizes: Floats) -> Any:
    """The positions of the few largest positive entries, without sorting them all."""
    peaks = np.sort(np.maximum.reduceat(sizes, np.arange(0, len(sizes), 256)))
    floor = (1 - 1e-7) * peaks[-_TOP_EDGES] if len(peaks) >= _TOP_EDGES else 0
    above = np.flatnonzero(sizes > floor)
    return above[np.argsort(-sizes[above].astype(np.float32), kind="stable")[:_TOP_EDGES]]


def _with_restart(chain: WeightedChain) -> _Tally:
    """For P + end startᵀ: the pairs that P links are tallied, and the rest summed in closed form."""
    end, h = (column[:, 0] for column in chain.restart)
    f, both = chain.weights * end, (end > 0) & (h > 0)
    affinity = np.zeros(len(h))
    affinity[both] = (chain.mu[both] * ExtendedFloat.of(end[both] / h[both])).log()

    # The extreme pairs join the tallied ones, for the maximum and the top edges.
    ranked = (
        f,
        h,
        np.where(both, affinity, -np.inf),
        np.where(both, -affinity, -np.inf),
        f / f.max() - h / h.max(),
    )
    extreme = np.zeros((len(h), 1))
    extreme[np.concatenate([np.argsort(-by)[:_CANDIDATES] for by in (*ranked, -ranked[-1])])] = 1
    listed = (chain.P + chain.P.T + sp.csr_array(extreme) @ sp.csr_array(extreme.T)).tocsr()
    restarts = with_entries(listed, end[rows_of(listed)] * h[listed.indices])
    tally, twice = _tally(chain.P + restarts, chain.mu), _tally(restarts, chain.mu)

    order = np.argsort(np.arctan2(f, h))
    net_flow = f[order] @ np.cumsum(h[order]) - h[order] @ np.cumsum(f[order])
    one_way_edges = np.count_nonzero(end) * np.count_nonzero(h) - int(both.sum()) ** 2 - twice.one_way_edges
    one_way_flow = f.sum() * h.sum() - f[both].sum() * h[both].sum() - twice.one_way_flow
    entropy = (f @ affinity) * h[both].sum() - f[both].sum() * (h @ affinity)
    return replace(
        tally,
        affinity=np.inf if one_way_edges else tally.affinity,
        net_flow=float(tally.net_flow + max(0, float(net_flow) - twice.net_flow)),
        one_way_flow=float(tally.one_way_flow + (one_way_flow if one_way_edges else 0)),
        entropy=float(tally.entropy + max(0, float(entropy) - twice.entropy)),
    )
