"""Finding the worst case."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from mdpsym import formats
from mdpsym.chain.problem import Problem
from mdpsym.errors import InputError
from mdpsym.files import protecting_inputs
from mdpsym.loading import problem_from
from mdpsym.options import Options, Source, check_options, flag, require_number, used
from mdpsym.results.hunt import Hunt
from mdpsym.studies import hunt_space
from mdpsym.studies.hunt import hunt_of, require_on_policy

MAX_BUDGET = 10**7
_FOR_ANY_CHAIN = {"gamma", "episodes", "lambda_", "n_step", "weighting", "seed"}


def hunt(
    model: Source = None,
    *,
    states: int | None = None,
    budget: int | None = None,
    save: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Hunt:
    """The policy on `model`, or else the chain of so many `states`, with the largest peak rise found.

    `budget` counts the policies or chains to evaluate. With `epsilon`, every policy explores at least
    that much. `save` names a .json or .npz file for the result's model, `Hunt.worst`.
    """
    if (model is None) == (states is None):
        raise InputError("Give either a MODEL, for its worst policy, or --states N, for the worst chain.")
    require_number("states", states, 1, hunt_space.MAX_STATES, whole=True)
    require_number("budget", budget, 1, MAX_BUDGET, whole=True)
    if save is not None and Path(save).suffix.lower() not in (".json", ".npz"):
        raise InputError(f"{os.fsdecode(save)}: --save writes a model file. End the name in .json or .npz.")
    with protecting_inputs():
        problem = problem_from(model, options) if states is None else _any_chain(states, options)
        require_on_policy(problem)
        space = hunt_space.policies_of(problem) if states is None else hunt_space.chains_like(problem)
        found = hunt_of(problem, space, budget)
        if save is None:
            return found
        formats.write_model(found.worst, save)
    return replace(found, saved=os.fsdecode(save))


def _any_chain(states: int, options: Options) -> Problem:
    """One chain of that size, to carry the settings."""
    check_options(options)
    if unfit := used(options).keys() - _FOR_ANY_CHAIN:
        raise InputError(f"{flag(min(unfit))} describes a MODEL, and --states has none. Leave it out.")
    return problem_from(hunt_space.chain_model(np.full((states + 1, states + 1), 1 / (states + 1))), options)
