"""Learning through a kernel Θ = ΦΦᵀ. The estimate is its first value plus Φw, and w starts at zero."""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.expected import Advance, by_exponential
from mdpsym.learning.tabular_td import fade
from mdpsym.learning.transitions import Steps
from mdpsym.linalg.operators import Operator


def weights_flow(Phi: Floats, Z: Operator, offset: Floats) -> Advance:
    """ẇ = −ΦᵀZe, where e = Φw + offset. That is linear in (w, 1)."""
    advance = by_exponential(np.pad(Phi.T @ (Z @ np.column_stack([Phi, offset])), ((0, 1), (0, 0))))
    return lambda w, time: advance(np.append(w, 1), time)[:-1]


class KernelFlow:
    """ė = −ΘZe, with Z = A for expected TD and Z = S for descent on E. The state is w."""

    def __init__(self, Phi: Floats, Z: Operator, mu: Floats, error: Floats) -> None:
        self._Phi, self._first_error = Phi, error
        self.start, self.advance = np.zeros(Phi.shape[1]), weights_flow(Phi, Z, error)
        self.rate = 2 * float(mu @ np.vecdot(Phi, Phi))

    def error(self, state: Floats) -> Floats:
        return self._first_error + self._Phi @ state


class LinearTD:
    """Sampled learning, for many runs at once: w ← w + αδφ(s), or w ← w + αδz with accumulating traces."""

    def __init__(self, Phi: Floats, first: Floats, runs: int, lambda_: float) -> None:
        self._Phi, self._first, self._lambda = Phi, first, lambda_
        # [run][feature].
        self._w, self._traces = np.zeros((2, runs, Phi.shape[1]))

    def estimates(self) -> Floats:
        """[node][run]."""
        return self._first[:, None] + self._Phi @ self._w.T

    def learn(self, steps: Steps, alphas: Floats) -> None:
        Phi, w, z = self._Phi, self._w, self._traces
        # The TD errors of the first estimate, to which w adds its own.
        first_deltas = steps.reward + steps.discount * self._first[steps.next] - self._first[steps.node]
        for k, (s, discount, after) in enumerate(zip(steps.node, steps.discount, steps.next, strict=True)):
            phi = Phi[s]
            delta = first_deltas[k] + discount * np.vecdot(Phi[after], w) - np.vecdot(phi, w)
            if self._lambda:
                z += phi
                w += (alphas[k] * delta)[:, None] * z
                fade(z, self._lambda * steps.carry[k, :, None], k)
            else:
                w += (alphas[k] * delta)[:, None] * phi
