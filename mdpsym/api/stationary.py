"""μ alone."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.chain.problem import Problem
from mdpsym.loading import problem_from
from mdpsym.options import Options, Source


def stationary_distribution(model: Source, *, log: bool = False, **options: Unpack[Options]) -> Floats:
    """The μ with μP = μ, right in every entry however small. With `log`, ln μ, which does not underflow.

    If the model or the call speaks of episodes (terminal states, endings, a time limit or a weighting), it
    is the μ of `analyze` instead: the share of time in each state, which is 0 in a terminal one.
    """
    problem = problem_from(model, options)
    if not isinstance(model, Analysis) and not _speaks_of_episodes(problem, options):
        problem = replace(
            problem, model=replace(problem.model, terminal=np.zeros(len(problem.model.states), bool))
        )
    analysis = Analysis(problem)
    builder = analysis.builder
    found = builder.weights(builder.start, analysis.method.gamma, may_settle=True)
    shares = np.full(len(builder.actor.names), -np.inf if log else 0.0)
    shares[builder.actor.live[found.nodes]] = found.mu.log() if log else found.mu.floats()
    return shares


def _speaks_of_episodes(problem: Problem, options: Options) -> bool:
    model = problem.model
    has_idle_state = not np.bincount(model.pair_state, minlength=len(model.states)).all()
    declared = model.terminal is not None or model.endings.nnz or has_idle_state or model.time_limit
    return bool(declared or options.get("episodes") or problem.weighting != "stationary")
