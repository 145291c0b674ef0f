"""What `search` says."""

from pathlib import Path

from mdpsym.errors import counted
from mdpsym.render.text import clipped, number, times
from mdpsym.render.view import VERDICT_TONES, Headline, Paragraph, Table, View
from mdpsym.render.views.common import conditions, learner_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.sketches import witness_sketch
from mdpsym.results.search import Search, Witness

_SHOWN_ENTRIES = 8
_HEADER = ("", "Ė/E", "peak of E", "margin", "cosine", "states", "error at the states that matter most")


def search_view(search: Search, saved: Path | None = None) -> View:
    about = Table([model_row(search), settings_row(search.settings)])
    if not search.witnesses:
        claim = f"No witness for {learner_name(search.settings)} {conditions(search)} ({search.verdict})."
        headline = Headline(claim, VERDICT_TONES[search.verdict])
        return [headline, Paragraph(search.notes[0].message), about, *note_paragraphs(search.notes[1:])]
    rows = [(str(rank), *_cells(search, one)) for rank, one in enumerate(search.witnesses, 1)]
    hint = f"with the same model and options, `simulate --init {saved or 'FILE'}` shows the rise."
    return [
        Headline(f"{_claim(search)} {conditions(search)}.", "bad"),
        *witness_sketch(search.plot_data),
        Table(rows, _HEADER),
        about,
        *note_paragraphs(search.notes),
        Paragraph(f"Next: {hint}" if saved else f"Next: save with --output FILE. Then, {hint}"),
    ]


def _cells(search: Search, one: Witness) -> tuple[str, ...]:
    # At the start of a peak rise, E is level but for the search's own tolerance.
    rate, margin, cosine = (0, 0, 0) if search.objective == "rise" else (one.rate, one.margin, one.cosine)
    peak = "--full" if one.peak_rise is None else times(one.peak_rise)
    return number(rate), peak, number(margin), number(cosine), f"{one.support:,}", _entries(search, one)


def _claim(search: Search) -> str:
    best, method = search.witnesses[0], learner_name(search.settings)
    return {
        "rate": f"The fastest witness makes {method} raise E at the rate {number(best.rate)}",
        "rise": f"The worst error makes {method} raise E by {times(best.peak_rise or 1)}",
        "margin": f"The least margin of any error for {method} is {number(best.margin)}",
        "cosine": f"At worst, {method} steps against the descent of E with cosine {number(best.cosine)}",
        "sparse": f"An error in just {counted(best.support, 'state')} makes {method} raise E",
        "value-error": f"{method} can raise the plain value error by {times(best.value_error_rise or 1)}",
    }[search.objective]


def _entries(search: Search, witness: Witness) -> str:
    if witness.support <= _SHOWN_ENTRIES:
        entries = [(search.states[int(i)], witness.error[i]) for i in witness.error.nonzero()[0]]
    else:
        entries = [(state.state, state.error) for state in witness.top_states[:3]]
        entries = entries or [(search.states[int(witness.error.argmax())], 1.0)]
    return ", ".join(f"{clipped(name)}: {number(error, 2)}" for name, error in entries)
