"""Refusing a roll-out that cannot answer the question asked of it."""

import numpy as np

from mdpsym.errors import InputError
from mdpsym.model import Model
from mdpsym.options import Options
from mdpsym.sources.simulator import Simulator, as_mapping


def require_evidence(model: Model, simulator: Simulator, options: Options, steps: int) -> None:
    """Refuse a sampled model that lacks the environment's end, or steps that the target policy needs."""
    if options.get("behavior") is not None:
        _require_coverage(model, options)
    # Such a model would look like that of a task with no end, and could pass.
    if not model.endings.nnz and options.get("terminal") is None and _has_ends(simulator):
        raise InputError(
            f"no episode ended in {steps:,} steps, though the environment has an end. Add exploration with "
            "--epsilon, or raise --rollout. If it is meant to go on for ever, give --terminal none."
        )


def _has_ends(simulator: Simulator) -> bool:
    """Whether the environment is known to have steps that end an episode."""
    if not simulator.has_table():
        return simulator.is_minigrid()
    rows = (as_mapping(actions).values() for actions in as_mapping(simulator.core.P).values())
    return any(outcome[3] for row in rows for outcomes in row for outcome in outcomes)


def _require_coverage(model: Model, options: Options) -> None:
    """Refuse a target policy that spreads over, or chooses among, actions that the behaviour never tried.

    A policy that is given is checked against the tried actions when it is laid over the model.
    """
    if model.binning is not None:
        raise InputError(
            "--behavior needs discrete observations, as a policy differs within a bin. "
            "Give it as the policy instead."
        )
    policy = options.get("policy")
    is_given = policy is not None and not (isinstance(policy, str) and policy in ("uniform", "optimal"))
    if is_given and not options.get("epsilon"):
        return
    tried = np.bincount(model.pair_state, minlength=len(model.states))
    for state in np.flatnonzero((tried > 0) & (tried < len(model.actions)))[:1]:
        raise InputError(
            f"the behaviour did not try every action in state {model.states[int(state)]}, so the target's "
            "steps from there are unknown. Use a behaviour that takes every action, and a larger --rollout."
        )
