"""An analysis that can be kept and asked again: μ, the verdict and each figure are found only once."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any

from mdpsym.analysis.choices import unless_a_choice_decides
from mdpsym.analysis.interval import with_interval
from mdpsym.analysis.system import Assessment, TDSystem
from mdpsym.arrays import Floats
from mdpsym.chain.values import true_values
from mdpsym.results.document import Settings
from mdpsym.solvers.choice import blas_threads_for
from mdpsym.theory.peak import Peak
from mdpsym.theory.witness import Candidate


class Analysis(TDSystem):
    """A model under one policy, TD method and learner. Every function takes one in place of a model."""

    @property
    def settings(self) -> Settings:
        """The problem's settings, less what does not apply to this model."""
        settings = self.problem.settings
        return settings if self.builder.episodic else replace(settings, episodes=None)

    def varied(self, **changes: Any) -> "Analysis":
        """The analysis with another `gamma`, `lambda_`, `n_step` or `epsilon`. It shares μ where it can."""
        problem = self.problem.varied(**changes)
        return Analysis(problem, self.choice, self.builder if problem.acts_like(self.problem) else None)

    def assess(self, *, prove: bool = True, interval: bool = True) -> Assessment:
        """The verdict, found afresh. Without `interval`, a log's best estimate is taken for the truth."""
        found = unless_a_choice_decides(self, self.by_margin(prove=prove))
        return with_interval(self, found) if interval else found

    @cached_property
    def assessment(self) -> Assessment:
        """The final verdict."""
        return self.assess()

    @cached_property
    def witness(self) -> Candidate | None:
        """The error that raises E fastest. None unless the verdict is `can-rise`."""
        return self.solver.fastest_witness() if self.assessment.verdict == "can-rise" else None

    @cached_property
    def peak(self) -> Peak:
        """The peak rise, at any size. S must be positive definite."""
        return self.solver.peak()

    def values(self) -> Floats | None:
        """V over all of the model's states, or None without rewards."""
        return self._values

    @cached_property
    def _values(self) -> Floats | None:
        builder = self.builder
        restart = builder.target.on_nodes(builder.start) if builder.restarts else None
        return true_values(builder.target, self.method.gamma, restart)

    def blas_threads(self) -> AbstractContextManager[Any]:
        """A block in which BLAS has as many threads as suit this model."""
        return blas_threads_for(self.builder.target.P)
