"""Print the tables in docs/environments.md. The networks' two need the extra `deep`, and take minutes."""

from statistics import median

from timing import main, row

import mdpsym
from mdpsym.render.text import number, times
from mdpsym.render.views.sweep import remedy_phrases

SEEDS = 8
BY_VALUES = {
    "uniform": {"policy": "uniform"},
    "ε-greedy": {"policy": "optimal", "epsilon": 0.1},
    "greedy": {"policy": "optimal"},
}


def by_rule(rule):
    """Bins have no optimal policy, so a rule of thumb that solves the task stands in for it."""
    return {"uniform": {}, "rule with ε": {"policy": rule, "epsilon": 0.1}, "rule": {"policy": rule}}


def push_with_the_velocity(observation):
    return 2 * int(observation[1] >= 0)


def push_under_the_pole(observation):
    return int(observation[2] + 0.5 * observation[3] > 0)


ENVIRONMENTS = {
    "FrozenLake 4x4": ("gym:FrozenLake-v1", None, BY_VALUES),
    "FrozenLake 4x4, not slippery": ("gym:FrozenLake-v1", {"is_slippery": False}, BY_VALUES),
    "FrozenLake 8x8": ("gym:FrozenLake8x8-v1", None, BY_VALUES),
    "CliffWalking": ("gym:CliffWalking-v1", None, BY_VALUES),
    "Taxi": ("gym:Taxi-v4", None, BY_VALUES),
    "Four Rooms": ("sample:four-rooms", None, BY_VALUES),
    "5x5 gridworld, γ = 0.9": ("sample:gridworld", None, BY_VALUES),
    "MiniGrid Empty 8x8": ("gym:MiniGrid-Empty-8x8-v0", None, BY_VALUES),
    "MiniGrid DoorKey 5x5": ("gym:MiniGrid-DoorKey-5x5-v0", None, BY_VALUES),
    "Blackjack": ("gym:Blackjack-v1", None, BY_VALUES),
    "MountainCar": ("gym:MountainCar-v0", None, by_rule(push_with_the_velocity)),
    "CartPole": ("gym:CartPole-v1", None, by_rule(push_under_the_pole)),
}
_prepared = {}


def analyses():
    """Each environment under each policy, read or sampled once for all of the tables."""
    for name, (source, arguments, policies) in ENVIRONMENTS.items():
        for policy, options in policies.items():
            if (name, policy) not in _prepared:
                _prepared[name, policy] = mdpsym.prepare(source, env_args=arguments, **options)
            yield name, policy, _prepared[name, policy]


def header(*titles):
    print()
    row("environment", "policy", *titles)
    row(*["---"] * (2 + len(titles)))


def table(_folder):
    header("states", "verdict", "margin", "worst rise", "rise from zero", "aligned with, or cause")
    for name, policy, analysis in analyses():
        report = mdpsym.analyze(analysis, full=True)
        found, margin, last = report.alignment, number(report.alignment.margin), ""
        if found.margin_interval:
            margin += " ({} to {})".format(*map(number, found.margin_interval))
        # A sampled model's remedies would mostly show the width of its interval.
        if found.verdict == "can-rise" and not found.margin_interval:
            last = ", ".join(remedy_phrases(mdpsym.sweep(analysis)))
        elif found.verdict in ("undecided", "indefinite"):
            last = f"`{report.notes[0].code}`"
        rises = (times(rise) if rise else "" for rise in (found.peak_rise, found.rise_from_zero))
        row(name, policy, f"{report.chain.analyzed:,}", found.verdict, margin, *rises, last)


def climb(curve):
    """In how many seeds E climbed, and the medians of their largest climbs and of the heights reached."""
    rises = [seed.E_rise for seed in curve.seeds if seed.E_rise]
    if not rises:
        return "none"
    height = 100 * median(rise.high for rise in rises) / curve.E[0]
    return f"{len(rises)}: {times(median(rise.factor for rise in rises))} to {number(height, 2)}%"


def final_value_error(curve):
    return "diverged" if curve.diverged else number(median(s.final_value_error for s in curve.seeds), 2)


def networks(optimizer):
    header("climb, TD", "climb, descent", "first value error", "last, TD", "last, descent")
    for name, policy, analysis in analyses():
        td, *descent = mdpsym.simulate(analysis, learner="network", optimizer=optimizer, runs=SEEDS).curves
        climbs = (climb(td), climb(*descent)) if descent else ("indefinite", "")
        last = final_value_error(td), final_value_error(*descent) if descent else ""
        row(name, policy, *climbs, number(td.value_error[0], 2), *last)


def sgd(_folder):
    networks("sgd")


def adam(_folder):
    networks("adam")


if __name__ == "__main__":
    main(__doc__, table, sgd, adam)
