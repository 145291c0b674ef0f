"""What `score` says."""

from mdpsym.render.text import number
from mdpsym.render.view import Headline, Paragraph, Table, View
from mdpsym.render.views.common import conditions, learner_name, model_row, note_paragraphs, settings_row
from mdpsym.render.views.monitor import what_happened
from mdpsym.results.score import Scores

_MOST_ROWS = 12
# The columns of the table, by their fields.
_OF_VECTORS = {
    "E": "E",
    "E_dot": "Ė",
    "cosine": "cosine",
    "value_error": "value error",
    "symmetric_term": "symmetric term",
    "skew_term": "skew term",
}
_OF_CHECKPOINTS = {
    "E": "E",
    "value_error": "value error",
    "change": "change",
    "td_part": "TD's part",
    "skew_part": "skew part",
    "step_part": "step part",
    "E_dot": "Ė",
}


def score_view(result: Scores) -> View:
    scores = result.scores
    rising = sum((score.cosine or 0) < 0 for score in scores)
    learner = learner_name(result.settings)
    places = f"{f'{rising:,}' if rising else 'none'} of the {len(scores):,}"
    if result.summary:
        story = what_happened(result, result.summary, "row")
        hint = f"Ė is what expected {learner} would do next: it would raise E at {places} rows."
        fields, interest, chosen = _OF_CHECKPOINTS, [score.change or 0 for score in scores], "greatest change"
    else:
        claim = f"raises E at {places} vectors"
        if len(scores) == 1:
            verb = "raises" if rising else "lowers" if scores[0].cosine else "does not change"
            claim = f"{verb} E at this vector (Ė = {number(scores[0].E_dot)})"
        story = [Headline(f"{learner} {claim} {conditions(result)}.", "bad" if rising else "good")]
        hint = "E rises where the skew term is more negative than the symmetric term is positive."
        fields, interest, chosen = _OF_VECTORS, [-(score.cosine or 0) for score in scores], "least cosine"

    shown = sorted(sorted(range(len(scores)), key=lambda row: -interest[row])[:_MOST_ROWS])
    if len(shown) < len(scores):
        hint += f" These are the {_MOST_ROWS} rows of {chosen}; --json has them all."
    rows = [
        (str(row), *("diverged" if scores[row].diverged else number(getattr(scores[row], f)) for f in fields))
        for row in shown
    ]
    return [
        *story,
        Paragraph(hint, "hint"),
        Table(rows, ("row", *fields.values())),
        Table([model_row(result), settings_row(result.settings)]),
        *note_paragraphs(result.notes),
    ]
