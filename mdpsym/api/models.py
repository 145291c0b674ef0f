"""Loading and saving models."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from mdpsym import formats, sources
from mdpsym.errors import InputError, Note
from mdpsym.files import protecting_inputs
from mdpsym.loading import problem_from
from mdpsym.model import Model
from mdpsym.options import ANALYSIS_ONLY, Options, Source, flag, used

_FIRST_OF_TIES = Note(
    "first-of-ties",
    "The policy takes the first of tied actions, and a saved file keeps no other choice. "
    "Give --ties first or --ties split to choose.",
)


def load(model: Source, **options: Unpack[Options]) -> Model:
    """The validated model, with the options that a model can hold applied to it.

    What neither the source nor an option gives, such as γ or a policy, stays None. An environment is
    explored or sampled here, once, and `seed` decides its layout and its steps.
    """
    given = used(options)
    weighting = given.get("weighting")
    unstorable = given.keys() & ANALYSIS_ONLY
    if isinstance(weighting, str) and weighting in ("discounted", "uniform"):
        unstorable.add("weighting")
    if unstorable:
        raise InputError(f"A model cannot hold {flag(min(unstorable))}. Give it when you analyse the model.")
    if "seed" in given and not sources.is_environment(model):
        raise InputError(
            "--seed applies only to environments here: loading a file draws nothing. Leave it out."
        )
    problem = problem_from(model, options)
    loaded = replace(
        problem.model,
        gamma=None if problem.settings.gamma_assumed else problem.model.gamma,
        weights=problem.model.weights if problem.weighting == "given" else None,
    )
    if not given.keys() & {"policy", "q_table", "epsilon"}:
        return loaded
    # A verdict must not rest on a tie that nobody chose, so the model keeps the other choice too.
    split = None if given.keys() & {"policy", "q_table"} else loaded.split_policy
    if problem.greedy is not None and problem.greedy.tied(np.ones(len(loaded.states), bool)).any():
        split, loaded = problem.greedy.split, replace(loaded, notes=(*loaded.notes, _FIRST_OF_TIES))
    mixed_split = None if split is None else replace(problem, base_policy=split).policy
    return replace(loaded, policy=problem.policy, split_policy=mixed_split)


def convert(model: Source, out: str | os.PathLike[str], **options: Unpack[Options]) -> Model:
    """Write `load(model, **options)` to a .json or .npz file, and return it."""
    with protecting_inputs(out):
        loaded = load(model, **options)
        formats.write_model(loaded, Path(out))
    return loaded
