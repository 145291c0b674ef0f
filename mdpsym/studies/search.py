"""The best witnesses, by the objective that the user cares about."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.angles import Angles, Extreme
from mdpsym.analysis.fastest import fastest_witness
from mdpsym.analysis.learner import Learner
from mdpsym.analysis.peak import own_peak_rise, peak_rise
from mdpsym.analysis.plot_data import plot_data_of, top_states
from mdpsym.analysis.report import blas_threads_for, verdict_of
from mdpsym.analysis.witness import Candidate, error_from, evaluate
from mdpsym.arrays import Floats
from mdpsym.errors import Note
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.results.search import Search, Witness
from mdpsym.studies.sparse_witness import fewest_states
from mdpsym.tolerances import FULL_REPORT_STATES

# A smaller rise could be rounding.
_LEAST_RISE = 1 + 1e-9
# An error e = D⁻¹x over a wider range of μ than this does not fit in floats.
_FLOAT_RANGE = 1e-250


@dataclass(frozen=True, eq=False)
class _Found:
    candidate: Candidate
    # Lower is better.
    rank: float
    peak_rise: float | None = None
    value_error_rise: float | None = None


@dataclass(frozen=True)
class _Searcher:
    """Each method finds the next witness, given the earlier ones as the columns of `avoid`."""

    learner: Learner
    margin: float

    def by_rate(self, avoid: Floats | None) -> _Found | None:
        found = fastest_witness(self.learner, self.margin, avoid)
        return _Found(found, -found.log_rate) if found else None

    def by_margin(self, avoid: Floats | None) -> _Found | None:
        found = self._by_angle(Angles.margin, avoid)
        return _Found(found, found.margin) if found else None

    def by_cosine(self, avoid: Floats | None) -> _Found | None:
        found = self._by_angle(Angles.cosine, avoid)
        return _Found(found, found.cosine) if found else None

    def by_rise(self, avoid: Floats | None) -> _Found | None:
        peak = peak_rise(self.learner, avoid)
        if peak.rise < _LEAST_RISE:
            return None
        return _Found(evaluate(self.learner.key, peak.error), -peak.rise, peak_rise=peak.rise)

    def by_value_error(self, avoid: Floats | None) -> _Found | None:
        peak = peak_rise(self.learner, avoid, value_error=True)
        if peak.rise < _LEAST_RISE:
            return None
        return _Found(evaluate(self.learner.key, peak.error), -peak.rise, value_error_rise=peak.rise)

    def by_sparse(self, avoid: Floats | None) -> _Found | None:
        key, found = self.learner.key, []
        for seed in (fastest_witness(self.learner, self.margin, avoid), self._by_angle(Angles.margin, avoid)):
            if seed is None:
                continue
            ranking = np.argsort(-abs((key.mu * ExtendedFloat.of(seed.error)).relative()), kind="stable")
            x = fewest_states(key, ranking if avoid is None else ranking[~avoid[ranking].any(axis=1)])
            if x is not None and (candidate := evaluate(key, error_from(key, x))).is_witness:
                found.append(_Found(candidate, int(np.count_nonzero(candidate.error))))
        return min(found, key=lambda one: one.rank, default=None)

    def _by_angle(self, extreme: Callable[[Angles], Extreme], avoid: Floats | None) -> Candidate | None:
        whole = self.learner
        holdable = whole.key.mu.relative() > _FLOAT_RANGE
        for states in [holdable] if holdable.all() else [np.ones_like(holdable), holdable]:
            part, keep = whole.on(states)
            best = extreme(Angles(part.key, part.seed, None if avoid is None else avoid[keep]))
            if best.value >= 0:
                return None
            error = np.zeros(len(states))
            error[keep] = error_from(part.key, part.key.lift(best.y))
            if (candidate := evaluate(whole.key, error)).is_witness:
                return candidate
        return None


def search_of(analysis: Analysis, objective: str, count: int, full: bool) -> Search:
    with blas_threads_for(analysis):
        assessment = verdict_of(analysis)
        learner, margin, run = assessment.learner, assessment.alignment.margin, assessment.run
        notes, found = [*assessment.notes, *analysis.problem.model.notes], []
        # The plain value error can rise on an aligned chain too.
        searchable = assessment.verdict == "can-rise" or (
            objective == "value-error" and assessment.verdict == "aligned"
        )
        if learner and margin is not None and searchable:
            found = _best(_Searcher(learner, margin), objective, count)
            if len(found) < count:
                notes.insert(0, Note("no-more", _shortfall(len(found), objective)))
        elif assessment.verdict == "aligned":
            message = "No error raises E. --objective value-error may still find a rise of the plain error."
            notes.insert(0, Note("aligned", message))
        peaks = learner is not None and (full or len(learner.chain) <= FULL_REPORT_STATES)
        if not peaks and any(one.peak_rise is None for one in found):
            notes.append(Note("not-full", f"Above {FULL_REPORT_STATES} states, each peak rise needs --full."))
        best = found[0].candidate if found else None
        return Search(
            model=analysis.problem.summary,
            settings=analysis.settings,
            notes=tuple(notes),
            objective=objective,
            verdict=assessment.verdict,
            states=analysis.builder.target.names,
            witnesses=tuple(_described(learner, one, peaks) for one in found if learner),
            plot_data=plot_data_of(analysis.problem.model, run.chain, run.reversibility, best)
            if run
            else None,
        )


def _best(searcher: _Searcher, objective: str, count: int) -> list[_Found]:
    next_best = getattr(searcher, f"by_{objective.replace('-', '_')}")
    found: list[_Found] = []
    while len(found) < min(count, len(searcher.learner.chain)):
        avoid = np.column_stack([one.candidate.error for one in found]) if found else None
        if (one := next_best(avoid)) is None:
            break
        found.append(one)
    return sorted(found, key=lambda one: one.rank)


def _shortfall(count: int, objective: str) -> str:
    if count:
        return f"No further witness was found that is independent of {'this one' if count == 1 else 'these'}."
    if objective == "value-error":
        return "No error makes the plain value error rise."
    return (
        "E can rise, but this objective finds no witness that stands clear of rounding. Try --objective rate."
    )


def _described(learner: Learner, found: _Found, with_peak: bool) -> Witness:
    candidate = found.candidate
    return Witness(
        error=learner.chain.spread(candidate.error),
        rate=candidate.rate,
        cosine=candidate.cosine,
        margin=candidate.margin,
        peak_rise=found.peak_rise or (own_peak_rise(learner, candidate.error) if with_peak else None),
        value_error_rise=found.value_error_rise,
        support=int(np.count_nonzero(candidate.error)),
        top_states=top_states(learner.chain, candidate),
    )
