"""From a problem to its weighted chain: which states are analysed, and where μ comes from."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.chain import occupancy
from mdpsym.chain.problem import Problem
from mdpsym.chain.process import Process, process_of
from mdpsym.chain.terminals import some_policy_ends, start_distribution, terminal_states
from mdpsym.chain.weighted import WeightedChain, no_restart
from mdpsym.errors import InputError, Note
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.matrices import in_best_form, off_diagonal_sums, submatrix
from mdpsym.progress import working
from mdpsym.results.report import ChainSummary


class NoChain(InputError):
    """The run that μ should describe is no fair test of TD, so any verdict would be empty."""

    def __init__(self, source: str, code: str, message: str) -> None:
        super().__init__(f"{source}: {message}")
        self.note = Note(code, message)


class ChainBuilder:
    """Builds a problem's chain for any γ or start, each only once."""

    def __init__(self, problem: Problem, shaped: Callable[[WeightedChain], WeightedChain]) -> None:
        """`shaped` puts a chain into the form that its solver wants."""
        self.problem, self.model, self._shaped = problem, problem.model, shaped
        self.terminal = terminal_states(self.model)
        self.start = start_distribution(self.model, self.terminal)
        # The process of the policy that is evaluated, and that of the one whose visits μ counts.
        self.target = self._process(problem.policy)
        self.actor = self.target if problem.behavior is None else self._process(problem.behavior)
        self._built: dict[int | None, tuple[float, WeightedChain]] = {}

    def chain(self, gamma: float, start_state: int | None = None) -> WeightedChain:
        """The chain from the problem's start, or from this one state."""
        built_for, chain = self._built.get(start_state, (gamma, None))
        if chain is None or (built_for != gamma and (gamma == 1 or self.problem.weighting == "discounted")):
            self.check_gamma(gamma)
            start = self.start if start_state is None else 1.0 * (np.arange(len(self.start)) == start_state)
            chain = self._shaped(self._weighted(self.weights(start, gamma), start))
            self._built[start_state] = gamma, chain
        return chain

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

    def summary(self, chain: WeightedChain | None) -> ChainSummary:
        live, seen = self.target.live, self.reached(self.target, self.start)
        analysed = 0 if chain is None else len(chain)
        transient = 0 if chain is None else int((seen & (chain.spread(1)[live] == 0)).sum())
        unreachable = len(live) - (int(seen.sum()) if chain is None else analysed + transient)
        classes, period = (chain.classes, chain.period) if chain else (None, None)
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
            raise NoChain(self.model.source, "never-ends", message)
        return occupancy.episodic(actor, first, reached)

    def _weighted(self, weights: occupancy.Occupancy, start: Floats) -> WeightedChain:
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
        restart = no_restart(len(nodes))
        if self.restarts and target.end[nodes].any():
            restart = target.end[nodes, None], first[nodes, None]
        states = target.live[nodes]
        return WeightedChain(
            target.names, states, P, leave, mu, restart, on_policy, weights.classes, weights.period
        )

    def check_gamma(self, gamma: float) -> None:
        """Refuse γ = 1 unless every episode ends."""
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
            raise NoChain(self.model.source, "settles", message)
        return found
