"""Policies that head for a goal, found from the graph of the MDP alone."""

from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats, Mask, Sparse
from mdpsym.linalg.graph import steps_from
from mdpsym.linalg.matrices import rows_of, to_sparse
from mdpsym.model import Model, policies


class Heading:
    """Finds the ways to `goals`, which marks state-action pairs."""

    def __init__(self, model: Model, terminal: Mask, goals: Mask) -> None:
        self.model, self.terminal = model, terminal
        self.live = ~terminal[model.pair_state]
        self.goals = goals & self.live

    def directly(self) -> Floats:
        """In each state, the action that leaves the least distance to go, on average."""
        distance = self._steps(self.live, self._has_goal(self.live))
        remaining = np.where(self.terminal, 0, np.minimum(distance + 1, len(distance)))
        return policies.first_of(self.model, policies.best_actions(self.model, -(self._moves @ remaining)))

    def mended(self, policy: Floats, allowed: Mask) -> Floats:
        """Where `policy` never reaches a goal, take the first `allowed` action that gets nearer to one."""
        model = self.model
        if not (self.goals & allowed).any():
            return policy
        fine = np.isfinite(self._steps(policy > 0, self._has_goal(policy > 0)))
        if (fine | self.terminal).all():
            return policy
        # The steps still needed: none where the policy is fine already, one for a goal.
        needed = np.minimum(self._steps(allowed, fine), self._steps(allowed, self._has_goal(allowed)) + 1)
        after = np.where(self.goals, 0, np.inf)
        np.minimum.at(after, rows_of(self._moves), needed[self._moves.indices])
        nearer = allowed & (after < needed[model.pair_state])
        changed = policies.state_sums(model, nearer) > 0
        return np.where(changed[model.pair_state], policies.first_of(model, nearer), policy)

    @cached_property
    def _moves(self) -> Sparse:
        return to_sparse(self.model.moves)

    def _has_goal(self, usable: Mask) -> Mask:
        return policies.state_sums(self.model, usable & self.goals) > 0

    def _steps(self, usable: Mask, targets: Mask) -> Floats:
        """The fewest steps from each state to a target, by the usable pairs."""
        if not targets.any():
            return np.full(len(targets), np.inf)
        edges = policies.choices(self.model, (usable & self.live).astype(float)) @ self._moves
        return np.asarray(steps_from(edges.T.tocsr(), np.flatnonzero(targets)))
