"""The true values, V = (I − γP)⁻¹r."""

import numpy as np

from mdpsym.arrays import Floats, Matrix
from mdpsym.chain.process import Process
from mdpsym.errors import ConvergenceError
from mdpsym.linalg.absorbing import accumulated
from mdpsym.linalg.matrices import submatrix
from mdpsym.progress import working


def discounted_sum(P: Matrix, end: Floats, gamma: float, rewards: Floats) -> Floats:
    """(I − γP)⁻¹ rewards, for a P whose rows lack `end`."""
    return accumulated(gamma * P, 1 - gamma + gamma * end, rewards)


def worth_for_ever(reward: Floats, gamma: float) -> Floats:
    """r/(1 − γ). At γ = 1 only a reward of zero has one; the others give NaN."""
    return reward / (1 - gamma) if gamma < 1 else np.where(reward == 0, 0.0, np.nan)


@np.errstate(over="ignore", invalid="ignore")
def true_values(process: Process, gamma: float, restart: Floats | None = None) -> Floats | None:
    """V over all nodes, or None without rewards. NaN where γ = 1 leaves it undefined.

    With `restart`, a distribution over the live nodes, an episode's value includes the later ones'.
    """
    if process.reward is None:
        return None
    working("Solving for the true values")
    values = worth_for_ever(process.reward, gamma)
    reward = process.reward[process.live] + gamma * worth_for_ever(process.terminal_reward, gamma)
    nodes = np.arange(len(reward))
    if gamma == 1:
        endless = ~process.graph.reaching(process.end > 0) | np.isnan(reward)
        nodes = np.flatnonzero(~process.graph.reaching(endless))
    values[process.live] = np.nan
    if len(nodes):
        P, end = submatrix(process.P, nodes), process.end[nodes]
        found = discounted_sum(P, end, gamma, reward[nodes])
        if restart is not None:
            discount_at_restart = discounted_sum(P, end, gamma, gamma * end)
            found += discount_at_restart * (restart @ found) / (1 - restart @ discount_at_restart)
        if not np.isfinite(found).all() or np.isinf(values).any():
            raise ConvergenceError("the true values overflow. Scale the model's rewards down.")
        values[process.live[nodes]] = found
    return values
