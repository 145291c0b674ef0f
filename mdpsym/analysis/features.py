"""Linear TD, ẇ = −ΦᵀA(Φw − V): whether it is stable, and whether it is aligned about its fixed point."""

from contextlib import suppress

import numpy as np

from mdpsym.analysis.key_matrix import KeyMatrix
from mdpsym.analysis.margin import margin_of
from mdpsym.analysis.methods import Method, applied
from mdpsym.arrays import Floats
from mdpsym.chain.builder import WeightedChain
from mdpsym.limits import require_memory
from mdpsym.linalg.eigen import symmetric_part
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.progress import working
from mdpsym.results.report import Features
from mdpsym.tolerances import ENTRY_ERROR, EPS

# The least real part is reported if it is right to this share.
_LEAST_DIGITS = 1e-2


def linear_td(chain: WeightedChain, method: Method, features: Floats, definite: bool) -> Features:
    """`features` covers all of the model's states. `definite`: S is known to be positive definite."""
    working("Analysing the features")
    require_memory(5.0 * features.nbytes, "The analysis of these features")
    Phi = independent_columns(features[chain.states])
    if not Phi.size:
        return Features(None, None, None)
    reduced = Phi.T @ (applied(chain, method) @ Phi)
    margin, (real, error) = _margin(reduced), _real_parts(reduced)
    least = int(np.argmin(real - error))
    resolved = error[least] < _LEAST_DIGITS * abs(real[least])
    # A positive definite symmetric part, which a margin needs, is enough for stability.
    stable = (
        definite or margin is not None or (real > error).all() or (False if (real < -error).any() else None)
    )
    return Features(stable and True, float(real[least]) if resolved else None, margin)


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
    S = symmetric_part(reduced)
    if not ((diagonal := S.diagonal()) > 0).all():
        return None
    spectrum = np.linalg.eigvalsh(S / np.sqrt(np.outer(diagonal, diagonal)))
    if spectrum[0] <= ENTRY_ERROR * spectrum[-1]:
        return None
    key = KeyMatrix(
        ExtendedFloat.of(diagonal), lambda: (S / diagonal[:, None], (S - reduced) / diagonal[:, None])
    )
    margin = margin_of(key, float(spectrum[-1] / spectrum[0]))
    return None if margin.verdict == "undecided" else margin.value
