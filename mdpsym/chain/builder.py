"""The chain that the key matrix is built on: the analysed states, P among them, and μ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpsym.arrays import Floats, Ints, Mask, Matrix
from mdpsym.chain import occupancy
from mdpsym.chain.problem import Problem
from mdpsym.chain.process import Process, process_of
from mdpsym.chain.terminals import some_policy_ends, start_distribution, terminal_states
from mdpsym.errors import InputError, Note
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import in_best_form, is_dense, off_diagonal_sums, stored, submatrix
from mdpsym.model import Names
from mdpsym.progress import working
from mdpsym.results.report import ChainSummary
from mdpsym.tolerances import EXACT_STATES


@dataclass(frozen=True, eq=False)
class WeightedChain:
    names: Names
    # The positions of the analysed states among `names`.
    states: Ints
    P: Matrix
    # 1 − Pᵢᵢ, summed from the ways out, so that a very slow state keeps its digits.
    leave: Floats
    mu: ExtendedFloat
    # The two vectors of an outer product that belongs to P, but would fill it in.
    restart: tuple[Floats, ...]
    # Whether μ comes from P itself, which makes S positive definite.
    on_policy: bool

    def __len__(self) -> int:
        return len(self.states)

    def restricted(self, keep: Ints) -> "WeightedChain":
        """The part on which errors that are zero elsewhere live. μ keeps its scale."""
        P, restart = in_best_form(submatrix(self.P, keep)), tuple(v[keep] for v in self.restart)
        if restart and not restart[0].any():
            restart = ()
        return WeightedChain(
            self.names, self.states[keep], P, self.leave[keep], self.mu[keep], restart, self.on_policy
        )

    def spread(self, values: Any, outside: float = 0.0) -> Floats:
        """From the analysed states to all of the model's."""
        full = np.full((len(self.names), *np.shape(values)[1:]), outside)
        full[self.states] = values
        return full

    def name(self, index: int) -> str:
        return self.names[int(self.states[index])]


class NoChain(Exception):
    """The run that μ should describe is no fair test of TD, so any verdict would be empty."""

    def __init__(self, note: Note) -> None:
        self.note = note


