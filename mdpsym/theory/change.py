"""The exact split of a change in E, when the error moves from e to e + Δ by any step at all:

    E(e + Δ) − E(e) = ΔᵀSe + ½ ΔᵀSΔ = ΔᵀAe − ΔᵀKe + ½ ΔᵀSΔ

The formulas take the products Ae and AΔ, so they serve for samples of those products too.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mdpsym.arrays import Floats
from mdpsym.theory import error


class Change(NamedTuple):
    """The three parts of a change in E. Their sum is the change."""

    # ΔᵀAe: negative when the step follows TD's own signal.
    td_part: Any
    # −ΔᵀKe: what irreversibility adds. Zero on a reversible chain.
    skew_part: Any
    # ½ ΔᵀSΔ: overshoot.
    step_part: Any

    def with_sum(self) -> dict[str, Any]:
        """The change and its parts, by name."""
        return {"change": sum(self), **self._asdict()}


def split_change(
    e: Floats, Ae: Floats, Delta: Floats, A_Delta: Floats, dot: Callable[[Floats, Floats], Any] = error.dot
) -> Change:
    """Split the change in E that the step Δ makes from the error e: one vector each, or one a column.

    `dot` is the inner product. One that sums by episode gives each episode's share of the parts.
    """
    Delta_A_e, e_A_Delta = dot(Delta, Ae), dot(e, A_Delta)
    return Change(td_part=Delta_A_e, skew_part=(e_A_Delta - Delta_A_e) / 2, step_part=dot(Delta, A_Delta) / 2)
