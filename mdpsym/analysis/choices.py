"""A pass never rests on a choice that mdpsym made for the user. These rules withdraw one that would."""

from dataclasses import replace

import numpy as np

from mdpsym.analysis.system import Assessment, TDSystem
from mdpsym.tolerances import EVERY_START_STATES


def unless_a_choice_decides(system: TDSystem, found: Assessment) -> Assessment:
    problem, builder = system.problem, system.builder
    if found.verdict != "aligned" or not system.method.bootstraps:
        return found
    if problem.model.start is not None or problem.weighting != "stationary" or not builder.episodic:
        return found
    for state in np.flatnonzero(builder.start)[:EVERY_START_STATES].tolist():
        single = TDSystem(problem, system.choice, builder, state)
        if (
            not single.table.plainly_aligned()
            and (other := single.by_margin(prove=False)).verdict == "can-rise"
        ):
            margin, name = other.alignment.margin, problem.model.states[state]
            message = (
                f"The start decides, and the model names none: a uniform start is aligned, but from state "
                f"{name} TD can raise E (margin {margin:.3g}). Give --start STATE, or --start uniform."
            )
            return replace(found.undecided("start-decides", message), deciding_margin=margin)
    return found
