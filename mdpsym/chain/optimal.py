"""The optimal policy, by policy iteration with sweeps of value iteration between the solves."""

import numpy as np

from mdpsym.arrays import Floats, Mask
from mdpsym.chain.heading import Heading
from mdpsym.chain.process import process_of
from mdpsym.chain.terminals import ending_chance
from mdpsym.chain.values import true_values, worth_for_ever
from mdpsym.errors import ConvergenceError, InputError
from mdpsym.model import Model, policies
from mdpsym.progress import working
from mdpsym.tolerances import TIE

_MOST_ROUNDS = 1000
_FIRST_SWEEPS, _MOST_SWEEPS = 16, 256


def optimal_q(model: Model, terminal: Mask, gamma: float) -> Floats:
    """Q* for each pair."""
    if model.rewards is None:
        raise InputError(f"{model.source}: --policy optimal needs rewards, and the model has none.")
    rewards, ends = model.rewards, ending_chance(model, terminal) > 0
    # Heading for an end, or else for the best reward, is a start that no long distance can fool.
    heading = Heading(model, terminal, ends if gamma == 1 or ends.any() else rewards == rewards.max())
    policy, best = heading.directly(), heading.live
    paid = np.where(terminal & (model.terminal is None), policies.state_maxima(model, rewards), 0)
    fixed = worth_for_ever(np.where(np.isfinite(paid), paid, 0), gamma)
    best_paid = policies.first_of(model, policies.best_actions(model, rewards))

    def backup(values: Floats) -> Floats:
        return np.asarray(rewards + gamma * (model.moves @ np.where(terminal, fixed, values)))

    for count in range(_MOST_ROUNDS):
        working(f"Solving for the optimal policy (round {count + 1})")
        if gamma == 1:
            policy = heading.mended(policy, best)
        values = true_values(process_of(model, np.where(heading.live, policy, best_paid), terminal), gamma)
        assert values is not None
        if len(endless := np.flatnonzero(np.isnan(values))):
            raise InputError(
                f"{model.source}: at γ = 1, state {model.states.listing(endless)} has no finite optimal "
                "value, because its best episode never ends. Give --gamma below 1."
            )
        q = backup(values)
        if not (policy * heading.live)[~policies.best_actions(model, q, TIE / 100)].any():
            return q
        for _ in range(min(_FIRST_SWEEPS * (count + 1), _MOST_SWEEPS)):
            q = backup(policies.state_maxima(model, q))
        best = policies.best_actions(model, q, TIE / 1000)
        content = (policies.state_sums(model, policy * best) > 0)[model.pair_state]
        policy = np.where(content, policy, policies.first_of(model, best))
    raise ConvergenceError(
        f"{model.source}: the search for the optimal policy did not settle. Lower --gamma."
    )


def first_that_ends(model: Model, terminal: Mask, best: Mask) -> Floats:
    """The first of each state's best actions, unless that would keep an episode from ending."""
    heading = Heading(model, terminal, ending_chance(model, terminal) > 0)
    return heading.mended(policies.first_of(model, best), best)
