"""From what the user named to a problem: the model, with the options laid over it."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from mdpsym import formats, sources
from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.chain.optimal import first_that_ends, optimal_q
from mdpsym.chain.problem import Problem
from mdpsym.chain.process import node_names
from mdpsym.chain.terminals import terminal_states
from mdpsym.errors import InputError, Note
from mdpsym.model import Model, policies
from mdpsym.options import DEFAULT_GAMMA, Options, Source, check_options, flag, used
from mdpsym.progress import working
from mdpsym.results.document import Settings
from mdpsym.tolerances import TIE


def analysis_of(source: Source, options: Options) -> Analysis:
    """The analysis of a model under these options. One that was kept is taken as it is."""
    if not isinstance(source, Analysis):
        return Analysis(problem_from(source, options))
    for name in used(options):
        raise InputError(f"An analysis has its options already. Give {flag(name)} when you prepare it.")
    return source


def problem_from(source: Source, options: Options) -> Problem:
    check_options(options)
    working("Reading the model")
    stored = sources.read_model(source, options)
    model = _overridden(stored, options)
    assert model.gamma is not None
    policy, policy_label = _policy(model, options, model.gamma)
    weighting, weighting_label = _weighting(model, options)
    behavior = options.get("behavior")
    settings = Settings(
        gamma=float(model.gamma),
        lambda_=float(options.get("lambda_") or 0),
        n_step=int(options.get("n_step") or 1),
        policy=policy_label,
        epsilon=float(options.get("epsilon") or 0),
        temperature=options.get("temperature") or None,
        ties=options.get("ties") or "first",
        weighting=weighting_label,
        start=_start_label(model),
        episodes=options.get("episodes") or "stop",
        action_values=bool(options.get("action_values")),
        seed=int(options.get("seed") or 0),
        time_limit=model.time_limit,
        bins=model.binning.bins if model.binning else None,
        gamma_assumed=stored.gamma is None and options.get("gamma") is None,
    )
    return Problem(
        model,
        policy,
        settings,
        weighting,
        behavior=None if behavior is None else _given_policy(model, behavior),
        logged_policy=policy is stored.policy,
        logged_start=model.start is not None and model.start is stored.start,
    )


def _keyword(source: Source) -> str | None:
    return source if isinstance(source, str) else None


def _label(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "given"


def _overridden(model: Model, options: Options) -> Model:
    changes: dict[str, Any] = {}
    if (gamma := options.get("gamma")) is not None or model.gamma is None:
        changes["gamma"] = DEFAULT_GAMMA if gamma is None else gamma
    if (limit := options.get("time_limit")) is not None:
        changes["time_limit"] = None if limit == "none" else int(limit)
    if (terminal := options.get("terminal")) is not None:
        changes["terminal"] = formats.read_terminal(terminal, model)
    if _keyword(start := options.get("start")) == "uniform":
        changes["start"] = np.full(len(model.states), 1 / len(model.states))
    elif start is not None:
        changes["start"] = formats.read_start(start, model)
    model = replace(model, **changes)
    weighting = options.get("weighting")
    if weighting is not None and _keyword(weighting) not in ("stationary", "discounted", "uniform"):
        model = replace(model, weights=formats.read_weights(weighting, model))
    if (features := options.get("features")) is not None:
        names = node_names(model, bool(options.get("action_values")))
        return replace(model, features=formats.read_features(features, names))
    if options.get("action_values") and model.features is not None:
        note = Note(
            "features-unused", "The model's features describe states, so --action-values leaves them out."
        )
        return replace(model, features=None, notes=(*model.notes, note))
    return model


def _given_policy(model: Model, source: Source) -> Floats:
    return policies.uniform(model) if _keyword(source) == "uniform" else formats.read_policy(source, model)


def _policy(model: Model, options: Options, gamma: float) -> tuple[Floats, str]:
    """The policy before ε-mixing, and what to call it."""
    source, table, temperature = options.get("policy"), options.get("q_table"), options.get("temperature")
    if table is None and _keyword(source) != "optimal":
        if temperature or options.get("ties") == "split":
            raise InputError(
                "--temperature and --ties choose among values. Add --policy optimal or --q-table."
            )
        if source is not None:
            return _given_policy(model, source), _label(source)
        return (policies.uniform(model), "uniform") if model.policy is None else (model.policy, "model")
    terminal = terminal_states(model)
    if table is None:
        q, label = optimal_q(model, terminal, gamma), "optimal"
    else:
        q, label = formats.read_q_table(table, model), f"Q-table {_label(table)}"
    if temperature:
        return policies.softmax(model, q, temperature), label
    best = policies.best_actions(model, q, TIE if table is None else 0)
    if options.get("ties") == "split":
        return policies.in_proportion(model, best), label
    return first_that_ends(model, terminal, best) if table is None else policies.first_of(model, best), label


def _weighting(
    model: Model, options: Options
) -> tuple[Literal["stationary", "discounted", "uniform", "given"], str]:
    source = options.get("weighting")
    if (behavior := options.get("behavior")) is not None:
        if _keyword(source) == "discounted":
            return "discounted", f"discounted, behavior {_label(behavior)}"
        if source is not None and _keyword(source) != "stationary":
            raise InputError("--behavior and this --weighting each give μ. Give only one.")
        return "stationary", f"behavior {_label(behavior)}"
    for kind in ("stationary", "discounted", "uniform"):
        if _keyword(source) == kind:
            return kind, kind
    if source is not None:
        return "given", _label(source)
    return ("stationary", "stationary") if model.weights is None else ("given", "model")


def _start_label(model: Model) -> str:
    if model.start is None or (len(model.start) > 1 and (model.start == model.start[0]).all()):
        return "uniform"
    (states,) = model.start.nonzero()
    return model.states[int(states[0])] if len(states) == 1 else f"a distribution over {len(states):,} states"
