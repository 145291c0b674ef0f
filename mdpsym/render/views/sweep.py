"""What `sweep` says."""

from decimal import Decimal
from itertools import zip_longest

from mdpsym.errors import counted
from mdpsym.render.text import number
from mdpsym.render.view import VERDICT_TONES, Headline, Paragraph, Table, View
from mdpsym.render.views.common import conditions, learner_name, model_row, note_paragraphs, settings_row
from mdpsym.results.sweep import Point, Range, Sweep, rounded_inwards

SYMBOLS = {"gamma": "γ", "lambda": "λ", "n-step": "n", "epsilon": "ε"}
_MARKS = {"aligned": "", "can-rise": " ▲", "undecided": " ?", "indefinite": " !"}
_LEGEND = {"▲": "E can rise", "?": "undecided", "!": "indefinite"}


def range_phrase(name: str, ends: Range) -> str:
    """`γ ≤ 0.895`, `0.773 ≤ ε ≤ 0.918`, `λ = 1`."""
    symbol = SYMBOLS[name]
    low, high = (f"{Decimal(repr(end)).normalize():f}" for end in rounded_inwards(ends))
    if low == high:
        return f"{symbol} = {low}"
    if (low == "0") == (high == "1"):
        return f"{low} ≤ {symbol} ≤ {high}"
    return f"{symbol} ≤ {high}" if low == "0" else f"{symbol} ≥ {low}"


def remedy_phrases(sweep: Sweep) -> list[str]:
    """For each setting that has a remedy, the range that holds it, or the number of steps."""
    phrases = []
    for name, scan in sweep.sweeps.items():
        remedy = sweep.remedies.of(name)
        for ends in scan.aligned:
            if remedy is not None and ends[0] <= remedy <= ends[1]:
                phrases.append(counted(remedy, "step") if name == "n-step" else range_phrase(name, ends))
    return phrases


def sweep_view(sweep: Sweep) -> View:
    header = [title for name in sweep.sweeps for title in (SYMBOLS[name], "margin    ")]
    columns = [scan.points for scan in sweep.sweeps.values()]
    rows = [[cell for point in row for cell in _cells(point)] for row in zip_longest(*columns)]
    marks = {cell[-1:] for row in rows for cell in row}
    legend = "; ".join(f"{mark} {meaning}" for mark, meaning in _LEGEND.items() if mark in marks)
    hint = "Each setting varies alone"
    settings = sweep.settings
    if (settings.lambda_ and "n-step" in sweep.sweeps) or (settings.n_step > 1 and "lambda" in sweep.sweeps):
        hint += ", and --lambda and --n-step replace each other"
    hint += f". {legend}; unmarked is aligned." if legend else "."
    ranges = [range_phrase(name, ends) for name, scan in sweep.sweeps.items() for ends in scan.aligned]
    return [
        _headline(sweep),
        Paragraph(hint, "hint"),
        Table(rows, header),
        Table([("Aligned", "; ".join(ranges) or "nowhere"), model_row(sweep), settings_row(settings)]),
        *note_paragraphs(sweep.notes),
    ]


def _headline(sweep: Sweep) -> Headline:
    method, phrases = learner_name(sweep.settings), remedy_phrases(sweep)
    margin = "" if sweep.margin is None else f" (margin {number(sweep.margin)})"
    if sweep.verdict == "aligned":
        return Headline(f"{method} is aligned already{margin} {conditions(sweep)}.", "good")
    now = {"undecided": "the verdict is undecided", "indefinite": "E is indefinite"}
    present = f"Now {now.get(sweep.verdict, f'{method} can raise E')}{margin} {conditions(sweep)}."
    if not phrases:
        return Headline(f"None of the settings tried is aligned. {present}", VERDICT_TONES[sweep.verdict])
    choices = " or ".join(phrases) if len(phrases) < 3 else f"{', '.join(phrases[:-1])}, or {phrases[-1]}"
    return Headline(f"It is aligned with {choices}. {present}")


def _cells(point: Point | None) -> tuple[str, str]:
    if point is None:
        return "", ""
    is_unbounded = point.margin is None and point.verdict == "can-rise"
    return number(point.value, 8), ("−∞" if is_unbounded else number(point.margin)) + _MARKS[point.verdict]
