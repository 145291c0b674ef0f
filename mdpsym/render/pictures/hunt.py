"""What a hunt found: a table's worst chain, or a network's worst task and its training there."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.render.pictures.curves import draw_curves, draw_parts
from mdpsym.render.pictures.states import states_figure
from mdpsym.render.pictures.style import BLUE, GREY, PALETTE, panels
from mdpsym.results.hunt import Hunt, HuntedTask

_STATE_AXIS = "analysed state, by position"


def hunt_figure(hunt: Hunt) -> Figure:
    if hunt.training is None or hunt.task is None:
        return states_figure(hunt.report)
    figure, (course, parts, values, observations) = panels(hunt.training, 2, 2, (4, 2.7))
    draw_curves(course, hunt.training, "E")
    course.legend()
    draw_parts(parts, hunt.training)
    _draw_values(values, hunt.task)
    _draw_observations(observations, hunt.task)
    return figure


def _draw_values(axes: Any, task: HuntedTask) -> None:
    axes.bar(np.arange(len(task.states)), task.reward, color=GREY, label="reward")
    axes.plot(task.value, ".-", color=BLUE, label="true value")
    axes.set(title="The task's rewards and values", xlabel=_STATE_AXIS)
    axes.locator_params(axis="x", integer=True)
    axes.legend()


def _draw_observations(axes: Any, task: HuntedTask) -> None:
    if task.observations.shape[1] > len(PALETTE):
        axes.imshow(task.observations.T, cmap="Greys", aspect="auto", interpolation="nearest")
    else:
        for numbers, colour in zip(task.observations.T, PALETTE, strict=False):
            axes.plot(numbers, ".-", color=colour)
    axes.set(title="What the network sees", xlabel=_STATE_AXIS)
    axes.locator_params(axis="x", integer=True)
