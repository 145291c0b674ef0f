"""How far the flows Fᵢⱼ = μᵢPᵢⱼ are from detailed balance, Fᵢⱼ = Fⱼᵢ."""

from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats


@dataclass(frozen=True)
class Imbalance:
    """Sums over pairs of states, which add up over sets of pairs."""

    # The largest |ln(Fᵢⱼ/Fⱼᵢ)|.
    affinity: float
    # Σ |Fᵢⱼ − Fⱼᵢ|, and the part of it on edges with no way back.
    net_flow: float
    one_way_flow: float
    one_way_edges: int
    # Σ (Fᵢⱼ − Fⱼᵢ) ln(Fᵢⱼ/Fⱼᵢ), over the pairs that are linked both ways.
    entropy: float

    @property
    def max_imbalance(self) -> float:
        """max |Fᵢⱼ − Fⱼᵢ| / (Fᵢⱼ + Fⱼᵢ)."""
        return float(np.tanh(self.affinity / 2))

    @property
    def entropy_production(self) -> float | None:
        """Σ Fᵢⱼ ln(Fᵢⱼ/Fⱼᵢ). None where a one-way edge makes it infinite."""
        return None if np.isinf(self.affinity) else self.entropy

    def __add__(self, other: "Imbalance") -> "Imbalance":
        return Imbalance(
            max(self.affinity, other.affinity),
            self.net_flow + other.net_flow,
            self.one_way_flow + other.one_way_flow,
            self.one_way_edges + other.one_way_edges,
            self.entropy + other.entropy,
        )


def imbalance(net: Floats, affinity: Floats) -> Imbalance:
    """The sums over pairs with Fᵢⱼ − Fⱼᵢ = `net` and ln(Fᵢⱼ/Fⱼᵢ) = `affinity`, which is NaN for no link."""
    size, largest = abs(net), float(np.fmax.reduce(abs(affinity), initial=0))
    if np.isfinite(entropy := np.einsum("i,i", net, affinity)):
        return Imbalance(largest, float(size.sum()), 0.0, 0, float(entropy))
    one_way, entropy = np.isinf(affinity), net @ np.where(np.isfinite(affinity), affinity, 0)
    return Imbalance(
        largest, float(size.sum()), float(size[one_way].sum()), int(one_way.sum()), float(entropy)
    )
