"""Linear TD, ẇ = −ΦᵀA(Φw − V): whether it is stable, and whether it is aligned about its fixed point."""

from contextlib import suppress

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.limits import require_memory
from mdpsym.linalg.operators import Operator
from mdpsym.results.report import Features
from mdpsym.theory.key_matrix import S_and_K
from mdpsym.theory.margin import margin
from mdpsym.tolerances import ENTRY_ERROR, EPS

# The least real part is reported if it is right to this share.
_LEAST_DIGITS = 1e-2


def linear_td(A: Operator, features: Floats, definite: bool) -> Features:
    """The stability and the margin of ΦᵀAΦ. `definite` says that S is known to be positive definite."""
    require_memory(5.0 * features.nbytes, "The analysis of these features")
    Phi = independent_columns(features)
    if not Phi.size:
        return Features(None, None, None)
    reduced = Phi.T @ (A @ Phi)
    own_margin, (real, error) = _margin(reduced), _real_parts(reduced)
    least = int(np.argmin(real - error))
    resolved = error[least] < _LEAST_DIGITS * abs(real[least])
    stable = None
    # A positive definite symmetric part, which a margin needs, is enough for stability.
    if definite or own_margin is not None or (real > error).all():
        stable = True
    elif (real < -error).any():
        stable = False
    return Features(stable, float(real[least]) if resolved else None, own_margin)


def _real_parts(reduced: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues' real parts, and their errors.

    Features in very different units bury the small eigenvalues in rounding. They are the large ones of
    the inverse, which a change of units leaves as accurate.
    """
    values = np.linalg.eigvals(reduced)
    values = values[np.argsort(abs(values))]
    error = np.full(len(values), ENTRY_ERROR * np.linalg.norm(reduced))
    sizes = np.sqrt(abs(reduced.diagonal()))
    units = np.outer(sizes, sizes)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(reduced / units) / units
        small = 1 / np.linalg.eigvals(inverse)
        small = small[np.argsort(abs(small))]
        doubt = (
            ENTRY_ERROR
            * abs(small)
            * (np.linalg.cond(reduced / units) + np.linalg.norm(inverse) * abs(small))
        )
        values, error = np.where(doubt < error, small, values), np.fmin(doubt, error)
    return np.asarray(values.real, float), error


def independent_columns(Phi: Floats) -> Floats:
    """Φ, less the directions of w that change no value. The rotation alters no eigenvalue and no margin."""
    lengths = np.linalg.norm(Phi, axis=0)
    Phi, lengths = Phi[:, lengths > 0], lengths[lengths > 0]
    if not Phi.size:
        return Phi
    # Dependence is judged on columns of equal length, so that a feature's unit cannot hide it.
    _, sizes, directions = np.linalg.svd(Phi / lengths, full_matrices=False)
    rank = np.count_nonzero(sizes > max(Phi.shape) * EPS * sizes[0])
    return Phi if rank == Phi.shape[1] else Phi @ np.linalg.qr((directions[:rank] * lengths).T)[0]


def _margin(reduced: Floats) -> float | None:
    """The margin of this key matrix. None unless its S is positive definite and the sign is clear."""
    S, K = S_and_K(reduced)
    if not ((diagonal := S.diagonal()) > 0).all():
        return None
    spectrum = np.linalg.eigvalsh(S / np.sqrt(np.outer(diagonal, diagonal)))
    if spectrum[0] <= ENTRY_ERROR * spectrum[-1]:
        return None
    # Scaling the rows keeps the features' units out of the solve.
    KS_inverse = -np.linalg.solve(S / diagonal[:, None], K / diagonal[:, None]).T
    found = margin(KS_inverse, ENTRY_ERROR * float(spectrum[-1] / spectrum[0]))
    return None if found.verdict == "undecided" else found.value
