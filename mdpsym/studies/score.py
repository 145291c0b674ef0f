"""E and its rate of change at the user's own errors."""

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.linalg.operators import Operator
from mdpsym.progress import working
from mdpsym.results.score import Score, Scores

# Vectors are scored in batches of about this many numbers, so that memory stays that of the input.
_BATCH = 2_000_000


def scores_of(analysis: Analysis, vectors: Floats, *, are_estimates: bool) -> Scores:
    """`vectors` is [vector][state], over all of the model's states."""
    problem, notes = analysis.problem, list(analysis.problem.model.notes)
    chain = analysis.chain
    notes += filter(None, [analysis.why_indefinite()])
    truth = np.zeros(len(chain))
    if are_estimates and (values := analysis.values()) is None:
        notes.append(
            Note("no-rewards", "The model has no rewards, so V = 0 and each estimate is its own error.")
        )
    elif are_estimates and values is not None and np.isnan(truth := values[chain.states]).any():
        raise InputError(f"{problem.model.source}: V is not finite at γ = 1. Give --gamma below 1.")
    features = None if problem.model.features is None else problem.model.features[chain.states]
    A, mu, size = analysis.A, chain.mu.floats(), max(1, _BATCH // len(chain))
    scores: list[Score] = []
    for first in range(0, len(vectors), size):
        working(f"Scoring vector {first + 1:,} of {len(vectors):,}")
        scores += _scored(A, mu, features, (vectors[first : first + size, chain.states] - truth).T)
    return Scores(
        model=problem.summary,
        settings=analysis.settings,
        notes=tuple(notes),
        kernel=features is not None,
        scores=tuple(scores),
    )


def _scored(A: Operator, mu: Floats, Phi: Floats | None, e: Floats) -> list[Score]:
    """Ė = −eᵀSΘAe for each column e, with Θ = ΦΦᵀ, or I without Φ."""
    with np.errstate(all="ignore"):
        step = A @ e
        gradient = (step + A.T @ e) / 2
        E = _dots(e, gradient) / 2
        if Phi is not None:
            step, gradient = Phi.T @ step, Phi.T @ gradient
        symmetric, skew = _dots(gradient, gradient), _dots(gradient, step - gradient)
        cosine = _dots(_unit(gradient), _unit(step)).clip(-1, 1)
        table = np.column_stack([E, 0 - _dots(gradient, step), cosine, mu @ e**2, symmetric, skew])
    if not np.isfinite(np.delete(table, 2, axis=1)).all():
        raise InputError("A vector is so large that its error overflows. Scale it down.")
    return [Score(E, E_dot, None if np.isnan(c) else c, *rest) for E, E_dot, c, *rest in table.tolist()]


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", a, b))


def _unit(columns: Floats) -> Floats:
    """Scaled twice, so that squaring an error in very rare states does not underflow."""
    columns = columns / abs(columns).max(axis=0)
    return np.asarray(columns / np.sqrt(_dots(columns, columns)))
