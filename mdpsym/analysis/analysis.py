"""The verdict: the margin's sign, unless something makes that sign an empty or unsafe answer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdpsym.analysis.learner import Learner
from mdpsym.analysis.margin import condition_number, margin_of, plainly_aligned
from mdpsym.analysis.methods import Method, applied
from mdpsym.analysis.reversibility import reversibility_of
from mdpsym.arrays import Floats
from mdpsym.chain.builder import ChainBuilder, NoChain, WeightedChain
from mdpsym.chain.occupancy import Occupancy
from mdpsym.chain.problem import Problem
from mdpsym.chain.values import true_values
from mdpsym.errors import ConvergenceError, InputError, Note
from mdpsym.linalg.operators import Operator
from mdpsym.progress import working
from mdpsym.results.document import Settings, Verdict
from mdpsym.results.report import Alignment, Reversibility
from mdpsym.theory.kernel import Kernel
from mdpsym.tolerances import (
    EVERY_START_STATES,
    EXACT_MARGIN,
    REVERSIBLE,
    REVERSIBLE_IN_SINGLE_PRECISION,
    ROUNDED_BALANCE,
)

_OTHER_STARTS = 3


@dataclass(frozen=True, eq=False)
class Run:
    """The chain from one start distribution."""

    occupancy: Occupancy
    chain: WeightedChain
    single_precision: bool

    @cached_property
    def reversibility(self) -> Reversibility:
        working("Measuring the flows")
        return reversibility_of(
            self.chain, REVERSIBLE_IN_SINGLE_PRECISION if self.single_precision else REVERSIBLE
        )


@dataclass(frozen=True, eq=False)
class Assessment:
    """`run` is None when there is no chain to analyse, and `learner` when E is no measure of error."""

    alignment: Alignment
    notes: tuple[Note, ...] = ()
    run: Run | None = None
    learner: Learner | None = None
    # K is zero to rounding.
    symmetric: bool = False
    # The margin from a single start state, where that is what keeps the verdict from `aligned`.
    start_margin: float | None = None

    @staticmethod
    def empty() -> "Assessment":
        return Assessment(Alignment("undecided"))

    @property
    def verdict(self) -> Verdict:
        return self.alignment.verdict

    def undecided(self, code: str, message: str) -> "Assessment":
        alignment = replace(self.alignment, verdict="undecided", evidence=None)
        return replace(self, alignment=alignment, notes=(Note(code, message), *self.notes))


class Analysis:
    """Assesses one problem under any number of TD methods, and finds μ only once."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.builder = problem, ChainBuilder(problem)
        settings = problem.settings
        self.method = Method(settings.gamma, settings.lambda_, settings.n_step)
        self._runs: dict[int | None, Run] = {}
        self._suspect: int | None = None

    @property
    def settings(self) -> Settings:
        """The problem's, less what does not apply to this model."""
        return (
            self.problem.settings if self.builder.episodic else replace(self.problem.settings, episodes=None)
        )

    @cached_property
    def chain(self) -> WeightedChain:
        """The analysed states, P among them, and μ. Refuses a problem that has no μ."""
        self.builder.check_gamma(self.method.gamma)
        try:
            return self.run(self.method.gamma).chain
        except NoChain as empty:
            raise InputError(f"{self.problem.model.source}: {empty.note.message}") from None

    @cached_property
    def A(self) -> Operator:
        """The key matrix over the analysed states, known by its products."""
        return applied(self.chain, self.method)

    @cached_property
    def Theta(self) -> Kernel | None:
        """The learner's kernel over the analysed states. None for a table."""
        features = self.problem.model.features
        return None if features is None else Kernel(features[self.chain.states])

    def values(self) -> Floats | None:
        """V over all of the model's states, or None without rewards."""
        target = self.builder.target
        restart = target.on_nodes(self.builder.start) if self.builder.restarts else None
        return true_values(target, self.method.gamma, restart)

    def run(self, gamma: float, start_state: int | None = None) -> Run:
        """Raises NoChain where μ would make the verdict empty."""
        run = self._runs.get(start_state)
        if run is None or self.problem.weighting == "discounted":
            start = self.builder.start if start_state is None else self._only(start_state)
            occupancy = self.builder.weights(start, gamma)
            chain = self.builder.chain(occupancy, start)
            self._runs[start_state] = run = Run(occupancy, chain, self.problem.model.single_precision)
        return run

    def assess(
        self, method: Method | None = None, *, every_start: bool = True, prove: bool = True
    ) -> Assessment:
        """Without `prove`, a large model's verdict is only the sign of its estimated margin."""
        method = method or self.method
        self.builder.check_gamma(method.gamma)
        found = self._assess(method, None, prove)
        if every_start and found.verdict == "aligned" and method.bootstraps:
            # A sweep's next method most likely fails at the same start. In threads, that would be a race.
            suspect = self._suspect if found.learner and found.learner.key.is_small else None
            for state in sorted(self._starts_to_try, key=lambda state: state != suspect):
                single = self._assess(method, state, prove=False)
                if single.verdict == "can-rise":
                    self._suspect = state
                    return self._depends_on_start(found, single, state)
        return found

    def _assess(self, method: Method, start_state: int | None, prove: bool) -> Assessment:
        found = Assessment.empty()
        try:
            run = self.run(method.gamma, start_state)
            found = replace(found, run=run)
            return self._assess_run(run, method, prove, sign_only=start_state is not None)
        except NoChain as empty:
            return replace(found, notes=(empty.note,))
        except ConvergenceError as error:
            return found.undecided("no-convergence", f"No verdict, because {error}.")

    def _assess_run(self, run: Run, method: Method, prove: bool, sign_only: bool) -> Assessment:
        chain = run.chain
        if len(unweighted := np.flatnonzero(chain.mu.mantissa == 0)):
            names = chain.names.listing(chain.states[unweighted])
            return _indefinite(run, f"the policy reaches states that have no weight ({names})")
        learner = Learner(chain, method, self.problem.settings.seed)
        if sign_only and plainly_aligned(learner.key):
            return Assessment(Alignment("aligned"))
        imbalance = run.reversibility.max_imbalance if method.bootstraps else 0.0
        assert imbalance is not None
        condition = 1.0 if chain.on_policy and imbalance <= ROUNDED_BALANCE else condition_number(learner.key)
        if condition is None:
            if chain.on_policy:
                raise ConvergenceError("S is singular to rounding at this γ; a lower --gamma would settle it")
            return _indefinite(run, "S is not positive definite under these weights")
        if imbalance <= ROUNDED_BALANCE or imbalance * condition <= EXACT_MARGIN / 100:
            alignment = Alignment("aligned", 1.0, imbalance * condition, evidence="reversible")
            return Assessment(alignment, (), run, learner, symmetric=True)
        margin = margin_of(learner.key, condition, learner.seed, prove=prove)
        alignment = Alignment(margin.verdict, margin.value, margin.error, evidence=margin.evidence)
        found = Assessment(alignment, (), run, learner)
        bounds = f"The margin is {margin.value:.3g} ± {margin.error:.1g}"
        if margin.verdict == "undecided":
            return found.undecided(
                "margin-near-zero", f"{bounds}, so its sign is not known. Lower --gamma a little."
            )
        if learner.key.is_small and margin.error > EXACT_MARGIN * max(1, abs(margin.value)):
            return replace(
                found, notes=(Note("margin-accuracy", f"{bounds}: S is nearly singular at this γ."),)
            )
        return found

    def _only(self, state: int) -> Floats:
        start = np.zeros(len(self.problem.model.states))
        start[state] = 1
        return start

    @cached_property
    def _starts_to_try(self) -> list[int]:
        """The single start states that could overturn a pass, when the model names no start."""
        problem, actor = self.problem, self.builder.actor
        if problem.model.start is not None or problem.weighting != "stationary" or not self.builder.episodic:
            return []
        states = np.flatnonzero(self.builder.start)
        if len(states) > EVERY_START_STATES:
            entered = (actor.P.T @ actor.share - actor.P.diagonal() * actor.share) > 0
            sources = np.setdiff1d(states[1:], actor.state[entered])
            states = np.append(states[0], sources[:_OTHER_STARTS])
        return list(map(int, states))

    def _depends_on_start(self, uniform: Assessment, single: Assessment, state: int) -> Assessment:
        margin, name = single.alignment.margin, self.problem.model.states[state]
        message = (
            f"The start decides, and the model names none: a uniform start is aligned, but from state {name} "
            f"TD can raise E (margin {margin:.3g}). Give --start STATE, or --start uniform."
        )
        return replace(uniform.undecided("start-decides", message), start_margin=margin)


def _indefinite(run: Run, cause: str) -> Assessment:
    message = (
        f"E is no measure of error here, because {cause}. Weights nearer the policy's own, a lower "
        "--gamma or a higher --lambda can restore it."
    )
    return Assessment(Alignment("indefinite"), (Note("indefinite", message),), run)
