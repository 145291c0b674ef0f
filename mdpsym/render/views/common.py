"""Phrases that several commands share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from mdpsym.errors import Note, counted
from mdpsym.render.text import number
from mdpsym.render.view import Paragraph

if TYPE_CHECKING:
    from mdpsym.results.document import ModelDocument, Settings

# These explain a null in the JSON. A reader of the terminal never misses the figure.
_FOR_JSON = {
    *("one-way", "eigenvalue-lost", "symmetric", "no-vectors", "implicit-key-matrix", "not-full"),
    *("table-figures", "unbounded-margin"),
}
_ROUTES = {"table": "from its table", "explored": "explored exactly", "sampled": "sampled"}


def method_name(settings: "Settings") -> str:
    if settings.lambda_:
        return "Monte Carlo" if settings.lambda_ == 1 else f"TD({number(settings.lambda_, 6)})"
    return f"{settings.n_step}-step TD" if settings.n_step > 1 else "TD"


def learner_name(settings: "Settings") -> str:
    """`TD with a table`, `TD(0.5) with a kernel`."""
    bins = f" on {counted(settings.bins, 'bin')} an axis" if settings.bins else ""
    return f"{method_name(settings)} with a {settings.learner}{bins}"


def conditions(result: "ModelDocument") -> str:
    """`under the optimal policy with ε = 0.1, at γ = 0.99`."""
    settings = result.settings
    named = {"model": "the model's policy", "uniform": "the uniform policy", "optimal": "the optimal policy"}
    policy = named.get(settings.policy, "the given policy" if settings.policy == "given" else settings.policy)
    if settings.policy == "optimal" and result.model.route == "sampled":
        policy = "the policy that a sample shows to be optimal"
    if result.model.actions == 1:
        policy = "the chain's only policy"
    extras = [f"ε = {number(settings.epsilon, 6)}"] if settings.epsilon else []
    extras += [f"temperature {number(settings.temperature, 6)}"] if settings.temperature else []
    policy += f" with {' and '.join(extras)}" if extras else ""
    return f"under {policy}, at γ = {number(settings.gamma, 15)}{' (assumed)' * settings.gamma_assumed}"


def model_row(result: "ModelDocument") -> tuple[str, str]:
    model = result.model
    name = f" ({model.name})" if model.name and model.name not in model.source else ""
    route = f", {_ROUTES[model.route]}" if model.route else ""
    return (
        "Model",
        f"{model.source}{name}: {counted(model.states, 'state')}, {counted(model.actions, 'action')}{route}",
    )


def settings_row(settings: "Settings") -> tuple[str, str]:
    episodes = {
        None: "continuing task",
        "stop": "TD stops at an episode's end",
        "continue": "TD bootstraps across resets",
    }
    parts = [f"start: {settings.start}", f"weighting: {settings.weighting}", episodes[settings.episodes]]
    if settings.time_limit:
        parts.append(f"time limit: {counted(settings.time_limit, 'step')}")
    return "Settings", "; ".join(parts + ["action values"] * settings.action_values)


def note_paragraphs(notes: Iterable[Note]) -> list[Paragraph]:
    return [Paragraph(f"Note: {note.message}", "unsure") for note in notes if note.code not in _FOR_JSON]
