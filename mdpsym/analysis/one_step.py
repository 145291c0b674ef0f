"""The key matrix of TD(0), A = D(I − γP), from which the other methods' are made."""

from functools import cached_property
from typing import Any

import numpy as np

from mdpsym.analysis.key_matrix import KeyMatrix
from mdpsym.arrays import Floats, Matrix
from mdpsym.chain.builder import WeightedChain
from mdpsym.linalg.extended_float import ExtendedFloat
from mdpsym.linalg.low_rank import SparsePlusLowRank
from mdpsym.linalg.matrices import is_dense, scale_rows, to_dense, with_diagonal
from mdpsym.linalg.operators import Operator
from mdpsym.linalg.reversal import FLOAT_SPAN, mean_and_half_gap
from mdpsym.tolerances import EXACT_STATES


def one_step_matrix(chain: WeightedChain, gamma: float) -> Matrix:
    """I − γP, without `chain.restart`."""
    return with_diagonal(-gamma * chain.P, _diagonal(chain, gamma))


def one_step_key(chain: WeightedChain, gamma: float) -> KeyMatrix:
    condition = 2 / (1 - gamma) if chain.on_policy and gamma < 1 else None
    key = KeyMatrix(chain.mu, lambda: _parts(chain, gamma), condition)
    if is_dense(chain.P) and not chain.restart and chain.mu.span() <= FLOAT_SPAN and key.may_be_rough:
        return _LargeDenseKey(chain, gamma, condition)
    return key


def _diagonal(chain: WeightedChain, gamma: float) -> Floats:
    return 1 - gamma + gamma * chain.leave


def _parts(chain: WeightedChain, gamma: float, dtype: Any = np.float64) -> tuple[Operator, Operator]:
    H, J = mean_and_half_gap(chain.P, chain.mu, -gamma, dtype)
    if is_dense(H):
        np.fill_diagonal(H, _diagonal(chain, gamma))
        np.fill_diagonal(J, 0)
    else:
        H, J = SparsePlusLowRank.of(with_diagonal(H, _diagonal(chain, gamma))), SparsePlusLowRank.of(J)
    if chain.restart:
        # The restart and its time reversal.
        end, start = chain.restart
        flow = chain.mu * ExtendedFloat.of(end)
        left = np.column_stack([end, (flow.sum() * ExtendedFloat.of(start) / chain.mu).floats()])
        right = -gamma / 2 * np.column_stack([start, flow.normalized().floats()])
        if is_dense(H):
            return H + left @ right.T, J + (left * [-1, 1]) @ right.T
        H, J = SparsePlusLowRank(H.body, left, right), SparsePlusLowRank(J.body, left * [-1, 1], right)
    return (to_dense(H), to_dense(J)) if len(chain) <= EXACT_STATES else (H, J)


class _LargeDenseKey(KeyMatrix):
    """Reaches a verdict and checks a witness without H and J in double precision, at half the memory."""

    def __init__(self, chain: WeightedChain, gamma: float, condition: float | None) -> None:
        super().__init__(chain.mu, lambda: _parts(chain, gamma), condition)
        self._chain, self._gamma = chain, gamma

    @cached_property
    def rough_parts(self) -> tuple[Operator, Operator]:
        return _parts(self._chain, self._gamma, np.float32)

    @property
    def diagonal(self) -> Floats:
        return _diagonal(self._chain, self._gamma)

    def images(self, x: Floats) -> tuple[Floats, Floats]:
        P, mu = self._chain.P, self.mu.relative()
        ahead, back = P.T @ x, scale_rows(mu, P @ scale_rows(1 / mu, x))
        return x - self._gamma * (ahead + back) / 2, self._gamma * (ahead - back) / 2
