"""What `analyze` says."""

from typing import TYPE_CHECKING

from mdpsym.errors import counted
from mdpsym.render.text import clipped, number, times
from mdpsym.render.view import VERDICT_TONES, Headline, Paragraph, Table, View
from mdpsym.render.views.common import conditions, method_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.sketches import witness_sketch

if TYPE_CHECKING:
    from mdpsym.results.report import Alignment, Features, Report, Reversibility, Skew

_SHOWN = 3
_WHAT_E_IS = "E is the measure of value error that TD lowers on any reversible chain."
_MEANING = {
    "can-rise": f"{_WHAT_E_IS} Here some errors make it rise for a while before it falls.",
    "aligned": f"{_WHAT_E_IS} Here too it falls from every error, though the mean squared error may not.",
}
_EVIDENCE = {
    "witness": "shown by an error that was re-evaluated",
    "reversible": "the key matrix is symmetric",
    "factorization": "proved by eigenvalues",
    "lanczos": "by Lanczos iteration",
}


def headline(report: "Report") -> Headline:
    alignment, method = report.alignment, method_name(report.settings)
    margin = f"margin {number(alignment.margin)}"
    rise = "" if alignment.peak_rise is None else f", by up to {times(alignment.peak_rise)}"
    claim = {
        "can-rise": f"{method} can raise E ({margin}{rise})",
        "aligned": f"{method} never raises E (aligned, {margin})",
        "undecided": f"It is undecided whether {method} can raise E",
        "indefinite": f"E is indefinite for {method}",
    }[alignment.verdict]
    noun = "state-action pair" if report.settings.action_values else "state"
    scope = f"{report.chain.analyzed:,} of {counted(len(report.vectors.states), noun)}"
    return Headline(f"{claim} {conditions(report)}, on {scope}.", VERDICT_TONES[alignment.verdict])


def report_view(report: "Report") -> View:
    verdict, notes = report.alignment.verdict, report.notes
    if verdict in _MEANING:
        lead = Paragraph(_MEANING[verdict], "hint")
    else:
        lead, notes = Paragraph(notes[0].message), notes[1:]
    rows = [
        *_witness_rows(report),
        *_alignment_rows(report.alignment),
        *_feature_rows(report.features),
        *_flow_rows(report.reversibility, report.skew),
        model_row(report),
        *_chain_rows(report),
    ]
    hint = "Next: `mdpsym sweep`, with the same options, finds the γ, λ or n that ends the rise."
    return [
        headline(report),
        lead,
        *witness_sketch(report.plot_data),
        Table([*rows, settings_row(report.settings)]),
        *note_paragraphs(notes),
        *([Paragraph(hint)] if verdict == "can-rise" else []),
    ]


def _witness_rows(report: "Report") -> list[tuple[str, str]]:
    if report.witness is None:
        return []
    top, alignment = (
        [s for i, s in enumerate(report.witness.top_states[:_SHOWN]) if not i or s.share > 0.005],
        report.alignment,
    )
    where = ", ".join(f"{clipped(state.state)} ({state.share:.0%})" for state in top)
    noun = "pair" if report.settings.action_values else "state"
    peak = "--full finds the peak"
    if alignment.peak_rise is not None:
        peak = f"the peak is {times(alignment.peak_rise)}, at t = {number(alignment.peak_time)}"
    return [
        ("Where", f"the rise comes most from {noun}{'s' * (len(top) > 1)} {where}"),
        ("How fast", f"Ė/E is up to {number(report.witness.rate)}; {peak} (t = step size × steps)"),
    ]


def _alignment_rows(alignment: "Alignment") -> list[tuple[str, str]]:
    if alignment.margin is None:
        return []
    evidence = f"; {_EVIDENCE[alignment.evidence]}" if alignment.evidence else ""
    rows = [("Margin", f"{number(alignment.margin, 4)} (1 if reversible, below 0 if E can rise){evidence}")]
    if alignment.margin_interval:
        rows.append(
            ("", "95% interval from the log: {} to {}".format(*map(number, alignment.margin_interval)))
        )
    if alignment.kernel_tolerance and alignment.verdict == "aligned":
        limit = number(alignment.kernel_tolerance)
        rows.append(
            ("Networks", f"E falls too while a network's kernel has a condition number below {limit}")
        )
    return rows


def _feature_rows(features: "Features | None") -> list[tuple[str, str]]:
    if features is None:
        return []
    stable = {True: "is stable", False: "diverges", None: "may or may not be stable"}[features.stable]
    margin = "" if features.margin is None else f", margin {number(features.margin)}"
    return [("Features", f"linear TD {stable} (least real part {number(features.least_real_part)}{margin})")]


def _flow_rows(flows: "Reversibility", skew: "Skew") -> list[tuple[str, str]]:
    if flows.reversible is None:
        return []
    if flows.reversible:
        return [("Flows", "reversible: every edge carries the same flow both ways")]
    summary = f"irreversible: net flow {number(flows.net_flow)} a step, {number(flows.one_way_flow)} one-way"
    if (ratio := skew.spectral_ratio if skew.frobenius_ratio is None else skew.frobenius_ratio) is not None:
        summary += f"; skew ratio {number(ratio)}"
    edges = [f"{clipped(e.from_)} → {clipped(e.to)} ({number(e.net_flow, 2)})" for e in flows.top_edges]
    return [("Flows", summary), *[("", f"most along {', '.join(edges[:_SHOWN])}")] * bool(edges)]


def _chain_rows(report: "Report") -> list[tuple[str, str]]:
    chain, classes, period = report.chain, report.chain.recurrent_classes or 0, report.chain.period or 0
    left_out = {"terminal": chain.terminal, "unreachable": chain.unreachable, "transient": chain.transient}
    shape = [counted(classes, "recurrent class")] * (classes > 1)
    shape += [f"period {period:,}"] * (period > 1 and report.settings.episodes is None)
    rows = {"Left out": [f"{count:,} {kind}" for kind, count in left_out.items() if count], "Chain": shape}
    return [(label, ", ".join(parts)) for label, parts in rows.items() if parts]
