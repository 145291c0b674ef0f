"""KS⁻¹ for a large chain, applied by solves with one factorisation or by iteration."""

from dataclasses import dataclass
from typing import Any

from mdpsym.linalg.operators import Apply
from mdpsym.linalg.threads import side_by_side


@dataclass(frozen=True, eq=False)
class KSInverse:
    """C = KS⁻¹, which acts on y = Se. `forward` gives Cy and, from the same solve, x = De."""

    forward: Apply
    adjoint: Apply
    dtype: Any
    # About how many numbers a solve reads.
    work: int

    def margin_form(self, y: Any) -> tuple[Any, Any]:
        """Ny for the N of `theory.margin.margin_form`, with its two solves side by side, and x."""
        (Cy, x), Cty = side_by_side(lambda: self.forward(y), lambda: self.adjoint(y), numbers=self.work)
        return y + (Cy + Cty) / 2, x