class ChainBuilder:
    """A problem's processes, from which chains are drawn for any start or γ."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.model = problem, problem.model
        self.terminal = terminal_states(self.model)
        self.start = start_distribution(self.model, self.terminal)
        self.target = self._process(problem.policy)
        self.actor = self.target if problem.behavior is None else self._process(problem.behavior)

    def _process(self, policy: Floats) -> Process:
        return process_of(self.model, policy, self.terminal, self.problem.settings.action_values)

    @cached_property
    def episodic(self) -> bool:
        if (self.target.end[self.reached(self.target, self.start)] > 0).any():
            return True
        return some_policy_ends(self.model, self.terminal)

    @property
    def restarts(self) -> bool:
        return self.problem.settings.episodes == "continue" and bool(self.target.end.any())

    def reached(self, process: Process, start: Floats) -> Mask:
        return process.graph.reached_from(process.on_nodes(start) > 0)

    def summary(self, chain: WeightedChain | None, weights: occupancy.Occupancy | None) -> ChainSummary:
        live, seen = self.target.live, self.reached(self.target, self.start)
        analysed = 0 if chain is None else len(chain)
        transient = 0 if chain is None else int((seen & (chain.spread(1)[live] == 0)).sum())
        unreachable = len(live) - (int(seen.sum()) if chain is None else analysed + transient)
        classes, period = (weights.classes, weights.period) if weights else (None, None)
        return ChainSummary(
            analysed, len(self.target.names) - len(live), unreachable, transient, classes, period
        )

    def weights(self, start: Floats, gamma: float, *, may_settle: bool = False) -> occupancy.Occupancy:
        working("Finding the share of time in each state")
        actor, weighting = self.actor, self.problem.weighting
        reached, first = self.reached(actor, start), actor.on_nodes(start)
        if weighting == "discounted" and gamma < 1:
            return occupancy.discounted(actor, first, reached, gamma)
        if weighting in ("uniform", "given"):
            return self._given(reached.astype(float) if weighting == "uniform" else self._model_weights())
        if not self.episodic:
            found = occupancy.long_run(actor.P, actor.graph, first, reached)
            return found if may_settle else self._unless_settled(found)
        if len(stuck := occupancy.never_ending(actor, reached)):
            who = "policy" if actor is self.target else "behaviour policy"
            message = (
                f"The {who} can reach states from which its episode never ends ({self._listing(stuck)}), "
                f"so the share of time in each state says nothing of the rest. {self._way_forward}"
            )
            raise NoChain(Note("never-ends", message))
        return occupancy.episodic(actor, first, reached)

    def chain(self, weights: occupancy.Occupancy, start: Floats) -> WeightedChain:
        target, nodes, mu = self.target, weights.nodes, weights.mu
        on_policy = target is self.actor and self.problem.weighting in ("stationary", "discounted")
        first = target.on_nodes(start)
        if not on_policy:
            everywhere = ExtendedFloat.of(np.zeros(len(target.live)))
            everywhere[nodes] = mu
            reached = target.graph.reached_from(everywhere.mantissa > 0)
            if self.restarts and target.end[reached].any():
                reached = reached | self.reached(target, start)
            nodes = np.flatnonzero(reached)
            mu = everywhere[nodes]
        P, leave = in_best_form(submatrix(target.P, nodes)), self._leave[nodes]
        restart = (target.end[nodes], first[nodes]) if self.restarts and target.end[nodes].any() else ()
        chain = WeightedChain(target.names, target.live[nodes], P, leave, mu, restart, on_policy)
        return _with_restart_added(chain) if restart else chain

    def check_gamma(self, gamma: float) -> None:
        """γ = 1 needs every episode to end."""
        if gamma < 1:
            return
        target, remedy = self.target, "Give --gamma below 1."
        if self.problem.settings.episodes == "continue":
            raise InputError(f"γ = 1 has no finite values under --episodes continue. {remedy}")
        starts = target.on_nodes(self.start) > 0
        if self.problem.weighting == "given":
            starts = self._model_weights() > 0
        elif self.actor is not target:
            starts = self.reached(self.actor, self.start)
        if len(stuck := occupancy.never_ending(target, target.graph.reached_from(starts))):
            raise InputError(
                f"{self.model.source}: γ = 1 needs every episode to end, but from state "
                f"{self._listing(stuck)} none does. {remedy}"
            )

    @cached_property
    def _leave(self) -> Floats:
        return off_diagonal_sums(self.target.P) + self.target.end

    @property
    def _way_forward(self) -> str:
        explores = self.actor is not self.target or self.problem.policy.all()
        return f"{'Use' if explores else 'Add exploration with --epsilon, or use'} --weighting discounted."

    def _listing(self, nodes: Ints) -> str:
        return self.target.names.listing(self.target.live[nodes])

    def _model_weights(self) -> Floats:
        assert self.model.weights is not None
        return self.target.on_nodes(self.model.weights)

    def _given(self, weights: Floats) -> occupancy.Occupancy:
        if not len(nodes := np.flatnonzero(weights)):
            raise InputError(f"{self.model.source}: only terminal states have weight. Check --weighting.")
        return occupancy.Occupancy(nodes, ExtendedFloat.of(weights[nodes]).normalized())

    def _unless_settled(self, found: occupancy.Occupancy) -> occupancy.Occupancy:
        settled = 1 + np.count_nonzero(np.diff(self.actor.state[found.nodes]))
        if found.classes == settled < len(self.model.states):
            message = (
                f"The chain settles in single states ({self._listing(found.nodes)}) and never sees the "
                f"others again, so a verdict would be empty. {self._way_forward}"
            )
            raise NoChain(Note("settles", message))
        return found


def _with_restart_added(chain: WeightedChain) -> WeightedChain:
    """The restart as ordinary entries of P, unless that would fill it in."""
    end, start = chain.restart
    if is_dense(chain.P):
        P = chain.P + np.outer(end, start)
    elif np.count_nonzero(end) * np.count_nonzero(start) <= stored(chain.P) or len(chain) <= EXACT_STATES:
        P = in_best_form(chain.P + sp.csr_array(end[:, None]) @ sp.csr_array(start[None]))
    else:
        return chain
    return replace(chain, P=P, leave=off_diagonal_sums(P), restart=())
