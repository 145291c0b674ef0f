"""Everything that `analyze` says about a problem, gathered into a report."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mdpsym.analysis import skew
from mdpsym.analysis.analysis import Analysis, Assessment
from mdpsym.analysis.angles import Angles, kernel_tolerance
from mdpsym.analysis.fastest import RESOLVED_RATE, fastest_witness
from mdpsym.analysis.features import linear_td
from mdpsym.analysis.interval import with_interval
from mdpsym.analysis.learner import Learner
from mdpsym.analysis.least_eigenvalue import least_eigenvalue
from mdpsym.analysis.peak import peak_rise
from mdpsym.analysis.plot_data import explicit_matrices, plot_data_of, top_states
from mdpsym.analysis.witness import Candidate
from mdpsym.chain.builder import WeightedChain
from mdpsym.errors import ConvergenceError, Note
from mdpsym.linalg.matrices import SMALL, is_dense
from mdpsym.linalg.threads import one_blas_thread
from mdpsym.progress import working
from mdpsym.results.report import (
    MOST_STATES_IN_JSON,
    Alignment,
    Report,
    Reversibility,
    Skew,
    Vectors,
    WitnessSummary,
)
from mdpsym.tolerances import EXACT_STATES, FULL_REPORT_STATES, ROUNDED_BALANCE

Figure = TypeVar("Figure")


def blas_threads_for(analysis: Analysis) -> AbstractContextManager[Any]:
    """Only large dense products gain from BLAS's threads."""
    P = analysis.builder.target.P
    helps = P.shape[0] > SMALL and (is_dense(P) or P.shape[0] <= EXACT_STATES)
    return nullcontext() if helps else one_blas_thread()


def verdict_of(analysis: Analysis) -> Assessment:
    """The final verdict, with no figure that it does not need."""
    return with_interval(analysis.problem, analysis.assess(), analysis.method)


def report_of(analysis: Analysis, *, full: bool = False, matrices: bool = False) -> Report:
    with blas_threads_for(analysis):
        return Figures(analysis, verdict_of(analysis)).report(full, matrices)


