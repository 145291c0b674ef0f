"""What `hunt` says of a table."""

import shlex
from typing import TYPE_CHECKING

from mdpsym.errors import counted
from mdpsym.render.text import clipped, number, times
from mdpsym.render.view import Headline, Paragraph, Table, View
from mdpsym.render.views.common import learner_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.sketches import witness_sketch

if TYPE_CHECKING:
    from mdpsym.results.hunt import Hunt

_SHOWN = 3


def hunt_view(hunt: "Hunt") -> View:
    report, rows = hunt.report, []
    if hunt.initial_peak_rise is not None:
        rows.append(
            ("Before", f"the peak rise was {times(hunt.initial_peak_rise)} (policy: {hunt.settings.policy})")
        )
    if report.witness:
        where = (
            f"{clipped(top.state)} (μ = {number(top.mu, 2)})" for top in report.witness.top_states[:_SHOWN]
        )
        rows.append(("Where", f"E rises fastest in {', '.join(where)}"))
    rows += [
        (
            "Margin",
            f"{number(report.alignment.margin, 4)}, on {counted(report.chain.analyzed, 'analysed state')}",
        ),
        (
            "Search",
            f"up to {counted(hunt.budget, 'evaluation')} for a peak by t = {number(hunt.max_time)}, "
            f"seed {hunt.settings.seed}; a worse case may exist",
        ),
        *[model_row(hunt)] * (hunt.over == "policies"),
        settings_row(report.settings),
    ]
    return [
        _headline(hunt),
        *witness_sketch(report.plot_data),
        Table(rows),
        *note_paragraphs([*hunt.notes, *report.notes]),
        Paragraph(f"Next: {_next_step(hunt)}"),
    ]


def _headline(hunt: "Hunt") -> Headline:
    settings, alignment = hunt.settings, hunt.report.alignment
    kind = "policy" if hunt.over == "policies" else f"chain of {counted(hunt.model.states, 'state')}"
    kind += f" with ε = {number(settings.epsilon, 6)}" if settings.epsilon else ""
    method, gamma = learner_name(settings), gamma_text(hunt)
    if alignment.verdict != "can-rise" or alignment.peak_rise is None:
        return Headline(f"The hunt found no {kind} that lets {method} raise E, at γ = {gamma}.", "unsure")
    peak = f"{times(alignment.peak_rise)} (at t = {number(alignment.peak_time)})"
    return Headline(f"The worst {kind} found lets {method} raise E by {peak}, at γ = {gamma}.", "bad")


def gamma_text(hunt: "Hunt") -> str:
    return number(hunt.settings.gamma, 15) + " (assumed)" * hunt.settings.gamma_assumed


def _next_step(hunt: "Hunt") -> str:
    further = "A larger --budget or --max-time, or another --seed, searches further."
    if hunt.saved is None:
        return f"--save FILE writes it as a model. {further}"
    command = shlex.join(["mdpsym", "analyze", hunt.saved, *hunt.analyze_options])
    return f"`{command}` confirms it, and `simulate` takes the same arguments. {further}"
