"""What `hunt --learner network` says."""

import shlex
from typing import TYPE_CHECKING

from mdpsym.errors import counted
from mdpsym.render.text import clipped, number, times
from mdpsym.render.view import Headline, Paragraph, Sketch, Table, Tone, View
from mdpsym.render.views.common import method_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.hunt import gamma_text
from mdpsym.render.views.monitor import CAUSES
from mdpsym.render.views.network import main_cause, network_name, network_rows
from mdpsym.render.views.simulation import course_sketch
from mdpsym.render.views.sketches import sparkline

if TYPE_CHECKING:
    from mdpsym.results.hunt import Hunt, HuntedTask
    from mdpsym.results.simulation import Simulation

_MOST_ROWS, _MOST_NUMBERS, _MOST_BARS = 16, 3, 80


def network_hunt_view(hunt: "Hunt") -> View:
    training, task = hunt.training, hunt.task
    assert training is not None and task is not None
    peaks = [seed.peak_rise or 1.0 for seed in training.curves[0].seeds or ()]
    spread = f"under TD, the peak of E was {times(min(peaks))} to {times(max(peaks))} its start"
    if (cause := main_cause(training.curves[0])) and max(peaks) > 1:
        spread += f", mostly through {CAUSES[cause]}"
    rows = [
        ("Seeds", spread),
        *network_rows(training),
        ("Search", f"{counted(hunt.budget, 'step')}, seed {hunt.settings.seed}; a worse case may exist"),
        *[model_row(hunt)] * (hunt.over == "rewards"),
        settings_row(hunt.report.settings),
    ]
    if (peak := hunt.report.alignment.peak_rise) is not None:
        worst = f"can raise E by at most {times(peak)}" if peak > 1 else "never raises E"
        rows.insert(1, ("A table", f"{worst} on this chain"))
    return [
        _headline(hunt, training),
        course_sketch(training),
        _task_table(task) if len(task.states) <= _MOST_ROWS else _task_sketch(task),
        Table(rows),
        *note_paragraphs(hunt.notes),
        Paragraph(f"Next: {_next_step(hunt)}"),
    ]


def _headline(hunt: "Hunt", training: "Simulation") -> Headline:
    rise, descent = hunt.median_rise or 1.0, hunt.median_descent_rise or 1.0
    found = "rewards" if hunt.over == "rewards" else f"task of {counted(hunt.model.states, 'state')}"
    learner = f"{method_name(hunt.settings)} with {network_name(training.network)}"
    gamma, seeds = gamma_text(hunt), len(training.curves[0].seeds or ())
    if rise == 1:
        return Headline(f"The hunt found no {found} on which {learner} raises E, at γ = {gamma}.", "unsure")
    beside = "never took E above its start" if descent == 1 else f"raised it too, to {times(descent)}"
    tone: Tone = "bad" if descent == 1 else "unsure"
    return Headline(
        f"On the worst {found} found, {learner} raised E to {times(rise)} its start, and descent on E "
        f"{beside} (medians of {counted(seeds, 'unseen seed')}), at γ = {gamma}.",
        tone,
    )


def _task_table(task: "HuntedTask") -> Table:
    rows = []
    for index, (state, after) in enumerate(zip(task.states, task.likeliest_next, strict=True)):
        way = "the end" if after is None else clipped(after)
        if task.chance[index] < 1:
            way += f" ({number(task.chance[index], 2)})"
        seen = task.observations[index]
        shown = ", ".join(number(x, 2) for x in seen[:_MOST_NUMBERS]) + ", …" * (len(seen) > _MOST_NUMBERS)
        rows.append((clipped(state), way, number(task.reward[index]), number(task.value[index]), shown))
    return Table(rows, ("state", "mostly leads to", "reward", "value", "observation"))


def _task_sketch(task: "HuntedTask") -> Sketch:
    stride, lines = -(-len(task.states) // _MOST_BARS), []
    for name, values in (("reward", task.reward), ("value", task.value)):
        span = f"{number(values.min())} to {number(values.max())}"
        lines.append(f"{name:<7}{sparkline(values[::stride].tolist())}  {span}")
    return Sketch(f"The task, from state {clipped(task.states[0])} to {clipped(task.states[-1])}:", lines)


def _next_step(hunt: "Hunt") -> str:
    if hunt.median_descent_rise != 1:
        return "the steps overshoot, as descent on E rises too. Give a smaller --alpha."
    if hunt.saved is None:
        return "--save FILE writes the task as a model, and --plot FILE draws it."
    command = shlex.join(["mdpsym", "simulate", hunt.saved, *(hunt.simulate_options or ())])
    return f"`{command}` repeats this training."
