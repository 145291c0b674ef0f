"""The worst policy or chain: found by climbing, and then confirmed by the same analysis as `analyze`."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.report import report_of
from mdpsym.chain.problem import Problem
from mdpsym.errors import InputError, Note
from mdpsym.linalg.threads import one_blas_thread
from mdpsym.loading import problem_from
from mdpsym.model import Model
from mdpsym.options import Options, flag
from mdpsym.results.document import Settings
from mdpsym.results.hunt import Hunt
from mdpsym.studies.hunt_climb import Climber
from mdpsym.studies.hunt_space import Space

# The default budget is _WORK over the number of states, as an evaluation costs more with each.
_WORK, _LEAST_BUDGET, _MOST_BUDGET = 20_000, 100, 2000
# The climb cannot reach a chance of zero, so the result is tried without the chances below each of these.
_CUTS = (0.05, 1e-3, 1e-5, 0.0)
# Simpler wins unless it loses this share of the rise's height.
_PRICE_OF_SIMPLICITY = 1e-4


def require_on_policy(problem: Problem) -> None:
    if problem.behavior is not None or problem.weighting not in ("stationary", "discounted"):
        raise InputError(
            f"{problem.model.source}: under the weighting `{problem.settings.weighting}`, a policy can "
            "make S nearly singular, where the rise has no bound. Give --weighting stationary or discounted."
        )


def hunt_of(problem: Problem, space: Space, budget: int | None) -> Hunt:
    """`problem` gives the settings. For a hunt over policies, it also has the policy to beat."""
    settings, over_policies = problem.settings, space.over == "policies"
    budget = budget or int(np.clip(_WORK / space.size, _LEAST_BUDGET, _MOST_BUDGET))
    options, climber = _beyond_the_file(settings), Climber(space, settings, budget)
    with one_blas_thread():
        chances = climber.run()
        kept = [chances * (chances >= cut * np.minimum(1, 10 * climber.uniform)) for cut in _CUTS]
        tried = [part / space.sums(part) for part in kept] + [space.first]
        models = [space.model_of(climber.mixed(part)) for part in tried]
        rises = [_peak_rise(model, options, 1 if over_policies else space.size) for model in models]
        enough = max(rises) - _PRICE_OF_SIMPLICITY * abs(max(rises) - 1)
        worst = next(model for model, rise in zip(models, rises, strict=True) if rise >= enough)
        report = report_of(Analysis(problem_from(worst, options)))
    notes = list(problem.model.notes)
    if report.alignment.verdict != "can-rise":
        notes.append(Note("no-rise", "No rise was found. A hunt cannot prove that there is none."))
    words = [[flag(name)] if value is True else [flag(name), str(value)] for name, value in options.items()]
    return Hunt(
        model=problem.summary,
        settings=replace(settings, episodes=report.settings.episodes),
        notes=tuple(notes),
        over=space.over,
        budget=budget,
        initial_peak_rise=rises[-1] or None if over_policies else None,
        saved=None,
        analyze_options=tuple(word for pair in words for word in pair),
        report=report,
        worst=worst,
    )


def _beyond_the_file(settings: Settings) -> Options:
    """The options in force that a model file cannot hold."""
    options: Options = {}
    if settings.lambda_:
        options["lambda_"] = settings.lambda_
    if settings.n_step > 1:
        options["n_step"] = settings.n_step
    if settings.episodes == "continue":
        options["episodes"] = "continue"
    if settings.weighting == "discounted":
        options["weighting"] = "discounted"
    if settings.action_values:
        options["action_values"] = True
    if settings.seed:
        options["seed"] = settings.seed
    return options


def _peak_rise(model: Model, options: Options, least_states: int) -> float:
    """0 without a verdict, as when cutting the small chances keeps an episode from ending."""
    with suppress(InputError):
        analysis = Analysis(problem_from(model, options))
        found = analysis.assessment
        if found.definite and found.verdict != "undecided" and len(analysis.chain) >= least_states:
            return analysis.peak.rise if found.verdict == "can-rise" else 1.0
    return 0.0
