"""What `analyze` says."""

from typing import TYPE_CHECKING

from mdpsym.errors import counted
from mdpsym.render.text import clipped, number, times
from mdpsym.render.view import VERDICT_TONES, Headline, Paragraph, Table, View
from mdpsym.render.views.common import conditions, learner_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.sketches import witness_sketch

if TYPE_CHECKING:
    from mdpsym.results.report import Alignment, Features, Report, Reversibility, Skew

_SHOWN = 3
# A peak below the first is slight. One below the second cannot be told from no rise at all.
_SLIGHT, _IMPERCEPTIBLE = 1.05, 1 + 1e-6
_WHAT_E_IS = "E is the measure of value error that TD lowers on any reversible chain."
_MEANING = {
    "can-rise": f"{_WHAT_E_IS} Here some errors make it rise for a while.",
    "aligned": f"{_WHAT_E_IS} Here too no error makes it rise, though the mean squared error may.",
}
_STAYS_UP = " A kernel that leaves some errors alone can keep it up for good."
_EVIDENCE = {
    "witness": "shown by an error that was re-evaluated",
    "reversible": "the key matrix is symmetric",
    "factorization": "proved by eigenvalues",
    "lanczos": "by Lanczos iteration",
}
_MONITOR = (
    "`mdpsym.Monitor` watches your own training, and `mdpsym simulate --learner network` a built-in network."
)


def headline(report: "Report") -> Headline:
    alignment, learner = report.alignment, learner_name(report.settings)
    verdict, peak, tone = alignment.verdict, alignment.peak_rise, VERDICT_TONES[alignment.verdict]
    margin = "no least margin" if alignment.margin is None else f"margin {number(alignment.margin)}"
    size = ""
    if verdict == "can-rise" and peak is not None:
        size = f", at worst {times(peak)}"
        if peak < _SLIGHT:
            size = f", but only slightly, at worst by {number(100 * (peak - 1), 2)}%"
            size, tone = (
                ", but too little or too slowly to measure" if peak < _IMPERCEPTIBLE else size,
                "unsure",
            )
    claim = {
        "can-rise": f"{learner} can raise E{size} ({margin}),",
        "aligned": f"{learner} never raises E (aligned, {margin})",
        "undecided": f"It is undecided whether {learner} can raise E",
        "indefinite": f"E is indefinite for {learner}",
    }[verdict]
    noun = "state-action pair" if report.settings.action_values else "state"
    scope = f"{report.chain.analyzed:,} of {counted(len(report.vectors.states), noun)}"
    return Headline(f"{claim} {conditions(report)}, on {scope}.", tone)


def report_view(report: "Report") -> View:
    verdict, notes = report.alignment.verdict, report.notes
    if verdict in _MEANING:
        lead = Paragraph(_MEANING[verdict] + _STAYS_UP * (report.alignment.margin is None), "hint")
    else:
        lead, notes = Paragraph(notes[0].message), notes[1:]
    rows = [
        *_witness_rows(report),
        *_margin_rows(report),
        *_network_rows(report),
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
    top = [
        state
        for rank, state in enumerate(report.witness.top_states[:_SHOWN])
        if not rank or state.share > 0.005
    ]
    where = ", ".join(f"{clipped(state.state)} ({state.share:.0%})" for state in top)
    noun = "pair" if report.settings.action_values else "state"
    rate = f"Ė/E is up to {number(report.witness.rate)}" if report.witness.rate else "Ė/E is below 1e-300"
    return [
        ("Where", f"the rise comes most from {noun}{'s' * (len(top) > 1)} {where}"),
        ("Worst case", f"{_peak(report.alignment)}; {rate}"),
        *_from_zero_rows(report.alignment.rise_from_zero),
    ]


def _peak(alignment: "Alignment") -> str:
    if alignment.peak_rise is None:
        return "--full finds the peak"
    if alignment.peak_rise < _IMPERCEPTIBLE:
        return "E stays within a millionth of its start up to t = 1e12"
    return (
        f"E peaks at {times(alignment.peak_rise)}, at t = {number(alignment.peak_time)} (step size × steps)"
    )


def _from_zero_rows(rise: float | None) -> list[tuple[str, str]]:
    if rise is None:
        return []
    course = "never climbs" if rise < _IMPERCEPTIBLE else f"climbs by {times(rise)} on its way down"
    return [("From v = 0", f"from the usual first estimate, E {course}")]


def _margin_rows(report: "Report") -> list[tuple[str, str]]:
    alignment, rows = report.alignment, []
    evidence = f"; {_EVIDENCE[alignment.evidence]}" if alignment.evidence else ""
    if alignment.margin is not None:
        rows.append(
            ("Margin", f"{number(alignment.margin, 4)} (1 if reversible, below 0 if E can rise){evidence}")
        )
    elif alignment.verdict == "can-rise":
        rows.append(("Margin", f"no lower bound under this kernel{evidence}"))
    if alignment.margin_interval:
        low, high = alignment.margin_interval
        span = "up" if low is None or low == float("-inf") else number(low)
        rows.append(("", f"95% interval from the sampled steps: {span} to {number(high)}"))
    if len(report.resolutions) > 1:
        moves = ", ".join(
            f"{number(one.margin)} with {one.bins} ({one.verdict})" for one in report.resolutions
        )
        rows.append(("By bins", f"the margin is {moves}"))
    return rows


def _network_rows(report: "Report") -> list[tuple[str, str]]:
    alignment = report.alignment
    if alignment.verdict != "aligned":
        return []
    if alignment.evidence == "reversible":
        return [("Networks", "with no skew part, small steps of expected TD lower E through any network")]
    covers = "this holds for that learner alone"
    if alignment.kernel_tolerance:
        covers = (
            f"this covers kernels of condition number below {number(alignment.kernel_tolerance)}, and real "
            "networks' are in the thousands"
        )
    return [("Networks", f"not covered: {covers}. {_MONITOR}")]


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
