"""Loading and saving models."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from mdpsym import formats, sources
from mdpsym.errors import InputError
from mdpsym.files import protecting_inputs
from mdpsym.loading import problem_from
from mdpsym.model import Model
from mdpsym.options import ANALYSIS_ONLY, Options, Source, flag, used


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
    return replace(
        problem.model,
        gamma=None if problem.settings.gamma_assumed else problem.model.gamma,
        policy=problem.policy if given.keys() & {"policy", "q_table", "epsilon"} else problem.model.policy,
        weights=problem.model.weights if problem.weighting == "given" else None,
    )


def convert(model: Source, out: str | os.PathLike[str], **options: Unpack[Options]) -> Model:
    """Write `load(model, **options)` to a .json or .npz file, and return it."""
    with protecting_inputs(out):
        loaded = load(model, **options)
        formats.write_model(loaded, Path(out))
    return loaded
