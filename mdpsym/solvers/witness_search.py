"""The fastest witness of a large chain.

The margin's own minimiser may sit where μ is 1e-14, and hardly move. So Lanczos runs on the margin's form
with each state weighted by √(μ/(μ + c)). That pushes it towards states that are at least as busy as the
level c, and a few steps on the true rate finish the job.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Mask
from mdpsym.linalg.eigen import Subspace, gaussian, projection_away_from
from mdpsym.linalg.lanczos import Lanczos
from mdpsym.progress import decided
from mdpsym.solvers.ks_inverse import KSInverse
from mdpsym.solvers.table import TableSolver
from mdpsym.theory.witness import Candidate

# The search at level c ignores states with μ below this share of c.
_REACH = 1e-5
# The search finds the right place when its level is this many times the best rate, or within the range.
_BEST_LEVEL, _GOOD_LEVELS = 100, (3, 2000)
# With γ near 1, a smooth error is far slower than its weights suggest, so one level may rank wrongly.
_SPREAD_LEVELS = (10, 300, 1e4, 3e5)
_FIRST_STEPS, _PROBING_STEPS, _MOST_STEPS, _POLISH_STEPS = 16, 48, 64, 24


@dataclass(frozen=True, eq=False)
class WitnessSearch:
    solver: TableSolver
    # KS⁻¹ for the errors that are zero outside some states.
    KS_inverse_on: Callable[[Mask], KSInverse]
    avoid: Floats | None

    def fastest(self, margin: float, well_conditioned: bool) -> Candidate | None:
        """Lower the level until there is a witness, and then try the levels that suit its rate."""
        weights, rarest = self.solver.weights, self.solver.chain.mu.log().min()
        level, stride = float(np.log(weights @ weights * max(1, -margin))), np.log(20)
        # Each failure takes a longer stride down, until even the rarest state counts in full.
        while not (found := self._at_level(level, _PROBING_STEPS)):
            if level <= rarest:
                return None
            level, stride = max(level - stride, rarest), 1.5 * stride
        for _ in range(3):
            near_enough = np.log(_GOOD_LEVELS[0]) <= level - found.log_rate <= np.log(_GOOD_LEVELS[1])
            if near_enough and well_conditioned:
                break
            before = found.log_rate
            for other in before + np.log([_BEST_LEVEL] if well_conditioned else _SPREAD_LEVELS):
                if (rival := self._at_level(other, _MOST_STEPS)) and rival.log_rate > found.log_rate:
                    found, level = rival, other
            if found.log_rate - before < np.log(2):
                break
        return found

    def _at_level(self, level: float, steps: int) -> Candidate | None:
        """The witness that the search finds for c = exp(level), if it finds a rise within `steps`."""
        log_mu, avoid = self.solver.chain.mu.log(), self.avoid
        busy = log_mu > min(level, log_mu.max()) + np.log(_REACH)
        # A constraint ties the states that it touches to the search.
        needed = busy if avoid is None else busy | avoid.any(axis=1)
        # A second factorisation pays only if it is much smaller.
        needed = needed | (needed.mean() > 0.5)
        C, keep = self.KS_inverse_on(needed), np.flatnonzero(needed)
        # c/μ, on the states that count.
        rarity = np.where(busy[keep], np.exp(np.minimum(level - log_mu[keep], 60)), 0).astype(C.dtype)
        weight = busy[keep] / np.sqrt(1 + rarity)
        allowed = projection_away_from(None if avoid is None else weight[:, None] * avoid[keep])
        space = Subspace(len(keep), _MOST_STEPS + _POLISH_STEPS + 3, C.dtype)

        def explore(z: Any) -> Any:
            y = weight * allowed(z)
            Ny, x = C.margin_form(y)
            space.add(y, Ny, rarity * x)
            return allowed(weight * Ny)

        run = Lanczos(explore, allowed(gaussian(len(keep), self.solver.seed, C.dtype)))
        while True:
            ritz = run.advance()
            settled = run.steps >= _FIRST_STEPS and run.drift() <= -ritz.value / 4
            if settled or run.exhausted or run.steps >= (steps if ritz.value >= 0 else _MOST_STEPS):
                break
        if ritz.value >= 0:
            return None

        ratios = []
        while True:
            if (least := space.least()) is None:
                return None
            ratio, Ny, error = least
            ratios.append(ratio)
            if len(ratios) > _POLISH_STEPS or (len(ratios) > 3 and ratio >= 1.1 * ratios[-4]):
                break
            step = (Ny - ratio * error) / (1 + 10 * abs(ratio) * rarity) * np.sqrt(1 + rarity)
            explore(step / (abs(step).max() or 1))
        decided(f"witness: {run.steps} + {len(ratios) - 1} steps on {len(keep):,} states")
        whole = np.zeros(len(log_mu))
        whole[keep] = error
        found = self.solver.evaluate(whole) if whole.any() else None
        return found if found and found.is_witness else None
