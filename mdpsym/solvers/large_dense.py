"""The iterative solver for TD(0) on a large dense chain."""

from functools import cached_property

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.linalg.matrices import scale_rows
from mdpsym.linalg.operators import Operator
from mdpsym.progress import decided
from mdpsym.solvers.iterative import IterativeSolver
from mdpsym.solvers.scaled_form import one_step_form
from mdpsym.theory.key_matrix import td_diagonal


class LargeDenseSolver(IterativeSolver):
    """Reaches a verdict and checks a witness without H and J in double precision, in half the memory."""

    @cached_property
    def single_H_and_J(self) -> tuple[Operator, Operator]:
        decided("S: dense, built in single precision")
        return one_step_form(self.chain, self.method.gamma, np.float32)

    @property
    def diagonal(self) -> Floats:
        return td_diagonal(self.chain, self.method.gamma)

    def Se_and_Ke(self, x: Floats) -> tuple[Floats, Floats]:
        P, mu, gamma = self.chain.P, self.chain.mu.relative(), self.method.gamma
        ahead, back = P.T @ x, scale_rows(mu, P @ scale_rows(1 / mu, x))
        return x - gamma * (ahead + back) / 2, gamma * (ahead - back) / 2
