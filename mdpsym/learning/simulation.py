"""Several methods from one first estimate, side by side."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.arrays import Floats
from mdpsym.errors import InputError, LimitError, Note
from mdpsym.learning.curves import flow_curve, sampled_curve
from mdpsym.learning.expected import Flow, TableFlow
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.features import FeatureFlow
from mdpsym.learning.initial import first_estimate, read_init
from mdpsym.learning.linear_td import KernelFlow
from mdpsym.learning.plan import SAMPLED, Plan
from mdpsym.learning.schedule import elapsed
from mdpsym.learning.span import default_span
from mdpsym.linalg.operators import symmetric_part
from mdpsym.options import Source
from mdpsym.results.simulation import Curve, MethodName, Simulation


def simulation_of(analysis: Analysis, plan: Plan, init: Source) -> Simulation:
    """Run each of the plan's methods on the analysed chain, from the first estimate `init`."""
    plan.refuse_unused()
    problem, features = analysis.problem, analysis.problem.model.features
    if "features" in plan.methods and features is None and problem.Phi is not None:
        raise InputError(
            "--method features learns features, and a kernel has none. Give --features in its place."
        )
    init = read_init(init, analysis.builder.target.names)
    with analysis.blas_threads():
        experiment = Experiment(analysis)
        notes = list(experiment.notes)
        # Features that learn are not bound to their first kernel, so they start from a table's witness.
        for_witness = analysis
        if plan.methods == ("features",) and features is not None:
            for_witness = Analysis(replace(problem, Phi=None), analysis.choice, analysis.builder)
        estimate, label = first_estimate(for_witness, experiment, init, notes)
        found = analysis.assessment
        # A diverging run overflows. Its curve stops there, and says so.
        with np.errstate(over="ignore", invalid="ignore"):
            curves = tuple(map(_Simulator(experiment, plan, estimate, features, notes).curve, plan.methods))
    return Simulation(
        model=problem.summary,
        settings=analysis.settings,
        notes=(*found.notes, *notes, *_remarks(experiment, plan, curves, label)),
        verdict=found.verdict,
        init=label,
        curves=curves,
        states=experiment.chain.names,
        value=experiment.values,
    )


class _Simulator:
    """Sets up the learners, and settles the time span that they share."""

    def __init__(
        self, experiment: Experiment, plan: Plan, estimate: Floats, features: Floats | None, notes: list[Note]
    ) -> None:
        self.experiment, self.plan, self.estimate = experiment, plan, estimate
        states = experiment.chain.states
        error = estimate[states] - experiment.V
        # Features keep a clock of their own, and the other methods are best seen against expected TD.
        leader = "features" if plan.methods == ("features",) else "expected"
        self.flows: dict[str, Flow] = {
            method: _flow(experiment, error, descent=method == "descent")
            for method in {leader, *plan.methods} & {"expected", "descent"}
        }
        if "features" in plan.methods:
            given = None if features is None else features[states]
            self.learning = plan.feature_learning(given, len(states))
            flow = self.flows["features"] = FeatureFlow(experiment, estimate[states], given, self.learning)
            notes += [] if given is None else _about_the_start(experiment, flow, given, error)
        self.span = float(plan.fixed_span or default_span(experiment, self.flows[leader]))
        if plan.samples:
            self.sampling = plan.sampling(experiment, self.span)
            if not plan.time and (reach := elapsed(self.sampling, self.sampling.steps)) < 0.99 * self.span:
                message = (
                    f"{self.sampling.steps:,} steps reach t = {reach:.3g}, where expected TD takes until "
                    f"t = {self.span:g} to run its course."
                )
                with suppress(LimitError):
                    longer = replace(plan, time=self.span, steps=None).sampling(experiment, self.span)
                    message += f" {longer.steps:,} steps go that far: give --time {self.span:g}"
                    message += " in place of --steps." if plan.steps else "."
                notes.append(Note("short-span", message))
                self.span = reach

    def curve(self, method: MethodName) -> Curve:
        experiment, plan = self.experiment, self.plan
        if method in SAMPLED:
            return sampled_curve(experiment, method, self.estimate, self.sampling, plan.points)
        curve = flow_curve(experiment, method, self.flows[method], self.estimate, self.span, plan.points)
        return replace(curve, features=self.learning) if method == "features" else curve


def _flow(experiment: Experiment, error: Floats, descent: bool) -> Flow:
    if experiment.Phi is None:
        return TableFlow(experiment, error, descent=descent)
    Z = symmetric_part(experiment.A) if descent else experiment.A
    return KernelFlow(experiment.Phi, Z, experiment.mu, error)


def _about_the_start(experiment: Experiment, flow: FeatureFlow, given: Floats, error: Floats) -> list[Note]:
    slack = 1e-9 * max(experiment.scale, abs(error).max())
    if abs(flow.error(flow.start) - error).max() > slack:
        message = (
            "The fixed features cannot express the first estimate, so `features` starts from its best fit."
        )
        return [Note("projected-init", message)]
    if abs(flow.start[:-1] - given).max() > slack:
        message = "The given features were moved by the least that makes Φw the first estimate."
        return [Note("moved-features", message)]
    return []


def _remarks(experiment: Experiment, plan: Plan, curves: tuple[Curve, ...], init: str) -> list[Note]:
    remarks = {}
    if diverged := [f"`{curve.method}` at t = {curve.time[-1]:.3g}" for curve in curves if curve.diverged]:
        remarks["diverged"] = f"The error blew up, so the curve stops: {', '.join(diverged)}."
    if init == "witness" and any(c.method == "expected" and not c.E_rise for c in curves):
        remarks["rise-unseen"] = (
            "Expected TD does raise E at first, but too briefly or too slightly for these points to show it. "
            "`mdpsym analyze`, with the same model options, says how large and how late the worst rise is."
        )
    if any(c.target_alignment is not None and np.isnan(c.target_alignment).any() for c in curves):
        remarks["exact-fit"] = "There is no target alignment where the features fit V or the target exactly."
    if plan.samples and not experiment.transitions.follow_the_policy:
        remarks["replay"] = "Each sampled step starts from a state drawn by μ, as from a replay buffer."
    elif plan.looks_ahead(experiment.method) and experiment.transitions.time_limit:
        remarks["cut-returns"] = (
            "A sampled return or trace stops where the time limit cuts its episode, and bootstraps there. "
            "`expected` looks past the cut, so the two approach the same values by different paths."
        )
    elif plan.samples and (experiment.chain.classes or 0) > 1:
        remarks["several-classes"] = (
            "Each run learns only the recurrent class that it stays in, so none follows `expected`."
        )
    return [Note(code, message) for code, message in remarks.items()]
