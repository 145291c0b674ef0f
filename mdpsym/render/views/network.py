"""What `simulate --learner network` says."""

import math
from collections import Counter
from statistics import median
from typing import TYPE_CHECKING

from mdpsym.errors import counted
from mdpsym.render.text import number, times
from mdpsym.render.view import Headline, Paragraph, Table, Tone, View
from mdpsym.render.views.common import conditions, model_row, note_paragraphs, settings_row
from mdpsym.render.views.monitor import CAUSES, FIGURE_NAMES
from mdpsym.render.views.simulation import course_sketch, curve_name, gauge, sampling_text
from mdpsym.tolerances import FULL_REPORT_STATES

if TYPE_CHECKING:
    from mdpsym.results.monitor import Climb, Part
    from mdpsym.results.simulation import Curve, Network, Simulation

_OBSERVATIONS = {
    "model": "the model's observations",
    "grid": "the grid's coordinates",
    "one-hot": "one-hot states",
    "given": "the given observations",
}


def network_view(simulation: "Simulation") -> View:
    return [
        _headline(simulation),
        course_sketch(simulation),
        _climbs_table(simulation),
        _figures_table(simulation),
        Table([*network_rows(simulation), model_row(simulation), settings_row(simulation.settings)]),
        *note_paragraphs(note for note in simulation.notes if note.code != "diverged"),
        Paragraph(f"Next: {_next_step(simulation)}"),
    ]


def network_name(network: "Network | None") -> str:
    """`a network (32,32 tanh, Adam)`."""
    assert network is not None
    optimizer = "Adam" if network.optimizer == "adam" else "SGD"
    return f"a network ({','.join(map(str, network.hidden))} {network.activation}, {optimizer})"


def network_rows(simulation: "Simulation") -> list[tuple[str, str]]:
    network, sampling = simulation.network, simulation.curves[0].sampling
    assert network is not None and sampling is not None
    fed = _OBSERVATIONS.get(network.observations, network.observations)
    fed += " and a one-hot action" * simulation.settings.action_values
    batch = f"; minibatches of {network.batch:,}" if network.batch else ""
    return [
        ("Inputs", f"{fed}: {counted(network.inputs, 'number')}"),
        ("Training", sampling_text(sampling, "seed") + batch),
    ]


def _climbs_table(simulation: "Simulation") -> Table:
    """For each method: in how many seeds the figure rose, and the median seed's climb among those."""
    rows = []
    for curve in simulation.curves:
        climbs, cells = _climbs(simulation, curve), ("", "", "")
        if climbs:
            middle = climbs[(len(climbs) - 1) // 2]
            steps = f"{middle.start:,} to {middle.peak:,}"
            cells = _range(climbs), steps, f"{number(middle.low)} to {number(middle.high)}"
        rows.append((curve.method, f"{len(climbs):,} of {len(curve.seeds or ()):,}", *cells))
    figure = gauge(simulation)[1].removeprefix("the ")
    return Table(rows, ("method", "rose in", "largest climb", "median seed's steps", f"its {figure}"))


def _climbs(simulation: "Simulation", curve: "Curve") -> list["Climb"]:
    """The largest climb of each seed that has one, from the least to the greatest."""
    climbs = (getattr(seed, f"{gauge(simulation)[0]}_rise") for seed in curve.seeds or ())
    return sorted(filter(None, climbs), key=lambda climb: climb.factor)


def _range(climbs: list["Climb"]) -> str:
    return " to ".join(dict.fromkeys(times(climb.factor) for climb in (climbs[0], climbs[-1])))


def main_cause(curve: "Curve") -> "Part | None":
    """The part of the change that is to blame in most seeds. Only TD's rises are explained this way."""
    causes = Counter(seed.E_rise.cause for seed in curve.seeds or () if seed.E_rise)
    return causes.most_common(1)[0][0] if causes and curve.method in ("expected", "td") else None


def _headline(simulation: "Simulation") -> Headline:
    claims = "; ".join(_claim(simulation, curve) for curve in simulation.curves)
    troubled = any(curve.diverged or _climbs(simulation, curve) for curve in simulation.curves)
    tone: Tone = "bad" if troubled else "good"
    return Headline(f"With {network_name(simulation.network)}, {claims}, {conditions(simulation)}.", tone)


def _claim(simulation: "Simulation", curve: "Curve") -> str:
    name, seeds, climbs = curve_name(simulation, curve), curve.seeds or (), _climbs(simulation, curve)
    of_all = f"of {counted(len(seeds), 'seed')}"
    if diverged := sum(seed.diverged_at is not None for seed in seeds):
        return f"{name} diverged in {diverged:,} {of_all}"
    claim = f"{name} raised {gauge(simulation)[1]} in {len(climbs):,} {of_all}"
    if climbs:
        claim += f", by {'a median of ' * (len(climbs) > 1)}{times(median(c.factor for c in climbs))}"
        # A large climb matters little if it comes when the error is all but gone.
        claim += f" (to {_share(median(c.high for c in climbs), getattr(curve, gauge(simulation)[0])[0])})"
    if cause := main_cause(curve):
        claim += f", mostly through {CAUSES[cause]}"
    return claim


def _share(height: float, start: float) -> str:
    share = height / start if start else math.inf
    return (
        f"{times(share)} its start"
        if share > 1
        else f"{number(100 * share, 2 if share < 0.9 else 3)}% of its start"
    )


def _figures_table(simulation: "Simulation") -> Table:
    """The mean of each figure, at the start, which all methods share, and at each method's end."""
    curves, rows = simulation.curves, []
    for field, name in FIGURE_NAMES.items():
        if (first := getattr(curves[0], field, None)) is not None:
            rows.append((name, _figure(first[0]), *(_last(curve, field) for curve in curves)))
    return Table(rows, ("mean of the seeds", "first", *(f"last, {curve.method}" for curve in curves)))


def _figure(value: float) -> str:
    return number(None if math.isnan(value) else value)


def _last(curve: "Curve", field: str) -> str:
    stderr = getattr(curve, f"{field}_stderr", None)
    return _figure(getattr(curve, field)[-1]) + ("" if stderr is None else f" ± {number(stderr[-1], 2)}")


def _next_step(simulation: "Simulation") -> str:
    assert simulation.network is not None
    curves = simulation.curves
    if simulation.verdict == "indefinite":
        return "--plot FILE draws the curves, and --csv FILE saves them."
    if any(curve.diverged for curve in curves):
        return "a smaller --alpha shows whether the steps were only too long."
    if any(curve.method == "descent" and _climbs(simulation, curve) for curve in curves):
        smaller = "--optimizer sgd" if simulation.network.optimizer == "adam" else "a smaller --alpha"
        return f"descent on E rises only by momentum or overshoot. With {smaller}, TD's own rise stands out."
    may_hunt = simulation.settings.weighting == "stationary" and len(simulation.states) <= FULL_REPORT_STATES
    if may_hunt and not any(_climbs(simulation, curve) for curve in curves):
        return "`mdpsym hunt --learner network`, on this model, looks for rewards under which E does rise."
    return "--plot FILE draws the curves, and `mdpsym.Monitor` takes these figures in your own training loop."