class Figures:
    """Adds the figures to a verdict. One that cannot be had is None, with a note that says why."""

    def __init__(self, analysis: Analysis, found: Assessment) -> None:
        self.analysis, self.found = analysis, found
        self.notes = [*found.notes, *analysis.problem.model.notes]

    def report(self, full: bool, matrices: bool) -> Report:
        analysis, found = self.analysis, self.found
        run, learner, alignment, skewness = found.run, found.learner, found.alignment, Skew()
        chain, flows = (run.chain, run.reversibility) if run else (None, Reversibility())
        witness = self.witness()
        if witness and found.verdict == "can-rise":
            alignment = replace(alignment, evidence="witness")
        if learner:
            working("Measuring the skew")
            skewness = self._skew(learner)
            if (alignment.margin or 0) > 0:
                alignment = replace(alignment, peak_rise=1.0, peak_time=0.0)
            if full or len(learner.chain) <= FULL_REPORT_STATES:
                skewness, alignment = self._costly(learner, witness, skewness, alignment)
            else:
                message = f"Above {FULL_REPORT_STATES} states, the costly figures need `analyze --full`."
                self.notes.append(Note("not-full", message))
        if run and flows.entropy_production is None:
            self.notes.append(
                Note("one-way", "Entropy production is infinite, because some edges are one-way.")
            )
        features = analysis.problem.model.features
        linear = None
        if chain and features is not None:
            linear = self._attempt(
                "linear TD", lambda: linear_td(chain, analysis.method, features, bool(learner))
            )
        if linear and linear.least_real_part is None:
            message = "Linear TD's least real part is zero, or too near it to resolve."
            self.notes.append(Note("features-unresolved", message))
        vectors = self._vectors(chain, witness)
        return Report(
            model=analysis.problem.summary,
            settings=analysis.settings,
            chain=analysis.builder.summary(chain, run.occupancy if run else None),
            reversibility=flows,
            skew=skewness,
            alignment=alignment,
            witness=WitnessSummary(witness.rate, witness.cosine, top_states(chain, witness))
            if chain and witness
            else None,
            features=linear,
            vectors=vectors,
            notes=tuple(self.notes),
            plot_data=plot_data_of(analysis.problem.model, chain, flows, witness) if chain else None,
            matrices=explicit_matrices(chain, analysis.method) if chain and matrices else None,
        )

    def witness(self) -> Candidate | None:
        learner, margin = self.found.learner, self.found.alignment.margin
        if learner is None or margin is None or self.found.verdict != "can-rise":
            return None
        witness = self._attempt("a witness", lambda: fastest_witness(learner, margin))
        if witness is None:
            message = "The margin is negative, but no error vector that floats can hold shows the rise."
            self.notes.append(Note("no-witness", message))
        elif witness.log_rate < np.log(RESOLVED_RATE * learner.key.weights.max()):
            log10_mu = learner.key.mu.log()[witness.push.argmax()] / np.log(10)
            message = f"E rises only in states that are almost never visited (μ about 1e{log10_mu:.0f})."
            self.notes.append(Note("rare-witness", message))
        return witness

    def _attempt(self, what: str, compute: Callable[[], Figure]) -> Figure | None:
        try:
            return compute()
        except (ConvergenceError, np.linalg.LinAlgError) as error:
            self.notes.append(Note("no-convergence", f"Could not compute {what}: {error}."))
            return None

    def _skew(self, learner: Learner) -> Skew:
        if self.found.symmetric:
            return Skew(0.0, 0.0, 0.0, 0.0)
        figures = self._attempt("the skew", lambda: skew.skew_of(learner.key))
        if figures and figures.frobenius is None:
            message = "The Frobenius norms and the commutator need entries of A, which would fill in."
            self.notes.append(Note("implicit-key-matrix", message))
        return figures or Skew()

    def _costly(
        self, learner: Learner, witness: Candidate | None, skewness: Skew, alignment: Alignment
    ) -> tuple[Skew, Alignment]:
        key, error = learner.key, witness.error if witness else None
        least = self._attempt("the least eigenvalue", lambda: least_eigenvalue(key, error, learner.seed))
        if least is None or (least > 0) != ((alignment.margin or 0) > 0):
            least = None
            self.notes.append(Note("eigenvalue-lost", "The least eigenvalue of M is lost in rounding."))
        alignment = replace(alignment, min_eigenvalue=least)
        if self.found.symmetric:
            self.notes.append(Note("symmetric", "K is zero, so rho and the kernel tolerance are infinite."))
            return replace(skewness, commutator=0.0, dominance=0.0), replace(alignment, worst_cosine=1.0)
        if alignment.peak_rise is None and (
            peak := self._attempt("the peak rise", lambda: peak_rise(learner))
        ):
            alignment = replace(alignment, peak_rise=peak.rise, peak_time=peak.time)
        angles = Angles(key, learner.seed)
        cosine = self._attempt("the worst cosine", lambda: angles.cosine().value)
        rho = self._attempt("rho", lambda: angles.rho().value)
        alignment = replace(
            alignment,
            worst_cosine=cosine,
            # Past this, K is no more than the rounding of S.
            rho=rho if rho is not None and rho < ROUNDED_BALANCE**-2 else None,
            kernel_tolerance=cosine and kernel_tolerance(cosine),
        )
        dominance = self._attempt("the dominance", lambda: skew.dominance(key))
        return replace(skewness, commutator=skew.commutator(key), dominance=dominance), alignment

    def _vectors(self, chain: WeightedChain | None, witness: Candidate | None) -> Vectors:
        names = self.analysis.builder.target.names
        value = self._attempt("the true values", self.analysis.values)
        if value is not None and np.isnan(value).any():
            endless = names.listing(np.flatnonzero(np.isnan(value)))
            self.notes.append(Note("no-value", f"At γ = 1 there is no finite value for state {endless}."))
        if len(names) > MOST_STATES_IN_JSON:
            message = f"Above {MOST_STATES_IN_JSON:,} states the JSON has no vectors. --arrays saves them."
            self.notes.append(Note("no-vectors", message))
        if chain is None:
            return Vectors(names, None, None, value, None)
        log10_mu = chain.spread(chain.mu.log() / np.log(10), -np.inf)
        error = chain.spread(witness.error) if witness else None
        return Vectors(names, chain.spread(chain.mu.floats()), log10_mu, value, error)
