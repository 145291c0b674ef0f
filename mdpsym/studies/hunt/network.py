"""The task on which a network fares worst: searched for, and then trained on from seeds never used before."""

from dataclasses import replace
from statistics import median

import numpy as np

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.report import report_of
from mdpsym.errors import InputError
from mdpsym.learning.network import perceptron, sensitivity
from mdpsym.learning.network.inputs import inputs_of, written_observations
from mdpsym.learning.network.plan import NetworkPlan
from mdpsym.learning.network.simulation import network_simulation
from mdpsym.limits import require_memory
from mdpsym.linalg.matrices import to_dense
from mdpsym.linalg.threads import one_blas_thread
from mdpsym.loading import analysis_of
from mdpsym.results.hunt import Hunt, HuntedTask
from mdpsym.results.simulation import Curve, Network, Sampling, Simulation
from mdpsym.studies.hunt.saved import as_words, options_beyond_the_file
from mdpsym.studies.hunt.space import NO_RISE, Space
from mdpsym.studies.hunt.task_search import Score, TaskSearch
from mdpsym.studies.hunt.tasks import AnyChain, Chains, GivenChain, Task, with_true_values

# The numbers in an observation, where the hunt chooses them.
_OBSERVED = 2
# The default budget is this many multiplications over those of one training, within these bounds.
_WORK, _LEAST_BUDGET, _MOST_BUDGET = 4e9, 10, 40
# The seeds that judge a task during the search.
_TRIAL_SEEDS = 5


def network_hunt(analysis: Analysis, space: Space | None, plan: NetworkPlan, budget: int | None) -> Hunt:
    """Search the analysed model's rewards. Given a `space`, search its chains and observations too."""
    with one_blas_thread():
        hunter = _Hunter(analysis, space, plan)
        work = perceptron.multiplications(hunter.network, hunter.search.inputs) * hunter.sampling.steps
        budget = budget or int(np.clip(_WORK / work, _LEAST_BUDGET, _MOST_BUDGET))
        found = hunter.analysis_of(hunter.search.run(budget))
        training, report = network_simulation(found, hunter.plan), report_of(found)
    rise, descent_rise = map(_median_peak, training.curves)
    return Hunt(
        model=analysis.problem.summary,
        settings=replace(analysis.settings, learner="network", episodes=report.settings.episodes),
        notes=(*analysis.problem.model.notes, *[NO_RISE] * (rise == 1)),
        over="tasks" if space else "rewards",
        budget=budget,
        analyze_options=as_words(hunter.options),
        report=report,
        worst=found.problem.model,
        median_rise=rise,
        median_descent_rise=descent_rise,
        task=_described(found, training),
        training=training,
        simulate_options=as_words(hunter.options | _training_options(hunter.network, hunter.sampling)),
    )


class _Hunter:
    """Turns each task into the model that `--save` would write, and judges it as `simulate` would."""

    def __init__(self, analysis: Analysis, space: Space | None, plan: NetworkPlan) -> None:
        problem, settings = analysis.problem, analysis.problem.settings
        if note := analysis.why_indefinite():
            raise InputError(f"{problem.model.source}: {note.message}")
        self.chains: Chains = AnyChain(problem, space) if space else GivenChain(analysis)
        self.options, self.size = options_beyond_the_file(settings), len(analysis.chain)
        self.is_free = space is not None and plan.observations is None
        source = np.zeros((self.size, _OBSERVED)) if self.is_free else plan.observations
        self.observations = written_observations(problem.model, source)
        # From here on, the observations are the model's own.
        self.plan = replace(plan, observations=None)
        model = replace(problem.model, observations=self.observations)
        all_inputs, label = inputs_of(model, None, settings.action_values)
        inputs, self.network = all_inputs.rows(analysis.chain.states), plan.network(label, all_inputs.size)
        self.sampling = plan.sampling(self.network, perceptron.multiplications(self.network, inputs))
        held = 4 * sensitivity.stretch_length(self.sampling)
        require_memory(held * perceptron.bytes_in_training(self.network, inputs), "A hunt with this network")
        self.search = TaskSearch(
            self.chains, self.network, self.sampling, inputs, self.is_free, self._trial, settings.seed
        )

    def analysis_of(self, task: Task) -> Analysis:
        observations = task.observations if self.is_free else self.observations
        chain = analysis_of(replace(self.chains.model(task.logits), observations=observations), self.options)
        if len(chain.chain) < self.size:
            raise InputError("Some states of this chain are no longer reached.")
        return analysis_of(with_true_values(chain, task.V), self.options)

    def _trial(self, task: Task) -> Score:
        plan = replace(self.plan, plan=replace(self.plan.plan, runs=_TRIAL_SEEDS, points=2))
        try:
            found = self.analysis_of(task)
        except InputError:
            return Score(descent_is_calm=False, rise=0)
        td, descent = network_simulation(found, plan, stream="trial").curves
        # Adam's momentum makes even descent climb a little on its way down, so only its peak can be held.
        is_adam = self.network.optimizer == "adam"
        rises = [seed.peak_rise if is_adam else seed.climb for seed in descent.seeds or ()]
        return Score(all(rise == 1 for rise in rises), _median_peak(td))


def _median_peak(curve: Curve) -> float:
    return median(seed.peak_rise or 0.0 for seed in curve.seeds or ())


def _training_options(network: Network, sampling: Sampling) -> dict[str, object]:
    return {
        "learner": "network",
        "hidden": ",".join(map(str, network.hidden)),
        "activation": network.activation,
        "optimizer": network.optimizer,
        "alpha": sampling.alpha,
        "steps": sampling.steps,
        "runs": sampling.runs,
    }


def _described(analysis: Analysis, training: Simulation) -> HuntedTask:
    chain, target, model = analysis.chain, analysis.builder.target, analysis.problem.model
    nodes = np.searchsorted(target.live, chain.states)
    # The last column is the chance that the episode ends.
    ways = np.column_stack([to_dense(target.P[nodes][:, nodes]), target.end[nodes]])
    names = [chain.name(index) for index in range(len(chain))]
    assert target.reward is not None
    return HuntedTask(
        states=tuple(names),
        likeliest_next=tuple([*names, None][way] for way in ways.argmax(axis=1)),
        chance=ways.max(axis=1),
        reward=target.reward[chain.states],
        value=training.value[chain.states],
        observations=np.reshape(model.observations[target.state[nodes]], (len(chain), -1)),
    )
